"""Compares the cache model with the hardware's counters, and prints the table of docs/memory.md."""

from __future__ import annotations

import statistics
from dataclasses import dataclass

from nsight import Figures, Launches
from profiler import Profiler
from programs import DRAM, find_tool
from results import Results
from suite import Batch
from transcript import Case

MOST_MEDIAN_ERROR = 0.10
LEAST_SECTORS = 100_000

# Heading: warpmeter's metric, and the oracle's column.
DRAM_COUNTS = {
    "DRAM reads": ("dram_read_transactions", "dram_read"),
    "DRAM writes": ("dram_write_transactions", "dram_write"),
}
L2_COUNTS = {
    "L2 reads": ("l2_read_transactions", "l2_read"),
    "L2 writes": ("l2_write_transactions", "l2_write"),
    "L2 atomics": ("l2_atomic_transactions", "l2_red"),
}
# The column of hits is named after that of the sectors.
HIT_RATES = {
    "L1 hits": ("global_hit_rate", "l1_read"),
    "L2 read hits": ("l2_tex_read_hit_rate", "l2_read"),
}
METRICS = [metric for metric, _ in (DRAM_COUNTS | L2_COUNTS | HIT_RATES).values()]

# Their figures had no part in shaping the model. Keep it so.
HELD_OUT = {
    *("read_2000", "read_stride_256B_2000", "write_70", "write_2000", "write_stride_64B_400"),
    *("copy_100", "update_50", "add_1000", "passes_40", "passes_75", "own_passes_25"),
    *("rewrites_30", "gather_10", "gather_200", "scatter_100", "histogram_100"),
    *("stencil_3d_1000", "transpose_tiled_400", "gemm_300"),
}


@dataclass
class Row:
    case: str
    modelled: dict[str, float]
    measured: Figures

    def error(self, metric: str, column: str) -> float | None:
        """None if both counts are too small to judge."""
        ours, theirs = self.modelled[metric], self.measured[column]
        return None if max(ours, theirs) <= LEAST_SECTORS else ours / max(theirs, 1) - 1

    def count_cell(self, metric: str, column: str) -> str:
        error = self.error(metric, column)
        return "" if error is None else f"{error:+.1%}"

    def rate_cell(self, metric: str, column: str) -> str:
        if self.measured[column] <= LEAST_SECTORS:
            return ""
        theirs = 100 * self.measured[f"{column}_hit"] / self.measured[column]
        return f"{self.modelled.get(metric) or 0:.0f} / {theirs:.0f}"

    def cells(self) -> list[str]:
        kernel, _, percent = self.case.rpartition("_")
        cells = [kernel + (" *" if self.case in HELD_OUT else ""), f"{int(percent) / 100:g}"]
        for metric, column in DRAM_COUNTS.values():
            cells += [f"{self.measured[column]:,}", self.count_cell(metric, column)]
        cells += [self.count_cell(*pair) for pair in L2_COUNTS.values()]
        return cells + [self.rate_cell(*pair) for pair in HIT_RATES.values()]


def markdown(headings: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (headings, *rows)]
    lines.insert(1, "|---|" + "--:|" * (len(headings) - 1))
    return "\n".join(lines) + "\n"


def errors_of(rows: list[Row], counts: dict[str, tuple[str, str]]) -> list[float]:
    errors = (row.error(*pair) for row in rows for pair in counts.values())
    return [abs(error) for error in errors if error is not None]


def summary_row(label: str, errors: list[float]) -> list[str]:
    median, within = statistics.median(errors), sum(error <= MOST_MEDIAN_ERROR for error in errors)
    return [label, str(len(errors)), f"{median:.1%}", str(within), f"{max(errors):.0%}"]


def judge(rows: list[Row], results: Results) -> None:
    judged = {
        **{label: errors_of(rows, {label: pair}) for label, pair in DRAM_COUNTS.items()},
        "DRAM, held out (*)": errors_of([row for row in rows if row.case in HELD_OUT], DRAM_COUNTS),
    }
    shown = judged | {label: errors_of(rows, {label: pair}) for label, pair in L2_COUNTS.items()}
    summary = [summary_row(label, errors) for label, errors in shown.items() if errors]
    results.note(markdown(["", "Counts", "Median error", "Within 10%", "Worst"], summary))
    headings = [
        "Kernel",
        "Data / L2",
        *(name for label in DRAM_COUNTS for name in (label, "Error")),
    ]
    results.note(markdown([*headings, *L2_COUNTS, *HIT_RATES], [row.cells() for row in rows]))
    for label, errors in judged.items():
        if errors:
            median = statistics.median(errors)
            too_high = [f"the median error is {median:.1%}"] if median > MOST_MEDIAN_ERROR else []
            results.judge(label, too_high)


def check(cases: list[str], seconds: float, profiler: Profiler, results: Results) -> None:
    rows: list[Row] = []

    def collect(case: Case, recorded: list[dict], oracle: Launches | None) -> list[str]:
        (record,) = recorded
        if record["skipped"] is not None:
            return [f"not counted: {record['skipped']}"]
        counts = [metric for metric, _ in (DRAM_COUNTS | L2_COUNTS).values()]
        missing = [f"{name} missing" for name in counts if record["metrics"].get(name) is None]
        if oracle and not missing:
            rows.append(Row(case.name, record["metrics"], oracle[0][1]))
        return missing

    options = ("--metrics", ",".join(METRICS))
    Batch(
        DRAM, cases, seconds, profiler, results, find_tool("ncu"), "count", collect, options
    ).run()
    if rows:
        judge(rows, results)
