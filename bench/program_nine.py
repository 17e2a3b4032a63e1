"""A launch of the GPT-2 step with nvprof's nine usual metrics, beside Nsight Compute."""

from __future__ import annotations

import statistics
import time
from pathlib import Path

from measure import WARPMETER, BenchError
from turns import Crowd, Process

THREADS = "smsp__sass_thread_inst_executed_op_{}_pred_on.sum"
METRICS = {
    "flop_count_sp_fma": THREADS.format("ffma"),
    "flop_count_dp_fma": THREADS.format("dfma"),
    "inst_compute_ld_st": THREADS.format("memory"),
    "inst_executed": "smsp__inst_executed.sum",
    "inst_fp_32": THREADS.format("fp32"),
    "inst_fp_64": THREADS.format("fp64"),
    "inst_integer": THREADS.format("integer"),
    "dram_read_transactions": "dram__sectors_read.sum",
    "dram_write_transactions": "dram__sectors_write.sum",
}
PROGRAM, STEPS, NCU_LAUNCHES = "gpt2_128", 20, 24
LEAST_LEAD = 1000


def start_ours(crowd: Crowd) -> Process:
    return crowd.start("nine metrics", [WARPMETER, "count", "--metrics", ",".join(METRICS)])


def ncu_log(crowd: Crowd) -> Path:
    return crowd.folder / "ncu.txt"


def start_ncu(crowd: Crowd, ncu: str) -> Process:
    options = ["--clock-control=none", "--cache-control=none", "--profile-from-start=off"]
    options += [f"--launch-count={1 + NCU_LAUNCHES}", f"--log-file={ncu_log(crowd)}"]
    return crowd.start("Nsight Compute", [ncu, *options, f"--metrics={','.join(METRICS.values())}"])


def measure_ours(process: Process) -> float:
    """Microseconds a launch. The steps follow each other, so that the cache model must keep up."""
    process.ask_steps(PROGRAM, STEPS)
    step_ms: float = statistics.mean(process.answer())
    began = time.perf_counter()
    process.wait()
    exit_s = time.perf_counter() - began
    lines, steps = process.launches(PROGRAM)
    if not lines or any(b'"skipped": null' not in line for line in lines):
        raise BenchError("not every launch was counted with the nine metrics")
    modelled = sum(
        b'"dram_read_transactions": ' in line and b'"dram_read_transactions": null' not in line
        for line in lines
    )
    launch_us = 1000 * step_ms * steps / len(lines)
    print(
        f"With nvprof's nine usual metrics a GPT-2 step takes {step_ms:.1f} ms, the mean of "
        f"{STEPS}: {launch_us:.0f} us a launch, the program's own time included. "
        f"{modelled / len(lines):.0%} of the launches have the two modelled metrics. From the last "
        f"step to the summary and exit takes {exit_s:.1f} s.\n",
        flush=True,
    )
    return launch_us


def compare(crowd: Crowd, ncu: Process, our_us: float) -> list[str]:
    """Its process has been asked for some steps, and has not answered yet."""
    unprofiled_ms = ncu.answer()[-1]
    ncu.ask("profiled_step", PROGRAM)
    their_us = 1000 * (ncu.answer() - unprofiled_ms) / NCU_LAUNCHES
    ncu.wait()
    if ncu_log(crowd).read_text().count(METRICS["inst_executed"]) != 1 + NCU_LAUNCHES:
        raise BenchError(f"Nsight Compute failed:\n{ncu_log(crowd).read_text()[-1000:]}")
    print(
        f"Nsight Compute adds {their_us:,.0f} us to each of the step's first {NCU_LAUNCHES} "
        f"launches, without clock or cache control: **{their_us / our_us:,.0f} times** that.\n",
        flush=True,
    )
    return [f"under {LEAST_LEAD:,} times faster than ncu"] if their_us < LEAST_LEAD * our_us else []
