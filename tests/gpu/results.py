"""Counts the checks, and prints those that did not pass as they come."""

import threading
from collections import Counter


class Results:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.lock = threading.Lock()

    def judge(self, name: str, problems: list[str], checks: int = 1) -> None:
        with self.lock:
            self.counts["failed" if problems else "passed"] += checks
            for problem in problems:
                print(f"FAIL {name}: {problem}", flush=True)

    def skip(self, name: str, reason: str) -> None:
        with self.lock:
            self.counts["skipped"] += 1
            print(f"SKIP {name}: {reason}", flush=True)

    def note(self, text: str) -> None:
        with self.lock:
            print(text, flush=True)

    def finish(self) -> int:
        """Prints the last line, and gives the exit status."""
        print(", ".join(f"{self.counts[kind]} {kind}" for kind in ("passed", "failed", "skipped")))
        return 1 if self.counts["failed"] else 0
