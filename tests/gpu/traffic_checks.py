"""Compares the exact memory metrics with Nsight Compute's and with arithmetic."""

from __future__ import annotations

from functools import partial

from compare import ROUNDING
from nsight import Figures, Launches
from profiler import Profiler
from programs import PATTERNS, TRAFFIC, find_tool
from results import Results
from suite import Batch
from transcript import Case

HARDWARE_SLACK = 0.01

# warpmeter's metric, and the oracle's column: equal, or within the slack of a hardware counter.
COLUMNS = {
    "inst_executed": "inst",
    "thread_inst_executed": "threads",
    "global_load_requests": "hw_global_ld_requests",
    "gld_transactions": "hw_global_ld_sectors",
    "gld_direct_transactions": "global_ld_sectors",
    "gld_direct_bytes": "global_ld_bytes",
    "gld_direct_efficiency": "global_ld_efficiency",
    "global_store_requests": "hw_global_st_requests",
    "gst_transactions": "global_st_sectors",
    "gst_bytes": "global_st_bytes",
    "gst_efficiency": "global_st_efficiency",
    "global_atomic_requests": "hw_global_atom_requests",
    "global_atomic_transactions": "global_atom_sectors",
    "global_atomic_bytes": "global_atom_bytes",
    "global_reduction_requests": "hw_global_red_requests",
    "global_reduction_transactions": "global_red_sectors",
    "global_reduction_bytes": "global_red_bytes",
    "local_load_requests": "hw_local_ld_requests",
    "local_load_transactions": "local_ld_sectors",
    "local_store_requests": "hw_local_st_requests",
    "local_store_transactions": "local_st_sectors",
    "shared_load_transactions": "hw_shared_ld_wavefronts",
    "shared_load_bank_conflicts": "hw_shared_ld_conflicts",
    "shared_load_direct_transactions": "shared_ld_wavefronts",
    "shared_load_direct_bytes": "shared_ld_bytes",
    "shared_store_transactions": "hw_shared_st_wavefronts",
    "shared_store_bank_conflicts": "hw_shared_st_conflicts",
    "shared_store_direct_transactions": "shared_st_wavefronts",
    "shared_store_direct_bytes": "shared_st_bytes",
    "shared_atomic_transactions": "shared_atom_wavefronts",
    "shared_atomic_bank_conflicts": "hw_shared_atom_conflicts",
    "shared_atomic_bytes": "shared_atom_bytes",
    "async_copy_requests": "global_ldgsts_requests",
    "async_copy_transactions": "global_ldgsts_sectors",
    "async_copy_bytes": "global_ldgsts_bytes",
    "async_copy_shared_transactions": "shared_ldgsts_wavefronts",
    "async_copy_bank_conflicts": "shared_ldgsts_conflicts",
    "ldmatrix_transactions": "shared_ldsm_wavefronts",
    "ldmatrix_bank_conflicts": "shared_ldsm_conflicts",
    "ldmatrix_bytes": "shared_ldsm_bytes",
    "stmatrix_transactions": "shared_stsm_wavefronts",
    "stmatrix_bank_conflicts": "shared_stsm_conflicts",
    "stmatrix_bytes": "shared_stsm_bytes",
    "texture_load_requests": "hw_texture",
    "surface_load_requests": "hw_surface_ld",
    "surface_store_requests": "hw_surface_st",
}
TMA_METRICS = ("tma_load_requests", "tma_load_bytes", "tma_store_requests", "tma_store_bytes")
PATTERN_BYTES = ("gld_bytes", "shared_load_bytes", "shared_store_bytes")
LOCAL_BYTES = ("local_load_bytes", "local_store_bytes")


def generic_pointers(lanes: tuple[int, int, int], direct_loads: int) -> dict[str, float | None]:
    """Each lane loads two words and stores four, in global, shared or local memory."""
    efficiencies = {"gld_direct_efficiency": None, "gst_efficiency": None}
    return efficiencies | {
        "gld_direct_bytes": 512 * 4 * direct_loads + 8 * lanes[0],
        "gst_bytes": 512 * 4 + 16 * lanes[0],
        "shared_load_direct_bytes": 8 * lanes[1],
        "shared_store_direct_bytes": 16 * lanes[1],
        "local_load_bytes": 8 * lanes[2],
        "local_store_bytes": 16 * lanes[2],
    }


def generic_atomics(global_lanes: int) -> dict[str, float | None]:
    return {
        "global_atomic_bytes": 12 * global_lanes,
        "shared_atomic_bytes": 12 * (512 - global_lanes),
    }


def tma(tile_bytes: int) -> dict[str, float | None]:
    figures = (3, 3 * tile_bytes, 11 + 37, (11 + 37) * tile_bytes)
    return dict(zip(TMA_METRICS, figures)) | POLLING


