"""Measures what `warpmeter time` costs a million launches."""

from __future__ import annotations

import time
from pathlib import Path

import measure
import timed

LAUNCHES = 1_000_000
MOST_MB, MOST_GROWTH_MB, MOST_SUMMARY_S = 100, 10, 5


def launch_figures(prefix: list[str], program: Path) -> dict[str, float]:
    stdout = measure.output_of([*prefix, str(program), str(LAUNCHES)])
    returned_at = time.clock_gettime(time.CLOCK_MONOTONIC)
    figures = {name: float(value) for name, value in map(str.split, stdout.splitlines())}
    return figures | {"ending_s": returned_at - figures["ended_at"]}


def million(folder: Path) -> list[str]:
    program, recording = measure.build_kernels(timed.HERE / "launches.cu"), folder / "million.wm"
    plain, ours = launch_figures([], program), launch_figures(timed.under_time(recording), program)
    launches, stamps, events = timed.count_launches(recording)
    early, late = ((ours[name] - plain[name]) / 1e6 for name in ("early_bytes", "late_bytes"))

    print(f"| {LAUNCHES:,} launches of an empty kernel | Plain | warpmeter time |\n|---|--:|--:|")
    print(f"| Timed | | {stamps + events:,} ({events:,} by events) |")
    print(f"| Wall time a launch (us) | {plain['launch_us']:.2f} | {ours['launch_us']:.2f} |")
    for label, name, more in (("a tenth", "early_bytes", early), ("all", "late_bytes", late)):
        print(f"| Resident memory after {label} (MB) | {plain[name] / 1e6:.0f} | {more:+.1f} |")
    print(
        "| From the end of main to the summary and exit (s) "
        f"| {plain['ending_s']:.2f} | {ours['ending_s']:.2f} |"
    )
    print(f"| Recording (MB) | | {recording.stat().st_size / 1e6:.0f} |\n")
    faults = {
        f"{launches:,} launches are listed and {stamps + events:,} timed": not (
            launches == stamps + events == LAUNCHES
        ),
        f"the agent takes over {MOST_MB} MB": max(early, late) > MOST_MB,
        f"the agent grows by over {MOST_GROWTH_MB} MB": late - early > MOST_GROWTH_MB,
        f"the summary takes over {MOST_SUMMARY_S} s": ours["ending_s"] > MOST_SUMMARY_S,
    }
    return [fault for fault, happened in faults.items() if happened]
