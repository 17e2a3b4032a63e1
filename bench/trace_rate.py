"""Measures how fast a coalesced trace reaches the recording, and in how much room."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import sqlite3
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import measure
from measure import WARPMETER, BenchError

SIZES = {"hundred_million": 100_000_000, "billion": 1_000_000_000}
LEAST_RATE, MOST_BYTES_EACH, MOST_GROWTH_MB = 200e6, 8, 50
POLL_S = 0.01


@dataclass
class Run:
    requests: int
    recorded: int
    recording_s: float
    summary_s: float
    file_bytes: int
    agent_mb: float
    command_mb: float


def figures_in(stdout: str) -> dict[str, float]:
    return {name: float(value) for name, value in map(str.split, stdout.splitlines())}


def peak_bytes(pid: int) -> int:
    """0 once the process has ended."""
    found = re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(found[1]) if found else 0


def watch(child: subprocess.Popen[str], recording: Path) -> tuple[float, int]:
    """When the recording was complete, which is when it got its name, and the command's memory."""
    deadline, closed_at, peak = time.monotonic() + measure.TIME_LIMIT_S, None, 0
    while child.poll() is None:
        if time.monotonic() > deadline:
            os.killpg(child.pid, signal.SIGKILL)
            raise BenchError(f"the trace took over {measure.TIME_LIMIT_S} s")
        peak = max(peak, peak_bytes(child.pid))
        if closed_at is None and recording.exists():
            closed_at = time.monotonic()
        time.sleep(POLL_S)
    return closed_at or time.monotonic(), peak


def trace(program: Path, requests: int, plain_bytes: float, folder: Path) -> Run:
    recording, log = folder / "trace.wm", folder / "trace.log"
    command = [WARPMETER, "trace", "-o", str(recording), "--max-size", "20G", "--", str(program)]
    with log.open("w") as errors:
        child = subprocess.Popen(
            [*command, str(requests)],
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            start_new_session=True,
        )
    closed_at, command_bytes = watch(child, recording)
    ended_at, stdout = time.monotonic(), child.communicate()[0]
    if child.returncode != 0:
        raise BenchError(f"warpmeter trace exited {child.returncode}: {log.read_text()[-600:]}")
    figures = figures_in(stdout)
    with contextlib.closing(sqlite3.connect(recording)) as database:
        (recorded,) = database.execute("SELECT total(accesses) FROM traces").fetchone()
    file_bytes = recording.stat().st_size
    recording.unlink()
    return Run(
        requests=int(figures["requests"]),
        recorded=int(recorded),
        recording_s=closed_at - figures["launched_at"],
        summary_s=ended_at - closed_at,
        file_bytes=file_bytes,
        agent_mb=(figures["peak_bytes"] - plain_bytes) / 1e6,
        command_mb=command_bytes / 1e6,
    )


def faults_of(runs: list[Run]) -> list[str]:
    small, large = runs[0], runs[-1]
    faults = {
        "requests were lost": any(one.recorded != one.requests for one in runs),
        f"the rate is under {LEAST_RATE / 1e6:.0f} M a second": (
            large.recorded / large.recording_s < LEAST_RATE
        ),
        f"a request takes over {MOST_BYTES_EACH} bytes": (
            large.file_bytes > MOST_BYTES_EACH * large.recorded
        ),
        f"the agent grows by over {MOST_GROWTH_MB} MB": (
            large.agent_mb - small.agent_mb > MOST_GROWTH_MB
        ),
        f"the command grows by over {MOST_GROWTH_MB} MB": (
            large.command_mb - small.command_mb > MOST_GROWTH_MB
        ),
    }
    return [fault for fault, happened in faults.items() if happened]


def run(program: Path, names: list[str], folder: Path) -> list[str]:
    plain_bytes = figures_in(measure.output_of([str(program), "1"]))["peak_bytes"]
    print(
        "| Requests made | Recorded | Launch to closed recording (s) | M a second | Bytes each "
        "| Agent (MB) | Command (MB) | Summary (s) |\n" + "|--:" * 8 + "|"
    )
    runs = []
    for requests in sorted(SIZES[name] for name in names or SIZES):
        runs.append(one := trace(program, requests, plain_bytes, folder))
        print(
            f"| {one.requests:,} | {one.recorded:,} | {one.recording_s:.2f} "
            f"| {one.recorded / one.recording_s / 1e6:.0f} "
            f"| {one.file_bytes / max(one.recorded, 1):.2f} "
            f"| {one.agent_mb:.0f} | {one.command_mb:.0f} | {one.summary_s:.1f} |",
            flush=True,
        )
    print("\nMemory is the peak resident; the agent's is the program's, less that of a plain run.")
    return faults_of(runs)
