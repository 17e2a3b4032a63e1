"""Measures how much slower kernels run under warpmeter, and under Nsight Compute.

With --memory, --trace or --time, measures memory metrics, `trace` or `time` instead; with
--programs, whole PyTorch programs; with --twins, the making of twins; with --scaling, reports.
Prints Markdown tables. WARPMETER_BUILD names the build folder.
"""

from __future__ import annotations

import argparse
import importlib.util
import os
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import measure
import memory_cost
import program_cost
import scaling
import time_durations
import time_overhead
import trace_rate
import twin_cost
from measure import BenchError

HERE = Path(__file__).resolve().parent
TIME_PARTS = {
    "durations": time_durations.run,
    "million": time_overhead.million,
}


@dataclass
class Row:
    name: str
    plain_ms: float
    counted_ms: float | None  # None if some timed launch was not counted.
    ncu_ms: float | None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="measure only these kernels")
    add("--no-ncu", action="store_true", help="leave out Nsight Compute")
    add("--no-torch", action="store_true", help="leave out PyTorch, which is slow to start")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--memory", action="store_true", help="count memory metrics, without and with the model")
    parts = {"time": list(TIME_PARTS), "trace": list(trace_rate.SIZES)}
    parts |= {"programs": list(program_cost.PARTS), "scaling": list(scaling.PARTS)}
    for flag, names in parts.items():
        mode(f"--{flag}", action="store_true", help=f"the names are then of: {', '.join(names)}")
    mode("--twins", action="store_true", help="the names are then libraries; needs no GPU")
    add("--build-only", action="store_true", help="build the CUDA programs; needs no GPU")
    options = parser.parse_args()
    for flag, names in parts.items():
        if getattr(options, flag) and not set(options.names) <= set(names):
            parser.error(f"the parts of --{flag} are {', '.join(names)}")
    return options


def describe_gpu() -> str | None:
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        name, driver = measure.output_of(query).splitlines()[0].split(", ")
    except (BenchError, IndexError, ValueError):
        return None
    return f"{name}, driver {driver}"


def time_program(
    program: list[str], names: list[str], ncu: str | None, problems: list[str]
) -> list[Row]:
    plain = measure.plain(program, names)
    if not plain:
        return []
    with tempfile.TemporaryDirectory(prefix="warpmeter-bench-") as folder:
        recording, metrics = Path(folder) / "bench.wm", measure.instruction_metrics()
        counted, uncounted = measure.under_warpmeter(program, names, recording, metrics)
    problems += [f"{name} was not counted: {why}" for name, why in uncounted.items()]
    profiled: dict[str, float] = {}
    if ncu is not None:
        try:
            profiled = measure.under_ncu(ncu, program, names)
        except BenchError as error:
            print(f"Nsight Compute is left out: {error}", file=sys.stderr)
    return [Row(name, time, counted.get(name), profiled.get(name)) for name, time in plain.items()]


def slowdown(time: float | None, plain: float, digits: int) -> str:
    return "not measured" if time is None else f"{time / plain:,.{digits}f}x"


def mean_slowdown(pairs: list[tuple[float | None, float]], digits: int) -> str:
    ratios = [time / plain for time, plain in pairs if time is not None]
    if not ratios:
        return "not measured"
    part = f" (of {len(ratios)} only)" if len(ratios) < len(pairs) else ""
    return f"**{statistics.geometric_mean(ratios):,.{digits}f}x**{part}"


def print_table(rows: list[Row]) -> None:
    print("| Kernel | Plain (us) | warpmeter | Nsight Compute |\n|---|--:|--:|--:|")
    for row in rows:
        ours = slowdown(row.counted_ms, row.plain_ms, 2)
        theirs = slowdown(row.ncu_ms, row.plain_ms, 0)
        print(f"| {row.name} | {row.plain_ms * 1000:,.0f} | {ours} | {theirs} |")
    ours = mean_slowdown([(row.counted_ms, row.plain_ms) for row in rows], 2)
    theirs = mean_slowdown([(row.ncu_ms, row.plain_ms) for row in rows], 0)
    print(f"| **Geometric mean of {len(rows)}** | | {ours} | {theirs} |")


