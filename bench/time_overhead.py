"""Measures what `warpmeter time` costs a training step, and a million launches."""

from __future__ import annotations

import statistics
import time
from pathlib import Path

import measure
import time_turns
import timed
from time_turns import CUPTI, LENGTHS, OURS, PLAIN, PROCESSES, ROUNDS, STEPS, Trainer

MOST_SLOWDOWN, LEAST_PERCENT_TIMED = 0.10, 99
LAUNCHES = 1_000_000
MOST_MB, MOST_GROWTH_MB, MOST_SUMMARY_S = 100, 10, 5


def round_means(trainers: list[Trainer], kind: str, length: int) -> list[float]:
    turns = [trainer.turns[length] for trainer in trainers if trainer.kind == kind]
    return [statistics.mean(times) for times in zip(*turns)]


def slowdown(times: list[float], plain: list[float]) -> tuple[float, str]:
    """Each round is compared with the same round of the plain processes."""
    low, median, high = statistics.quantiles(ms / base - 1 for ms, base in zip(times, plain))
    return median, f"{statistics.median(times):.1f}, {median:+.1%} ({low:+.1%} to {high:+.1%})"


def step(folder: Path) -> list[str]:
    trainers = time_turns.train_in_turns(folder)
    launches, stamps, events = timed.count_launches(trainers[-1].recording)

    problems = []
    print("| GPT-2 training step | Plain (ms) | CUPTI (ms) | warpmeter time (ms) |")
    print("|---|--:|--:|--:|")
    for length in LENGTHS:
        plain = round_means(trainers, PLAIN, length)
        theirs, their_cell = slowdown(round_means(trainers, CUPTI, length), plain)
        ours, our_cell = slowdown(round_means(trainers, OURS, length), plain)
        plain_ms = statistics.median(plain)
        print(f"| Sequences of {length} | {plain_ms:.1f} | {their_cell} | {our_cell} |")
        if ours > theirs:
            problems.append(f"the step of length {length} is slower than under CUPTI")
        if ours > MOST_SLOWDOWN:
            problems.append(f"the step of length {length} slows by over {MOST_SLOWDOWN:.0%}")
    print(
        f"\nWall time. {PROCESSES[PLAIN]}, {PROCESSES[CUPTI]} and {PROCESSES[OURS]} processes take "
        f"turns of {STEPS} steps after warm-up, for {ROUNDS} rounds. Times are the median of the "
        "rounds' means; slowdowns are the median and quartiles of each round's. Of the last "
        f"process's {launches:,} launches, {stamps:,} were timed by stamps and {events:,} by "
        "events.\n"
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
