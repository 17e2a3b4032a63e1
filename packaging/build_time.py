"""The time that packages carry. SOURCE_DATE_EPOCH sets it, for a reproducible build."""

import os
import time

# A zip file can hold no time before 1980.
TIME = max(int(os.environ.get("SOURCE_DATE_EPOCH") or time.time()), 315619200)
