"""Runs a timing program plain, under warpmeter and under Nsight Compute."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("WARPMETER_BUILD", Path(__file__).resolve().parents[1] / "build"))
WARPMETER = str(BUILD.resolve() / "bin" / "warpmeter")
TIME_LIMIT_S = 180

# Warm-up launches, batches, and launches in a batch. Nsight Compute takes a long time over each.
STEADY_STATE = (3, 5, 20)
ONE_LAUNCH = (1, 1, 1)

# nvprof's nine thread classes, and Nsight Compute's names for them.
CLASSES = {
    "inst_fp_16": "fp16",
    "inst_fp_32": "fp32",
    "inst_fp_64": "fp64",
    "inst_integer": "integer",
    "inst_bit_convert": "conversion",
    "inst_control": "control",
    "inst_compute_ld_st": "memory",
    "inst_inter_thread_communication": "inter_thread_communication",
    "inst_misc": "misc",
}
FLOP_OPERATIONS = [width + operation for width in "hfd" for operation in ("add", "mul", "fma")]
TENSOR_TYPES = ["fp8", "fp16", "bf16_dst_fp32", "tf32_dst_fp32", "fp64"]
NCU_METRICS = [
    "smsp__sass_inst_executed.sum",
    *(
        f"smsp__sass_thread_inst_executed_op_{name}_pred_on.sum"
        for name in (*CLASSES.values(), *FLOP_OPERATIONS)
    ),
    *(f"sm__ops_path_tensor_src_{name}.sum" for name in TENSOR_TYPES),
]

Times = dict[str, float]  # Milliseconds a launch, by kernel.


class BenchError(Exception):
    pass


def find_tool(name: str) -> str | None:
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    return shutil.which(name) or shutil.which(name, path=toolkit / "bin")


def output_of(command: list[str]) -> str:
    name = Path(command[0]).name
    pipe = subprocess.PIPE
    try:
        child = subprocess.Popen(
            command, stdout=pipe, stderr=pipe, text=True, start_new_session=True
        )
    except OSError as error:
        raise BenchError(f"cannot run {command[0]}: {error.strerror}") from None
    try:
        stdout, stderr = child.communicate(timeout=TIME_LIMIT_S)
    except subprocess.TimeoutExpired:
        raise BenchError(f"{name} took over {TIME_LIMIT_S} s") from None
    finally:
        if child.returncode is None:
            os.killpg(child.pid, signal.SIGKILL)  # A profiler's own child must stop too.
    if child.returncode != 0:
        last_lines = [*stdout.splitlines()[-3:], *stderr.splitlines()[-6:]]
        raise BenchError("\n  ".join([f"{name} exited {child.returncode}", *last_lines]))
    return stdout


def build(source: Path, name: str, more_flags: list[str]) -> Path:
    """Staleness goes by content, so a build stays good when it is copied to another machine."""
    nvcc = find_tool("nvcc")
    if nvcc is None:
        raise BenchError("nvcc is not on the PATH")
    program = BUILD.resolve() / "bench" / name
    flags = ["-std=c++17", "-arch=sm_90", *more_flags]
    recipe = "\0".join([output_of([nvcc, "--version"]), *flags, source.read_text()])
    wanted, stamp = hashlib.sha256(recipe.encode()).hexdigest(), program.with_suffix(".stamp")
    if not (program.exists() and stamp.exists() and stamp.read_text() == wanted):
        program.parent.mkdir(parents=True, exist_ok=True)
        output_of([nvcc, *flags, str(source), "-o", str(program)])
        stamp.write_text(wanted)
    return program


def build_kernels(source: Path) -> Path:
    return build(source, source.stem, [])


def build_library(source: Path) -> Path:
    return build(
        source, f"lib{source.stem}.so", ["-shared", "-Xcompiler=-fPIC", "-Xlinker=-Bsymbolic"]
    )


def times_of(command: list[str], repeats: tuple[int, int, int], names: list[str]) -> Times:
    stdout = output_of([*command, *map(str, repeats), *names])
    return {name: float(time) for name, time in re.findall(r"^time (\w+) (\S+)$", stdout, re.M)}


def plain(program: list[str], names: list[str]) -> Times:
    return times_of(program, STEADY_STATE, names)


def under_ncu(ncu: str, program: list[str], names: list[str]) -> Times:
    options = ["--clock-control=none", "--cache-control=none", "--profile-from-start=off"]
    command = [ncu, *options, "--metrics", ",".join(NCU_METRICS), *program]
    return times_of(command, ONE_LAUNCH, names)


def instruction_metrics() -> list[str]:
    listing = json.loads(output_of([WARPMETER, "metrics", "--format", "json"]))["metrics"]
    flops = [metric["name"] for metric in listing if metric["name"].startswith("flop_count_")]
    return ["inst_executed", *CLASSES, *flops]


def under_warpmeter(
    program: list[str], names: list[str], recording: Path, metrics: list[str]
) -> tuple[Times, dict[str, str]]:
    """The times of the kernels that were counted, and what went wrong with the others."""
    command = [WARPMETER, "count", "-o", str(recording), "-f", "--metrics", ",".join(metrics), "--"]
    times = times_of([*command, *program], STEADY_STATE, names)
    report = json.loads(output_of([WARPMETER, "report", str(recording), "--format", "json"]))
    regions = timed_regions(report["launches"])
    if len(regions) != len(times):
        raise BenchError(f"the recording has {len(regions)} timed regions, not {len(times)}")
    faults = {name: fault(region, metrics) for name, region in zip(times, regions)}
    return (
        {name: time for name, time in times.items() if faults[name] is None},
        {name: why for name, why in faults.items() if why is not None},
    )


def timed_regions(launches: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """The timing programs launch spin_kernel before and after each kernel's timed launches."""
    marks = [index for index, launch in enumerate(launches) if "spin_kernel" in launch["kernel"]]
    return [launches[start + 1 : stop] for start, stop in zip(marks[::2], marks[1::2])]


def fault(region: list[dict[str, Any]], metrics: list[str]) -> str | None:
    warm_ups, batches, launches = STEADY_STATE
    calls = warm_ups + batches * launches
    if not region or len(region) % calls != 0:
        return f"{len(region)} launches were recorded for {calls} calls"
    for launch in region:
        counts = launch["metrics"]
        if launch["skipped"] is not None:
            return f"{launch['kernel'][:70]}: {launch['skipped']}"
        if any(counts.get(name) is None for name in metrics) or not any(counts.values()):
            return f"{launch['kernel'][:70]} lacks counts"
    return None
