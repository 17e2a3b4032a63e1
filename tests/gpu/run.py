"""Runs the tests that need a GPU. WARPMETER_BUILD names the build folder.

A wrong count is shown as "metric counted (counted - expected)".
"""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path

import analyze_checks
import compare
import dram_checks
import features
import finding_checks
import framework_checks
import generated_checks
import generated_programs
import graph_checks
import hard_checks
import nsight
import nvprof_checks
import oracle
import programs
import runtime_checks
import runtime_programs
import timeline_checks
import trace_checks
import traffic_checks
from device import find_gpu
from generated_programs import GENERATED
from profiler import MODES, Profiler
from programs import (
    ACCESSES,
    ALL_PROGRAMS,
    DRAM,
    GRAPHS,
    PATTERNS,
    PROGRAMS,
    TIMELINE,
    TRAFFIC,
    Program,
    find_tool,
)
from results import Results
from sandbox import Sandbox
from suite import Batch

Selection = dict[Program, list[str]]

# These take seconds, so each gets a process of its own, and more time.
LONG_CASES = "beyond_32_bits_*"
WITH_FIGURES = (*PROGRAMS, TRAFFIC, DRAM, GENERATED)
COMPARISONS = {"count": compare.check_counts, "all_metrics": compare.check_counts}

PARTS = {
    "counts": "counts against Nsight Compute's",
    "memory": "memory metrics against Nsight Compute's, and the same counts with all metrics",
    "dram": "the cache model against the hardware's counters",
    "trace": "known addresses and each option of `trace`, and the same programs under it",
    "timeline": "the same programs under `time`, and kernels of known duration",
    "graphs": "CUDA graphs, in each mode",
    "hard-cases": "kernels that wait or fault, contexts, NCCL, a full GPU and more, in each mode",
    "generated": "random kernels, in each mode and with each style of probe",
    "analyze": "known occupancy, balance and rates, in two runs and with --once",
    "findings": "each example of a fault and its fix, and cuBLAS, under `analyze`",
    "nvprof": "the nvprof command",
    "runtimes": "CUDA runtimes 10.2 to 13, and the self-test",
    "frameworks": "PyTorch, Triton, CuPy and JAX; run only if named",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", metavar="PATTERN", help="a glob for PROGRAM, CASE or PROGRAM:CASE")
    add("-x", "--exclude", action="append", default=[], metavar="PATTERN", help="leave these out")
    add("--keep", type=Path, metavar="FOLDER", help="keep recordings and output there")
    add("--timeout", type=float, metavar="S", help="for each process (30; frameworks 120)")
    add("-j", "--jobs", type=int, default=os.cpu_count(), help="processes at once")
    add("--mode", dest="modes", action="append", choices=MODES, help="for parts in each mode")
    part = parser.add_argument_group("parts", "Name some to run only those.").add_argument
    for name, text in PARTS.items():
        part(f"--{name}", dest="parts", action="append_const", const=name, help=text)
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--build-only", action="store_true", help="build, and check the SASS; needs no GPU")
    mode("--refresh-oracle", action="store_true", help="remake expected/ with Nsight Compute")
    options = parser.parse_args()
    options.parts = options.parts or [name for name in PARTS if name != "frameworks"]
    options.modes = options.modes or list(MODES)
    return options


def is_selected(options: argparse.Namespace, *names: str) -> bool:
    def matches(patterns: list[str]) -> bool:
        return any(fnmatch(name, pattern) for name in names for pattern in patterns)

    return matches(options.patterns or ["*"]) and not matches(options.exclude)


def select(options: argparse.Namespace, group: str, cases: Iterable[str]) -> list[str]:
    return [case for case in cases if is_selected(options, group, case, f"{group}:{case}")]


def select_cases(options: argparse.Namespace, among: Iterable[Program] = PROGRAMS) -> Selection:
    selection = {
        program: select(options, program.name, programs.case_names(program)) for program in among
    }
    return {program: cases for program, cases in selection.items() if cases}


def check_features(selected: list[Program], results: Results) -> None:
    cuobjdump = find_tool("cuobjdump")
    checked = [program for program in selected if program.name in features.CHECKED_PROGRAMS]

    def check(program: Program) -> None:
        if cuobjdump is None:
            results.skip(f"{program.name} SASS", "cuobjdump is not on the PATH")
        else:
            results.judge(f"{program.name} SASS", features.missing_features(cuobjdump, program))

    run_all(check, checked, len(features.CHECKED_PROGRAMS))


def run_all(task, items: list, jobs: int) -> None:
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(task, items))


def refresh_oracle(selection: Selection, sandbox: Sandbox, gpu: str, results: Results) -> None:
    ncu, compiler = find_tool("ncu"), programs.compiler_version()
    for program, cases in selection.items():
        if program.same_code_as:
            continue
        try:
            if ncu is None:
                raise nsight.NsightError("ncu is not on the PATH")
            known = oracle.load(program.name, compiler, gpu)
            known |= nsight.measure(ncu, sandbox, program, cases)
        except nsight.NsightError as error:
            results.judge(f"{program.name} oracle", [str(error)])
            continue
        table = {case: known[case] for case in programs.case_names(program) if case in known}
        oracle.save(program.name, table, compiler, nsight.version(ncu), gpu)
        results.judge(f"{program.name} oracle", [])
        results.note(f"wrote {oracle.path_of(program.name, gpu)}")


