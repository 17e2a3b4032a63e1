"""Measures what ten times the launches or accesses cost to record and to report. Needs no GPU."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from measure import WARPMETER, BenchError
from trace_rate import peak_bytes

HERE = Path(__file__).resolve().parent
GROWTH = 10
# Sorting adds a little to the time. Caches have a fixed size, which the smaller run may not fill.
MOST_TIMES, MOST_GROWTH_MB = 15, 12
# The recorder remembers up to 32 MiB of rows, and a page of up to 20 MB is built in memory.
LARGER_CACHES_MB = {"recording": 40, "--format html": 40}
# A shorter time is too coarse to divide by.
LEAST_SECONDS = 0.05
POLL_S = 0.01

EVERY_FORMAT = ("", "--by launch", "--format csv", "--format json", "--format html")
NVPROF = ("nvprof", "nvprof --print-gpu-trace")
TRACE_FORMATS = (*EVERY_FORMAT, "--format perfetto", "--by instruction", "--by allocation")
LISTS = tuple(f"--accesses --format {name}" for name in ("table", "csv", "npy"))


@dataclass(frozen=True)
class Part:
    command: str
    program: str
    count: int  # of the smaller run
    reports: tuple[str, ...]


PARTS = {
    "count": Part(
        "count",
        "launches",
        100_000,
        (*EVERY_FORMAT, "--format ncu-csv", "--by instruction", "diff", *NVPROF),
    ),
    "time": Part(
        "time",
        "launches",
        100_000,
        (*EVERY_FORMAT, "--format ncu-csv", "--format perfetto", "--by range", "diff", *NVPROF),
    ),
    "analyze": Part("analyze", "launches", 30_000, (*EVERY_FORMAT, "--format perfetto")),
    "traces": Part("trace", "traced_launches", 10_000, TRACE_FORMATS),
    "accesses": Part("trace", "accesses", 10 << 20, TRACE_FORMATS),
    "lists": Part("trace", "accesses", 1 << 20, LISTS),
}


@dataclass
class Cost:
    seconds: float
    mb: float


def cost_of(words: list[str]) -> Cost:
    """Of warpmeter alone: what the kernel reports on waiting for it includes its program."""
    environment = {**os.environ, "PYTHONPATH": str(HERE.parent / "tests" / "cli")}
    with tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(
            [WARPMETER, *words], env=environment, stdout=subprocess.DEVNULL, stderr=errors
        )
        peak = 0
        while not os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            peak = max(peak, peak_bytes(child.pid))
            time.sleep(POLL_S)
        user, system = Path(f"/proc/{child.pid}/stat").read_text().split(")")[-1].split()[11:13]
        if child.wait():
            errors.seek(0)
            raise BenchError(f"warpmeter {' '.join(words)} failed: {errors.read()[-600:]}")
    return Cost((int(user) + int(system)) / os.sysconf("SC_CLK_TCK"), peak / 1e6)


def words_of(report: str, recording: str) -> list[str]:
    if report == "diff":
        return ["diff", recording, recording]
    if report in NVPROF:
        return [*report.split(), "--log-file", os.devnull, "-i", recording]
    return ["report", recording, *report.split()]


def measure_part(part: Part, count: int, folder: Path) -> list[Cost]:
    recording = str(folder / "scaling.wm")
    program = [sys.executable, str(HERE / "scaling_program.py"), part.program, str(count)]
    commands = [[part.command, "-f", "-o", recording, *program]]
    return [cost_of(words) for words in commands + [words_of(r, recording) for r in part.reports]]


def run(names: list[str], folder: Path) -> list[str]:
    print(f"| Recording | Step | CPU (s) | {GROWTH}x (s) | Ratio | Peak (MB) | {GROWTH}x (MB) |")
    print("|---|---" + "|--:" * 5 + "|")
    problems = []
    for name in names or PARTS:
        part = PARTS[name]
        steps = ["recording", *(report or "table" for report in part.reports)]
        costs = [measure_part(part, part.count * factor, folder) for factor in (1, GROWTH)]
        for step, small, large in zip(steps, *costs):
            ratio = large.seconds / max(small.seconds, LEAST_SECONDS)
            print(
                f"| {name}, {part.count:,} | {step} | {small.seconds:.2f} | {large.seconds:.2f} "
                f"| {ratio:.1f} | {small.mb:.0f} | {large.mb:.0f} |",
                flush=True,
            )
            if ratio > MOST_TIMES:
                problems.append(f"{name}, {step}: over {MOST_TIMES} times the time")
            if large.mb - small.mb > (most := LARGER_CACHES_MB.get(step, MOST_GROWTH_MB)):
                problems.append(f"{name}, {step}: grows by over {most} MB")
    return problems
