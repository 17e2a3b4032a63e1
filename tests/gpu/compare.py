"""Compares the counts in a recording with Nsight Compute's and with arithmetic."""

from __future__ import annotations

import math

from nsight import Figures, Launches
from transcript import Case, Launch
from variation import POLLING_COUNTS, POLLING_KERNELS, POLLING_SHARES

PRECISIONS = {"hp": "h", "sp": "f", "dp": "d"}

# warpmeter's metric, and the oracle's column that it must equal.
COLUMNS = {
    "warps_launched": "warps",
    "inst_executed": "inst",
    "thread_inst_executed": "threads",
    "not_predicated_off_thread_inst_executed": "threads_on",
    "inst_fp_16": "fp16",
    "inst_fp_32": "fp32",
    "inst_fp_64": "fp64",
    "inst_integer": "integer",
    "inst_bit_convert": "conversion",
    "inst_control": "control",
    "inst_compute_ld_st": "memory",
    "inst_inter_thread_communication": "inter_thread_communication",
    "inst_misc": "misc",
    "inst_bit": "bit",
    "inst_uniform": "uniform",
    **{
        f"flop_count_{precision}_{operation}": letter + operation
        for precision, letter in PRECISIONS.items()
        for operation in ("add", "mul", "fma")
    },
    "inst_executed_global_loads": "global_ld",
    "inst_executed_global_stores": "global_st",
    "inst_executed_global_atomics": "global_atom",
    "inst_executed_global_reductions": "global_red",
    "inst_executed_local_loads": "local_ld",
    "inst_executed_local_stores": "local_st",
    "inst_executed_shared_loads": "shared_ld",
    "inst_executed_shared_stores": "shared_st",
    "inst_executed_shared_atomics": "shared_atom",
    "inst_executed_surface_loads": "surface_ld",
    "inst_executed_surface_stores": "surface_st",
    "inst_executed_surface_atomics": "surface_atom",
    "inst_executed_surface_reductions": "surface_red",
    "inst_executed_tex_ops": "texture",
    "branch": "targets",
    "divergent_branch": "targets_divergent",
    "theoretical_occupancy": "occupancy",
}

# Zero unless the program expects otherwise.
TENSOR_FLOPS = [f"flop_count_tensor_{kind}" for kind in ("fp8", "fp16", "bf16", "tf32", "fp64")]
TENSOR_METRICS = [*TENSOR_FLOPS, "op_count_tensor_int8", "op_count_tensor_int1"]

# Nsight Compute prints two decimals. The counts behind them are compared exactly.
QUOTIENTS = {*POLLING_SHARES, "inst_per_warp", "theoretical_occupancy"}
ROUNDING = 0.0051


def from_oracle(figures: Figures) -> dict[str, float]:
    metrics = {name: figures[column] for name, column in COLUMNS.items()}
    for precision, letter in PRECISIONS.items():
        add, mul, fma = (figures[letter + operation] for operation in ("add", "mul", "fma"))
        metrics[f"flop_count_{precision}"] = add + mul + 2 * fma
    lanes, targets = 32 * figures["inst"], figures["targets"]
    return metrics | {
        "inst_per_warp": figures["inst"] / figures["warps"],
        "warp_execution_efficiency": 100 * figures["threads"] / lanes,
        "warp_nonpred_execution_efficiency": 100 * figures["threads_on"] / lanes,
        "branch_efficiency": 100 * figures["targets_uniform"] / targets if targets else 100,
    }


def from_arithmetic(launch: Launch) -> dict[str, float]:
    metrics = dict.fromkeys(TENSOR_METRICS, 0) | launch.arithmetic
    return metrics | {"flop_count_tensor": sum(metrics[name] for name in TENSOR_FLOPS)}


def fits(case: Case, oracle: Launches) -> bool:
    profiled = [launch.kernel for launch in case.launches if launch.extrapolation is None]
    return profiled == [kernel for kernel, _ in oracle]


def figures_of(case: Case, oracle: Launches) -> list[Figures]:
    """One for each launch, those too long for Nsight Compute included."""
    profiled = (figures for _, figures in oracle)
    result: list[Figures] = []
    for launch in case.launches:
        steps = launch.extrapolation
        if steps is None:
            result.append(next(profiled))
        else:
            first, second = result[:2]
            result.append({key: first[key] + steps * (second[key] - first[key]) for key in first})
    return result


def agrees(kernel: str, metric: str, counted: float, expected: float) -> bool:
    slack = ROUNDING if metric in QUOTIENTS else 0
    if kernel in POLLING_KERNELS and metric in POLLING_SHARES:
        return 0 < counted <= 100
    if kernel in POLLING_KERNELS and metric in POLLING_COUNTS:
        return counted + slack >= math.floor(POLLING_KERNELS[kernel] * expected)
    return abs(counted - expected) <= slack


def differences(kernel: str, counted: dict[str, float], expected: dict[str, float]) -> list[str]:
    wrong_counts, wrong_quotients = [], []
    for metric, wanted in expected.items():
        value = counted.get(metric)
        if value is None:
            wrong_counts.append(f"{metric} missing")
        elif agrees(kernel, metric, value, wanted):
            continue
        elif metric in QUOTIENTS:
            wrong_quotients.append(f"{metric} {value:g}, not {wanted:g}")
        else:
            wrong_counts.append(f"{metric} {value} ({value - wanted:+})")
    # A wrong count spoils the quotients made from it, which would only repeat the news.
    return wrong_counts + [
        text for text in wrong_quotients if not wrong_counts or "occupancy" in text
    ]


def check_counts(case: Case, recorded: list[dict], oracle: Launches | None) -> list[str]:
    """Without an oracle, checks what arithmetic gives."""
    problems = []
    figures = figures_of(case, oracle) if oracle else None
    for index, (launch, record) in enumerate(zip(case.launches, recorded)):
        if record["skipped"] is not None:
            wrong = [f"not counted: {record['skipped']}"]
        else:
            wrong = differences(launch.kernel, record["metrics"], from_arithmetic(launch))
            if figures:
                wrong += differences(launch.kernel, record["metrics"], from_oracle(figures[index]))
        if wrong:
            label = f"{launch.kernel}[{index}]: " if len(case.launches) > 1 else ""
            problems.append(label + "; ".join(dict.fromkeys(wrong)))
    return problems