def print_conditions(gpu: str, ncu: str | None) -> None:
    _, batches, launches = measure.STEADY_STATE
    print(
        f"\n{gpu}. Metrics: inst_executed, the nine inst_* classes and every flop_count_*. Times "
        f"are between CUDA events, after warm-up: the median of {batches} batches of {launches} "
        "launches."
    )
    if ncu is not None:
        version = measure.output_of([ncu, "--version"]).split("Version ")[-1].split()[0]
        print(
            f"Nsight Compute {version} is timed over one launch, replays included, without clock "
            "or cache control. It has no flop_count_sp_special."
        )


def timing_programs(options: argparse.Namespace) -> list[list[str]]:
    programs = [[str(measure.build_kernels(HERE / "kernels.cu"))]]
    if not options.no_torch:
        if importlib.util.find_spec("torch") is None:
            print("PyTorch is not installed, so its kernels are skipped.", file=sys.stderr)
        else:
            programs.append([sys.executable, str(HERE / "torch_kernels.py")])
    return programs


def find_ncu(options: argparse.Namespace) -> str | None:
    ncu = None if options.no_ncu else measure.find_tool("ncu")
    if ncu is None and not options.no_ncu:
        print("ncu is not on the PATH, so Nsight Compute is skipped.", file=sys.stderr)
    return ncu


def run(options: argparse.Namespace, gpu: str) -> list[str]:
    ncu = find_ncu(options)
    rows: list[Row] = []
    problems: list[str] = []
    for program in timing_programs(options):
        try:
            rows += time_program(program, options.names, ncu, problems)
        except BenchError as error:
            problems.append(str(error))
    problems += [
        f"{name} was not timed" for name in options.names if all(row.name != name for row in rows)
    ]
    if rows:
        print_table(rows)
        print_conditions(gpu, ncu if any(row.ncu_ms for row in rows) else None)
    return problems


def run_memory(options: argparse.Namespace, gpu: str) -> list[str]:
    with tempfile.TemporaryDirectory(prefix="warpmeter-bench-") as folder:
        if options.trace:
            program = measure.build_kernels(HERE / "requests.cu")
            problems = trace_rate.run(program, options.names, Path(folder))
        else:
            problems = memory_cost.run(timing_programs(options), options.names, Path(folder))
    print(f"\n{gpu}, {os.cpu_count()} CPU cores.")
    return problems


def run_time(options: argparse.Namespace, gpu: str) -> list[str]:
    has_torch = not options.no_torch and importlib.util.find_spec("torch") is not None
    problems: list[str] = []
    for part in options.names or TIME_PARTS:
        if part != "million" and not has_torch:
            print(f"Without PyTorch, the part {part} is skipped.", file=sys.stderr)
            continue
        with tempfile.TemporaryDirectory(prefix="warpmeter-bench-") as folder:
            try:
                problems += TIME_PARTS[part](Path(folder))
            except BenchError as error:
                problems.append(f"{part}: {error}")
        sys.stdout.flush()
    print(f"{gpu}. CUPTI is PyTorch's profiler, with CUDA activities only.")
    return problems


def run_programs(options: argparse.Namespace, gpu: str) -> list[str]:
    if importlib.util.find_spec("torch") is None:
        raise BenchError("--programs needs PyTorch")
    with tempfile.TemporaryDirectory(prefix="warpmeter-bench-") as folder:
        parts = options.names or list(program_cost.PARTS)
        problems = program_cost.run(parts, find_ncu(options), Path(folder))
    print(f"{gpu}, {os.cpu_count()} CPU cores.")
    return problems


def finish(problems: list[str]) -> int:
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


def main() -> int:
    options = parse_arguments()
    try:
        if options.build_only:
            measure.build_kernels(HERE / "kernels.cu")
            measure.build_library(HERE / "kernels.cu")
            measure.build_kernels(HERE / "launches.cu")
            measure.build_kernels(HERE / "requests.cu")
            return 0
        if options.twins:
            return finish(twin_cost.run(options.names))
        if options.scaling:
            with tempfile.TemporaryDirectory(prefix="warpmeter-bench-") as folder:
                return finish(scaling.run(options.names, Path(folder)))
        gpu = describe_gpu()
        if gpu is None:
            print("Skipped: there is no NVIDIA GPU with a working driver.")
            return 0
        part = run_memory if options.memory or options.trace else run_time if options.time else run
        problems = (run_programs if options.programs else part)(options, gpu)
    except BenchError as error:
        problems = [str(error)]
    return finish(problems)


if __name__ == "__main__":
    sys.exit(main())
