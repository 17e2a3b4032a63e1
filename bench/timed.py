"""What the parts of `run.py --time` share."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measure import WARPMETER, BenchError, output_of

HERE = Path(__file__).resolve().parent


def under_time(recording: Path) -> list[str]:
    return [WARPMETER, "time", "-o", str(recording), "-f", "--"]


def workload_command(prefix: list[str], *arguments: str) -> list[str]:
    return [*prefix, sys.executable, str(HERE / "timed_workloads.py"), *arguments]


def workload(prefix: list[str], *arguments: str) -> dict[str, Any]:
    stdout = output_of(workload_command(prefix, *arguments))
    result: dict[str, Any] = json.loads(stdout.splitlines()[-1])
    return result


def launch_lines(recording: Path) -> Iterator[bytes]:
    """The report has a line for each launch, and may be too large to parse whole."""
    command = [WARPMETER, "report", str(recording), "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=1 << 20) as child:
        assert child.stdout is not None
        if not any(line.startswith(b'"launches": [') for line in child.stdout):
            raise BenchError(f"the report of {recording.name} has no launches")
        for line in child.stdout:
            if line.startswith(b"]"):
                child.kill()
                return
            yield line
    raise BenchError(f"the report of {recording.name} is cut short")


def count_launches(recording: Path) -> tuple[int, int, int]:
    """All, those timed by stamps, and those timed by events."""
    launches = stamps = events = 0
    for line in launch_lines(recording):
        launches += 1
        if b'"duration_ns": null' not in line:
            stamps += b'"timed_by": "stamps"' in line
            events += b'"timed_by": "events"' in line
    return launches, stamps, events
