"""Measures how much slower kernels run with memory metrics, and with the cache model as well."""

from __future__ import annotations

import json
import statistics
from pathlib import Path

import measure
from measure import WARPMETER, BenchError, Times

MOST_SLOWDOWN = 2.5
MEMORY_GROUPS = {
    "Warp instructions by memory space",
    "Global memory",
    "Global atomics",
    "Local memory",
    "Shared memory",
    "cp.async, ldmatrix and TMA",
    "Requests without addresses",
    "Caches and DRAM",
}
COLUMNS = {"Exact": {"exact"}, "Exact and modelled": {"exact", "modelled"}}


def memory_metrics(kinds: set[str]) -> list[str]:
    """Every count. Ratios take no further probe, and can rightly be blank."""
    listing = json.loads(measure.output_of([WARPMETER, "metrics", "--format", "json"]))["metrics"]
    if gone := MEMORY_GROUPS - {metric["group"] for metric in listing}:
        raise BenchError(f"there is no group of metrics called {min(gone)}")
    return [
        metric["name"]
        for metric in listing
        if metric["group"] in MEMORY_GROUPS
        and metric["kind"] in kinds
        and metric["unit"] == "count"
    ]


def print_table(plain: Times, slowdowns: dict[str, dict[str, float]]) -> None:
    print(f"| Kernel | Plain (us) | {' | '.join(COLUMNS)} |\n|---|--:|" + "--:|" * len(COLUMNS))
    for name, time in plain.items():
        cells = (
            f"{ratios[name]:.2f}x" if name in ratios else "not measured"
            for ratios in slowdowns.values()
        )
        print(f"| {name} | {time * 1000:,.0f} | {' | '.join(cells)} |")
    if all(slowdowns.values()):
        columns = [list(ratios.values()) for ratios in slowdowns.values()]
        means = (f"**{statistics.geometric_mean(it):.2f}x** of {len(it)}" for it in columns)
        print(f"| **Geometric mean** | | {' | '.join(means)} |")
        print(f"| Worst | | {' | '.join(f'{max(column):.2f}x' for column in columns)} |")


def run(programs: list[list[str]], names: list[str], folder: Path) -> list[str]:
    plain: Times = {}
    slowdowns: dict[str, dict[str, float]] = {label: {} for label in COLUMNS}
    problems = []
    for program in programs:
        times = measure.plain(program, names)
        plain |= times
        for label, kinds in COLUMNS.items() if times else ():
            metrics = memory_metrics(kinds)
            try:
                counted, faults = measure.under_warpmeter(program, names, folder / "m.wm", metrics)
            except BenchError as error:
                problems.append(f"{label}: {error}")
                continue
            slowdowns[label] |= {name: time / times[name] for name, time in counted.items()}
            # A kernel that moves data by TMA has the exact figures, but no model.
            problems += [
                f"{label}: {name} was not counted: {why}"
                for name, why in faults.items()
                if name not in slowdowns["Exact"] or not why.endswith("lacks counts")
            ]
    if not plain:
        return ["no kernel has such a name"]
    print_table(plain, slowdowns)
    return problems + [
        f"{label}: the geometric mean is over {MOST_SLOWDOWN}x"
        for label, ratios in slowdowns.items()
        if ratios and statistics.geometric_mean(ratios.values()) > MOST_SLOWDOWN
    ]
