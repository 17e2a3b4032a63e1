"""Compares the durations that `warpmeter time` gives with CUPTI's."""

from __future__ import annotations

import json
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import measure
import timed
from measure import BenchError

TOLERANCE, TOLERANCE_US, LEAST_PERCENT_WITHIN = 0.03, 2.0, 95
HELPERS = ("spin_kernel", "fill_randomly")


@dataclass
class Launch:
    name: str
    us: float | None
    method: str


def by_kernel(launches: list[Launch], run: dict[str, Any]) -> dict[str, list[Launch]]:
    """PyTorch's kernels go by their place in an operation, which lies between two marks. Those of
    kernels.cu follow, and go by name."""
    marks = [index for index, launch in enumerate(launches) if "spin_kernel" in launch.name]
    operations, calls = run["operations"], run["calls"]
    if len(marks) < 2 * len(operations):
        raise BenchError(f"{len(marks)} marks were recorded for {len(operations)} operations")
    groups: dict[str, list[Launch]] = {}
    for launch in launches[marks[2 * len(operations) - 1] :]:
        if not any(helper in launch.name for helper in HELPERS):
            groups.setdefault(launch.name.partition("(")[0], []).append(launch)
    if not groups:
        raise BenchError("no kernel of kernels.cu was recorded")
    for operation, start, stop in zip(operations, marks[::2], marks[1::2]):
        region = launches[start + 1 : stop]
        each, rest = divmod(len(region), calls)
        if rest or not each:
            raise BenchError(f"{operation}: {len(region)} launches were recorded for {calls} calls")
        for place in range(each):
            name = f"{operation} {place + 1}/{each}" if each > 1 else operation
            groups[name] = region[place::each]
    return groups


def under_cupti(library: Path, trace: Path) -> dict[str, list[Launch]]:
    run = timed.workload([], str(library), str(trace))
    events = json.loads(trace.read_text())["traceEvents"]
    kernels = sorted((e for e in events if e.get("cat") == "kernel"), key=lambda e: float(e["ts"]))
    return by_kernel([Launch(e["name"], e["dur"], "CUPTI") for e in kernels], run)


def under_warpmeter(library: Path, recording: Path) -> dict[str, list[Launch]]:
    run = timed.workload(timed.under_time(recording), str(library))
    launches = []
    for line in timed.launch_lines(recording):
        record = json.loads(line.rstrip(b",\n"))
        ns, method = record["duration_ns"], record["skipped"] or record["timed_by"]
        launches.append(Launch(record["demangled"], None if ns is None else ns / 1000, method))
    return by_kernel(launches, run)


def median_us(launches: list[Launch]) -> float | None:
    times = [launch.us for launch in launches if launch.us is not None]
    return statistics.median(times) if times and len(times) == len(launches) else None


def run(folder: Path) -> list[str]:
    library = measure.build_library(timed.HERE / "kernels.cu")
    theirs = under_cupti(library, folder / "cupti.json")
    ours = under_warpmeter(library, folder / "durations.wm")

    print("| Kernel | CUPTI (us) | warpmeter (us) | Difference | Timed by | Within |")
    print("|---|--:|--:|--:|---|---|")
    within = 0
    for name, launches in theirs.items():
        wanted, found = median_us(launches), median_us(ours.get(name, []))
        methods = ", ".join(sorted({launch.method for launch in ours.get(name, [])}))
        if not wanted or found is None:
            print(f"| {name} | {wanted} | not measured | | {methods} | no |")
            continue
        close = abs(found - wanted) <= max(TOLERANCE * wanted, TOLERANCE_US)
        within += close
        print(
            f"| {name} | {wanted:,.1f} | {found:,.1f} | {found - wanted:+.1f} us, "
            f"{found / wanted - 1:+.1%} | {methods} | {'yes' if close else 'no'} |"
        )
    print(
        f"\n**{within} of {len(theirs)} kernels ({within / len(theirs):.0%})** are within "
        f"{TOLERANCE:.0%} or {TOLERANCE_US:g} us, whichever is larger. Each figure is the median "
        f"of {len(next(iter(theirs.values())))} launches; the two columns are from separate runs.\n"
    )
    problems = [f"CUPTI did not see {name}" for name in ours if name not in theirs]
    if 100 * within < LEAST_PERCENT_WITHIN * len(theirs):
        problems.append(f"under {LEAST_PERCENT_WITHIN}% of the durations are close to CUPTI's")
    return problems
