"""Measures how much slower kernels run with memory metrics, and with the cache model as well."""

from __future__ import annotations

import statistics
from pathlib import Path

import measure
from measure import BenchError, Times

MOST_SLOWDOWN = 4

# Between them these need every probe of addresses.
EXACT = [
    *(f"{space}_{what}" for space in ("gld", "gst") for what in ("transactions", "bytes")),
    *(
        f"{space}_{what}"
        for space in ("global_atomic", "global_reduction", "local_load", "local_store")
        for what in ("requests", "transactions", "bytes")
    ),
    *(
        f"shared_{kind}_{what}"
        for kind in ("load", "store", "atomic")
        for what in ("transactions", "bank_conflicts", "bytes")
    ),
    *("global_load_requests", "global_store_requests", "tma_load_bytes", "tma_store_bytes"),
    *("async_copy_shared_transactions", "async_copy_bank_conflicts"),
]
MODELLED = [
    *(f"{level}_{kind}_transactions" for level in ("dram", "l2") for kind in ("read", "write")),
    "footprint_bytes",
]
COLUMNS = {"Exact": EXACT, "Exact and modelled": EXACT + MODELLED}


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
        for label, metrics in COLUMNS.items() if times else ():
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
