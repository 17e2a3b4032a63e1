"""The differential test: generated kernels in each mode, with each style of probe."""

from __future__ import annotations

from functools import partial

import compare
import traffic_checks
from counters import THREAD_NAMES
from generated_programs import GENERATED
from nsight import Figures, Launches
from profiler import Profiler
from results import Results
from suite import Batch
from transcript import Case

STYLES = (None, "plain", "spilling")
THREAD_COLUMNS = {"threads", "threads_on", *THREAD_NAMES}
COLUMNS = {"count": compare.COLUMNS, "all_metrics": compare.COLUMNS | traffic_checks.COLUMNS}


def has_fixed_warps(figures: Figures) -> bool:
    """Timing can decide which lanes go on together, and with that every count of warps. Where it
    does, Nsight Compute's own patches change the count."""
    return figures["inst"] == figures["hw_inst"]


def check_counts(mode: str, case: Case, recorded: list[dict], oracle: Launches | None) -> list[str]:
    (record,) = recorded
    if record["skipped"] is not None:
        return [f"not counted: {record['skipped']}"]
    figures = oracle[0][1] if oracle else {}
    held = figures if figures and has_fixed_warps(figures) else THREAD_COLUMNS & figures.keys()
    expected = {name: figures[key] for name, key in COLUMNS[mode].items() if key in held}
    wrong = compare.differences(case.name, record["metrics"], expected)
    return ["; ".join(wrong)] if wrong else []


def batches(
    cases: list[str], modes: list[str], seconds: float, profiler: Profiler, results: Results
) -> list[Batch]:
    """None of them runs Nsight Compute for missing figures, which would take minutes."""
    plain = profiler.sandbox.run([profiler.sandbox.programs / GENERATED.name, *cases], seconds)
    if plain.status != 0:
        last = " ".join(plain.stdout.splitlines()[-1:])
        results.judge(GENERATED.name, [f"without warpmeter, after '{last}': {plain.describe()}"])
        return []
    return [
        Batch(
            *(GENERATED, cases, seconds, profiler, results, None, mode),
            partial(check_counts, mode) if mode in COLUMNS else None,
            probes=style,
            plain=plain,
        )
        for style in STYLES
        for mode in modes
    ]