def run_suite(
    mode: str,
    selection: Selection,
    options: argparse.Namespace,
    profiler: Profiler,
    results: Results,
) -> None:
    seconds = options.timeout or 30
    rest_of_batch = (profiler, results, find_tool("ncu"), mode, COMPARISONS.get(mode))
    short, long = [], []
    for program, cases in selection.items():
        slow = [case for case in cases if fnmatch(case, LONG_CASES)]
        if mode == "count":  # They are long only to overflow a count.
            long += [Batch(program, [case], 3 * seconds, *rest_of_batch) for case in slow]
        rest = [case for case in cases if case not in slow]
        short += [Batch(program, rest, seconds, *rest_of_batch)] if rest else []
    run_all(Batch.run, short + long, options.jobs)


def run_frameworks(options: argparse.Namespace, profiler: Profiler, results: Results) -> None:
    def check(script: str) -> None:
        framework_checks.check(script, options.modes, options.timeout or 120, profiler, results)

    scripts = [script for script in framework_checks.SCRIPTS if is_selected(options, script)]
    run_all(check, scripts, options.jobs)


def run_part(part: str, options: argparse.Namespace, profiler: Profiler, results: Results) -> None:
    seconds = options.timeout or 30
    if part == "counts":
        selection = select_cases(options)
        check_features(list(selection), results)
        run_suite("count", selection, options, profiler, results)
    elif part == "memory":
        if cases := select_cases(options, [TRAFFIC]).get(TRAFFIC):
            check_features([TRAFFIC], results)
            traffic_checks.check(cases, seconds, profiler, results)
        if cases := select_cases(options, [PATTERNS]).get(PATTERNS):
            traffic_checks.check_patterns(cases, seconds, profiler, results)
        run_suite("all_metrics", select_cases(options), options, profiler, results)
    elif part == "dram":
        if cases := select_cases(options, [DRAM]).get(DRAM):
            dram_checks.check(cases, seconds, profiler, results)
    elif part == "trace":
        if names := select(options, ACCESSES.name, trace_checks.CHECKS):
            trace_checks.check(names, seconds, options.jobs, profiler, results)
        selection = select_cases(options, [*PROGRAMS, TRAFFIC])
        run_suite("trace", selection, options, profiler, results)
    elif part == "timeline":
        names = select(options, TIMELINE.name, timeline_checks.NAMES)
        timeline_checks.check(names, seconds, profiler, results)
        run_suite("time", select_cases(options), options, profiler, results)
    elif part == "graphs":
        if cases := select(options, GRAPHS.name, programs.case_names(GRAPHS)):
            graph_checks.Runner(seconds, options.jobs, profiler, results).run(cases, options.modes)
    elif part == "hard-cases":
        if cases := select(options, hard_checks.NAME, hard_checks.case_names()):
            hard_checks.Runner(
                seconds, min(options.jobs, hard_checks.MOST_JOBS), profiler, results
            ).run(cases, options.modes)
    elif part == "generated":
        if cases := select_cases(options, [GENERATED]).get(GENERATED):
            batches = generated_checks.batches(cases, options.modes, seconds, profiler, results)
            run_all(Batch.run, batches, options.jobs)
    elif part == "analyze":
        if names := select(options, "analyze", analyze_checks.OPTIONS):
            analyze_checks.check(names, seconds, profiler, results)
    elif part == "findings":
        if names := select(options, "findings", finding_checks.NAMES):
            finding_checks.check(names, seconds, profiler, results)
    elif part == "nvprof":
        if names := select(options, "nvprof", nvprof_checks.ARGUMENTS):
            nvprof_checks.check(names, seconds, profiler, results)
    elif part == "runtimes":
        if names := select(options, "runtimes", runtime_checks.NAMES):
            runtime_checks.check(names, seconds, profiler, results)
    else:
        run_frameworks(options, profiler, results)


def run_on_gpu(options: argparse.Namespace, gpu: str, results: Results) -> None:
    if options.parts != ["frameworks"]:
        programs.build([*ALL_PROGRAMS, analyze_checks.PROGRAM], options.jobs)
    if "generated" in options.parts or options.refresh_oracle:
        generated_programs.build(options.jobs)
    if "findings" in options.parts:
        finding_checks.build(options.jobs)
    if "runtimes" in options.parts:
        runtime_programs.build()
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory(prefix="warpmeter-gpu-tests-") as folder:
        sandbox = Sandbox(Path(folder))
        profiler = Profiler(sandbox, options.keep, gpu)
        results.note(f"{gpu}, as user {sandbox.user or os.geteuid()}")
        if options.refresh_oracle:
            refresh_oracle(select_cases(options, WITH_FIGURES), sandbox, gpu, results)
        elif not sandbox.warpmeter.exists():
            results.judge("warpmeter", [f"not in {programs.BUILD}/bin; run make"])
        else:
            for part in options.parts:
                started = time.monotonic()
                run_part(part, options, profiler, results)
                results.note(f"--{part} took {time.monotonic() - started:.0f} s")


def main() -> int:
    options, results = parse_arguments(), Results()
    try:
        if options.build_only:
            programs.build([*ALL_PROGRAMS, analyze_checks.PROGRAM], options.jobs)
            generated_programs.build(options.jobs)
            finding_checks.build(options.jobs)
            runtime_programs.build()
            check_features(list(WITH_FIGURES), results)
        elif (gpu := find_gpu()) is None:
            results.skip("GPU tests", "there is no NVIDIA GPU with a working driver")
        elif gpu[0] != "9.0":
            results.skip("GPU tests", f"they need compute capability 9.0; {gpu[1]} has {gpu[0]}")
        else:
            run_on_gpu(options, gpu[1], results)
    except programs.BuildError as error:
        results.judge("build", [str(error)])
    if not results.counts:
        results.judge("selection", ["the patterns leave nothing to run"])
    return results.finish()


if __name__ == "__main__":
    sys.exit(main())
