"""Runs the GPT-2 training step plain, under CUPTI and under `warpmeter time`.

The step is bound by Python, whose speed differs from process to process and from second to second.
So several processes of each kind stay alive, and take short turns in a shuffled order.
"""

from __future__ import annotations

import contextlib
import json
import random
import statistics
import subprocess
from pathlib import Path

import timed
from measure import TIME_LIMIT_S, BenchError

LENGTHS = (128, 1024)
PLAIN, CUPTI, OURS = "Plain", "CUPTI", "warpmeter time"
PROCESSES = {PLAIN: 4, CUPTI: 1, OURS: 4}
ROUNDS, WARM_UP_STEPS, STEPS = 20, 2, 3


class Trainer:
    """A process that trains when it is asked to."""

    def __init__(self, kind: str, recording: Path) -> None:
        self.kind, self.recording, self.log = kind, recording, recording.with_suffix(".log")
        self.turns: dict[int, list[float]] = {length: [] for length in LENGTHS}
        command = timed.workload_command(
            timed.under_time(recording) if kind == OURS else [],
            "steps",
            *(["cupti"] if kind == CUPTI else []),
        )
        with self.log.open("w") as log:
            self.child = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True
            )

    def failure(self) -> BenchError:
        return BenchError(f"a process ({self.kind}) failed:\n{self.log.read_text()[-2000:]}")

    def ask(self, length: int, steps: int) -> None:
        with contextlib.suppress(BrokenPipeError):  # The answer will be missed.
            print(length, steps, file=self.child.stdin, flush=True)

    def answer(self) -> list[float]:
        assert self.child.stdout is not None
        line = self.child.stdout.readline()
        if not line:
            raise self.failure()
        times: list[float] = json.loads(line)
        return times

    def take_turn(self, length: int) -> None:
        self.ask(length, WARM_UP_STEPS + STEPS)
        self.turns[length].append(statistics.mean(self.answer()[WARM_UP_STEPS:]))

    def dismiss(self) -> None:
        assert self.child.stdin is not None
        with contextlib.suppress(BrokenPipeError):
            self.child.stdin.close()


def take_turns(trainers: list[Trainer]) -> None:
    shuffler = random.Random(0)
    # They start side by side with the short sequence, which needs little memory.
    for trainer in trainers:
        trainer.ask(LENGTHS[0], WARM_UP_STEPS)
    for trainer in trainers:
        trainer.answer()
    for length in LENGTHS:
        for _ in range(ROUNDS):
            for trainer in shuffler.sample(trainers, len(trainers)):
                trainer.take_turn(length)


def train_in_turns(folder: Path) -> list[Trainer]:
    kinds = [kind for kind, count in PROCESSES.items() for _ in range(count)]
    trainers = [Trainer(kind, folder / f"step{index}.wm") for index, kind in enumerate(kinds)]
    try:
        take_turns(trainers)
    finally:
        for trainer in trainers:
            trainer.dismiss()
        failed = [trainer for trainer in trainers if trainer.child.wait(TIME_LIMIT_S) != 0]
    if failed:
        raise failed[0].failure()
    return trainers
