"""Rules for every pytest suite."""

import os
import signal

import pytest

# It would change where reports wrap, and the workers of pytest-xdist inherit one from readline.
os.environ.pop("COLUMNS", None)

# A shell's background job ignores SIGINT, and so would the programs that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def forbid_skip_in_ci(report):
    """CI installs every oracle, so a skip there means that a check has silently stopped."""
    if report.skipped and os.environ.get("CI") == "true" and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"CI allows no skipped test. {report.longrepr[2]}"


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    forbid_skip_in_ci((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    forbid_skip_in_ci((yield).get_result())