def local_array(width: int) -> dict[str, float | None]:
    return dict(zip(LOCAL_BYTES, (1024 * width, 1024 * 24 * width)))


POLLING = {"inst_executed": None, "thread_inst_executed": None}
# The hardware files a request that reaches both global and local memory under one of them.
EVERY_WARP_MIXED = {
    "global_load_requests": 16 * (7 + 2),
    "global_store_requests": 16 * (1 + 4),
    "local_load_requests": 16 * 2,
    "local_store_requests": 16 * 4,
    "gld_transactions": None,
}

# By case and launch: what replaces Nsight Compute's figure, or None if nothing does. It has none
# for the bytes of local memory, and adds all lanes of a generic access to the bytes of each space.
ARITHMETIC = {
    ("generic_pointers", 0): generic_pointers((512, 0, 0), 6),
    ("generic_pointers", 1): generic_pointers((0, 512, 0), 6),
    ("generic_pointers", 2): generic_pointers((0, 0, 512), 6),
    ("generic_pointers", 3): generic_pointers((187, 155, 170), 7) | EVERY_WARP_MIXED,
    ("generic_atomics", 0): generic_atomics(512),
    ("generic_atomics", 1): generic_atomics(0),
    ("generic_atomics", 2): generic_atomics(268),
    ("bulk_copy", 0): tma(1024),
    ("tensor_copy", 0): tma(1024),
    ("remote_stores", 0): POLLING,
    # Nothing joins the lanes that leave its loop, so timing decides which of them exit together.
    ("divergent_loop", 0): {"inst_executed": None},
    ("local_1_by_lane", 0): local_array(1),
    ("local_4_uniform", 0): local_array(4),
    ("local_4_by_lane", 0): local_array(4),
    ("local_8_by_lane", 0): local_array(8),
    ("local_16_uniform", 0): local_array(16),
}


def differences(counted: dict[str, float], figures: Figures, arithmetic: dict) -> list[str]:
    """A report leaves out the metrics of what no launch did, so a missing one may be 0."""
    expected = {name: figures[column] for name, column in COLUMNS.items() if figures}
    wrong = []
    for name, wanted in (dict.fromkeys(TMA_METRICS, 0) | expected | arithmetic).items():
        if wanted is None:
            continue
        value, slack = counted.get(name) or 0, ROUNDING if "efficiency" in name else 0
        if name not in arithmetic and COLUMNS.get(name, "").startswith("hw_"):
            slack = HARDWARE_SLACK * wanted
        if abs(value - wanted) > slack:
            known = counted.get(name) is not None
            wrong.append(f"{name} {value} ({value - wanted:+.9g})" if known else f"{name} missing")
    return [text for text in wrong if "efficiency" not in text] or wrong


def compare(case: Case, recorded: list[dict], oracle: Launches | None) -> list[str]:
    problems = []
    for index, record in enumerate(recorded):
        figures, arithmetic = oracle[index][1] if oracle else {}, ARITHMETIC.get((case.name, index))
        if record["skipped"] is not None:
            wrong = [f"not counted: {record['skipped']}"]
        else:
            wrong = differences(record["metrics"], figures, arithmetic or {})
        if wrong:
            problems.append((f"[{index}] " if len(recorded) > 1 else "") + "; ".join(wrong))
    return problems


def check(cases: list[str], seconds: float, profiler: Profiler, results: Results) -> None:
    """Once without the model's probes, and once with them."""
    exact = ("--metrics", ",".join([*COLUMNS, *TMA_METRICS, *LOCAL_BYTES]))
    ncu = find_tool("ncu")
    for mode, options in (("count", exact), ("all_metrics", ())):
        Batch(TRAFFIC, cases, seconds, profiler, results, ncu, mode, compare, options).run()


def compare_pattern(wanted: str, case: Case, recorded: list[dict], _: Launches | None) -> list[str]:
    (launch,), (record,) = case.launches, recorded
    if record["skipped"] is not None:
        return [f"not counted: {record['skipped']}"]
    expected = {name: count for name, count in launch.arithmetic.items() if wanted in name}
    return differences(record["metrics"], {}, expected)


def check_patterns(cases: list[str], seconds: float, profiler: Profiler, results: Results) -> None:
    """Probes differ with what is asked for: everything, no bytes, or only bytes."""
    for wanted in ("", "transactions", "bytes"):
        names = ",".join(name for name in (*COLUMNS, *PATTERN_BYTES) if wanted in name)
        mode, options = ("count", ("--metrics", names)) if wanted else ("all_metrics", ())
        rest = (None, mode, partial(compare_pattern, wanted), options)
        Batch(PATTERNS, cases, seconds, profiler, results, *rest, by_arithmetic=True).run()
