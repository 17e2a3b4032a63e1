"""Measures what `warpmeter time` costs a training step, and a million launches."""

from __future__ import annotations

import statistics
import time
from pathlib import Path

import measure
import timed

MOST_SLOWDOWN, LEAST_PERCENT_TIMED = 0.10, 99
STEP_ROUNDS = 3
LAUNCHES = 1_000_000
MOST_MB, MOST_GROWTH_MB, MOST_SUMMARY_S = 100, 10, 5


def spread(times: list[float], plain_ms: float | None = None) -> str:
    median = statistics.median(times)
    change = "" if plain_ms is None else f", {median / plain_ms - 1:+.1%}"
    return f"{median:.1f} ({min(times):.1f} to {max(times):.1f}){change}"


def step(folder: Path) -> list[str]:
    """The step is bound by Python, whose speed differs from process to process."""
    recording = folder / "step.wm"
    plain, ours = [], []
    for _ in range(STEP_ROUNDS):
        plain.append(timed.workload([], "step", "cupti"))
        ours.append(timed.workload(timed.under_time(recording), "step"))
    launches, stamps, events = timed.count_launches(recording)

    problems = []
    print("| GPT-2 training step | Plain (ms) | CUPTI (ms) | warpmeter time (ms) |")
    print("|---|--:|--:|--:|")
    for length in plain[0]["ms"]:
        columns = [
            [run[key][length] for run in runs]
            for runs, key in ((plain, "ms"), (plain, "cupti_ms"), (ours, "ms"))
        ]
        plain_ms, cupti_ms, our_ms = map(statistics.median, columns)
        cells = [spread(columns[0]), *(spread(column, plain_ms) for column in columns[1:])]
        print(f"| Sequences of {length} | {' | '.join(cells)} |")
        if our_ms > cupti_ms:
            problems.append(f"the step of length {length} is slower than under CUPTI")
        if our_ms > (1 + MOST_SLOWDOWN) * plain_ms:
            problems.append(f"the step of length {length} slows by over {MOST_SLOWDOWN:.0%}")
    print(
        f"\nWall time: the median and range of {STEP_ROUNDS} alternating processes, each the "
        f"median of {plain[0]['steps']} steps after warm-up. Of the last one's {launches:,} "
        f"launches, {stamps:,} were timed by stamps and {events:,} by events.\n"
    )
    if not launches or 100 * (stamps + events) < LEAST_PERCENT_TIMED * launches:
        problems.append(f"under {LEAST_PERCENT_TIMED}% of the step's launches were timed")
    return problems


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
