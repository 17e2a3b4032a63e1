"""Processes of programs.py that stay alive, and take turns on the GPU."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import timed
from measure import TIME_LIMIT_S, WARPMETER, BenchError


class Process:
    """Requests go through a named pipe, since a profiler need not pass its input on."""

    def __init__(self, kind: str, stem: Path, prefix: list[str], **variables: str) -> None:
        self.kind, self.log = kind, stem.with_suffix(".log")
        self.recording = stem.with_suffix(".wm")
        self.turns: list[tuple[str, int]] = []  # The program, and how many steps of it.
        if prefix[:1] == [WARPMETER]:
            prefix = [*prefix, "-o", str(self.recording), "--"]
        os.mkfifo(stem)
        self.requests = os.fdopen(os.open(stem, os.O_RDWR), "w")
        with self.log.open("w") as log:
            self.child = subprocess.Popen(
                [*prefix, sys.executable, str(timed.HERE / "programs.py"), str(stem)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=os.environ | variables,
                start_new_session=True,
            )
        self.started_at = time.perf_counter()

    def failure(self) -> BenchError:
        return BenchError(f"a process ({self.kind}) failed:\n{self.log.read_text()[-2000:]}")

    def ask(self, *request: object) -> None:
        print(json.dumps(request), file=self.requests, flush=True)

    def ask_steps(self, program: str, count: int, release: bool = False) -> None:
        self.turns.append((program, count))
        self.ask("steps", program, count, release)

    def answer(self) -> Any:
        assert self.child.stdout is not None
        for line in self.child.stdout:
            if line.startswith("answer "):
                return json.loads(line.removeprefix("answer "))
        raise self.failure()

    def dismiss(self) -> None:
        self.requests.close()

    def wait(self) -> None:
        self.dismiss()
        try:
            self.child.communicate(timeout=TIME_LIMIT_S)
        except subprocess.TimeoutExpired:
            raise self.failure() from None
        if self.child.returncode != 0:
            raise self.failure()

    @functools.cached_property
    def turn_lines(self) -> list[list[bytes]]:
        """The report's lines for each turn, which lies between two launches of spin_kernel."""
        regions: list[list[bytes]] = [[]]
        for line in timed.launch_lines(self.recording):
            if b"spin_kernel" in line:
                regions.append([])
            else:
                regions[-1].append(line)
        if len(regions) != 2 * len(self.turns) + 1:
            raise BenchError(f"the recording ({self.kind}) lacks some of its turns")
        return regions[1::2]

    def launches(self, program: str) -> tuple[list[bytes], int]:
        """The lines for the program's steps, and how many steps those are."""
        own = [(rows, n) for rows, (name, n) in zip(self.turn_lines, self.turns) if name == program]
        return [line for lines, _ in own for line in lines], sum(count for _, count in own)


class Crowd(contextlib.ExitStack):
    """Starts processes, and leaves none of them behind."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder, self.count = folder, 0

    def start(self, kind: str, prefix: list[str], **variables: str) -> Process:
        self.count += 1
        process = Process(kind, self.folder / f"process{self.count}", prefix, **variables)
        self.callback(stop, process)
        return process


def stop(process: Process) -> None:
    if process.child.poll() is None:
        os.killpg(process.child.pid, signal.SIGKILL)
        process.child.wait()


def ask_all(processes: list[Process], *request: object) -> None:
    for process in processes:
        process.ask(*request)
    for process in processes:
        process.answer()


def prepare_all(processes: list[Process], program: str) -> None:
    for process in processes:
        process.ask_steps(program, 1, release=True)
    for process in processes:
        process.answer()


def end_all(processes: list[Process]) -> None:
    for process in processes:
        process.dismiss()
    for process in processes:
        process.wait()
