"""The wall time of a program's steps: plain, counted, timed, and under CUPTI.

Steps are bound by Python, whose speed differs from process to process and from second to second.
So several processes of each kind stay alive, and take short turns in a shuffled order.
"""

from __future__ import annotations

import random
import statistics
from collections import defaultdict
from dataclasses import dataclass

import turns
from measure import WARPMETER
from turns import Crowd, Process

PLAIN, COUNT, TIME, CUPTI = "Plain", "warpmeter count", "warpmeter time", "CUPTI"
PREFIXES = {PLAIN: [], COUNT: [WARPMETER, "count"], TIME: [WARPMETER, "time"], CUPTI: []}
PROCESSES = {PLAIN: 4, COUNT: 2, TIME: 4, CUPTI: 1}
# Small slowdowns need the most rounds. The other kinds sit some out.
EVERY = {PLAIN: 1, COUNT: 2, TIME: 1, CUPTI: 3}
STEPS = 2
MOST_SLOWDOWN = {COUNT: 1.5, TIME: 1.05}

Rounds = list[dict[str, float]]  # The mean milliseconds of a step, by kind.


@dataclass(frozen=True)
class Program:
    name: str
    title: str
    rounds: int
    has_targets: bool = False
    is_large: bool = False  # Its memory is given back after each turn.


TRAINING = [
    Program("gpt2_128", "GPT-2 training, sequences of 128", 16, has_targets=True),
    Program("gpt2_1024", "GPT-2 training, sequences of 1,024", 7, has_targets=True, is_large=True),
]
HELD_OUT = [
    Program("resnet", "ResNet-50 inference, 32 images", 7),
    Program("decoding", "GPT-2 decoding, 8 tokens", 5),
]


def start(crowd: Crowd) -> list[Process]:
    return [crowd.start(kind, PREFIXES[kind]) for kind, n in PROCESSES.items() for _ in range(n)]


def take_turns(processes: list[Process], program: Program) -> Rounds:
    turns.prepare_all(processes, program.name)
    shuffler, rounds = random.Random(0), []
    for number in range(program.rounds):
        times: dict[str, list[float]] = defaultdict(list)
        for process in shuffler.sample(processes, len(processes)):
            if number % EVERY[process.kind] == 0:
                process.ask_steps(program.name, 1 + STEPS, program.is_large)
                times[process.kind] += process.answer()[1:]
        rounds.append({kind: statistics.mean(values) for kind, values in times.items()})
    return rounds


def plain_ms(rounds: Rounds) -> float:
    return statistics.median(times[PLAIN] for times in rounds)


def slowdown(rounds: Rounds, kind: str) -> list[float]:
    """The quartiles. Each round is compared with the same round of the plain processes."""
    ratios = [times[kind] / times[PLAIN] for times in rounds if kind in times]
    return statistics.quantiles(ratios, method="inclusive")


def report(processes: list[Process], results: dict[Program, Rounds]) -> list[str]:
    """The processes must have ended."""
    problems = []
    kinds = (COUNT, TIME, CUPTI)
    print(f"| A step of | Launches | Plain (ms) | {' | '.join(kinds)} |\n|---{'|--:' * 5}|")
    for program, rounds in results.items():
        cells, each_step = [], 0.0
        for kind in kinds:
            low, median, high = slowdown(rounds, kind)
            cells.append(f"{median:.3f}x ({low:.3f} to {high:.3f})")
            if kind == CUPTI:
                continue
            if program.has_targets and median > MOST_SLOWDOWN[kind]:
                problems.append(f"{program.name}: {kind} takes over {MOST_SLOWDOWN[kind]}x")
            lines, steps = next(one for one in processes if one.kind == kind).launches(program.name)
            each_step = len(lines) / steps
            if missed := sum(b'"skipped": null' not in line for line in lines):
                cells[-1] += f", without {missed / len(lines):.1%} of launches"
                problems.append(f"{program.name}: {kind} missed {missed:,} launches")
        figures = f"{each_step:,.0f} | {plain_ms(rounds):.1f} | {' | '.join(cells)}"
        print(f"| {program.title} | {figures} |")
    print(
        f"\nWall time. Processes ({', '.join(f'{n} {kind}' for kind, n in PROCESSES.items())}) "
        f"take turns of {STEPS} steps after one of warm-up. Slowdowns are the median and quartiles "
        "over the rounds. CUPTI is PyTorch's profiler, with CUDA activities only.\n",
        flush=True,
    )
    return problems
