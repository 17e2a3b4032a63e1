"""Measures the page of two large synthetic recordings, and exits 1 if a target is missed.

Usage, after `make test`: tools/with-deps test python3 bench/page.py [launches] [accesses]
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import WARPMETER
from playwright.sync_api import sync_playwright

HERE = Path(__file__).resolve().parent
# The command that records it, how many, the view that draws them, and where the page counts them.
CASES = {
    "launches": ("time", 1_000_000, "timeline", "report.totals.timed"),
    "accesses": ("trace", 1_000_000_000, "memory", "report.trace.traffic.requests"),
}
MOST_MB, MOST_OPENING_S, OPENINGS = 20, 3, 3
# A frame is asked for after the plot's own, and the one after it shows that it was painted.
PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def make_page(case: str, folder: Path) -> tuple[Path, int, float]:
    """The page, the recording's size, and how long the page took to write."""
    command, count, _, _ = CASES[case]
    recording, page = folder / f"{case}.wm", folder / f"{case}.html"
    program = [sys.executable, str(HERE / "page_program.py"), case, str(count)]
    environment = {**os.environ, "PYTHONPATH": str(HERE.parent / "tests" / "cli")}
    words = [str(WARPMETER), command, "-o", str(recording), *program]
    recorded = subprocess.run(words, env=environment, capture_output=True, text=True, check=False)
    if recorded.returncode:
        sys.exit(recorded.stderr)
    start = time.monotonic()
    subprocess.run([WARPMETER, "report", recording, "--format", "html", "-o", page], check=True)
    return page, recording.stat().st_size, time.monotonic() - start


def open_page(case: str, path: Path) -> tuple[int, float, float]:
    """What the page counts, and its slowest opening on the overview and on the case's view."""
    _, _, view, counted = CASES[case]
    slowest = dict.fromkeys(("overview", view), 0.0)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name in list(slowest) * OPENINGS:
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            start = time.monotonic()
            page.goto(f"{path.as_uri()}#{name}")
            page.evaluate(PAINTED)
            slowest[name] = max(slowest[name], time.monotonic() - start)
            page.wait_for_selector(f"#panel-{name} :is(canvas, table)")
            count = page.evaluate(counted)
            page.close()
    return count, slowest["overview"], slowest[view]


def main(cases: list[str]) -> int:
    if set(cases) - set(CASES):
        sys.exit(__doc__)
    print("| Recording | Its size | Writing the page | Page | Opening | Opening on the plot |")
    print("|---|---|---|---|---|---|")
    missed = False
    for case in cases or CASES:
        with tempfile.TemporaryDirectory() as folder:
            page, recording_bytes, writing_s = make_page(case, Path(folder))
            page_mb = page.stat().st_size / 1e6
            count, overview_s, plot_s = open_page(case, page)
        print(
            f"| {count:,} {case} | {recording_bytes / 1e6:,.0f} MB | {writing_s:.1f} s "
            f"| {page_mb:.1f} MB | {overview_s:.2f} s | {plot_s:.2f} s |",
            flush=True,
        )
        slow = max(overview_s, plot_s) > MOST_OPENING_S
        missed |= count < CASES[case][1] or page_mb >= MOST_MB or slow
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
