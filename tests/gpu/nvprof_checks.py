"""Runs `nvprof` as its users type it, and reads its text."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator

from profiler import Profiler
from programs import TIMELINE
from results import Results
from sandbox import Outcome, Sandbox

TIME = r"[\d.]+[mun]?s"
KERNELS = {"divergent": r"\(64 1 1\) +\(128 1 1\)", "uniform": r"\(32 1 1\) +\(256 1 1\)"}

# Each kernel has 8,192 threads, uses only integers, and reads one word a thread or two.
NINE_METRICS = {
    "flop_count_sp_fma": (0, 0),
    "flop_count_dp_fma": (0, 0),
    "inst_compute_ld_st": (2 * 8192, 12 * 8192),
    "inst_executed": (10_000, 100_000),
    "inst_fp_32": (0, 0),
    "inst_fp_64": (0, 0),
    "inst_integer": (100_000, 3_000_000),
    "dram_read_transactions": (900, 2300),
    "dram_write_transactions": (0, 0),
}


def run_nvprof(sandbox: Sandbox, arguments: str, seconds: float) -> Outcome:
    search = {"PATH": f"{sandbox.compat}:{os.environ['PATH']}"}
    command = ["nvprof", *arguments.split(), "./app", "branches"]
    return sandbox.run(command, seconds, search, folder=sandbox.home)


def gpu_trace(outcome: Outcome, log: str) -> Iterator[str]:
    if outcome.stderr:
        yield f"despite --log-file, stderr has {outcome.stderr[:200]!r}"
    rows = {
        "heading": r"^==\d+== Profiling result:\n +Start +Duration +Grid Size +Block Size",
        "copy in": rf"^ *{TIME} +{TIME} .* 256\.00KB .* Pageable +Device .*\[CUDA memcpy HtoD\]$",
        "memset": rf"^ *{TIME} +{TIME} .* 256\.00KB .*\[CUDA memset\]$",
        **{
            kernel: rf"^ *{TIME} +{TIME} +{sizes} .* {kernel}\(.*\) \[\d+\]$"
            for kernel, sizes in KERNELS.items()
        },
        "copy out": rf"^ *{TIME} +{TIME} .* 256\.00KB .* Device +Pageable .*\[CUDA memcpy DtoH\]$",
    }
    found = {name: re.search(pattern, log, re.MULTILINE) for name, pattern in rows.items()}
    yield from (f"out.log lacks the {name} row" for name, match in found.items() if not match)
    places = [match.start() for match in found.values() if match]
    if places != sorted(places):
        yield "the rows of out.log are out of order"


def branch_efficiency(text: str, results: Results) -> Iterator[str]:
    row = r"Kernel: (\w+)\(.*\n +1 +branch_efficiency +Branch Efficiency .* ([\d.]+)%$"
    percent = {kernel: float(value) for kernel, value in re.findall(row, text, re.MULTILINE)}
    results.note(f"nvprof:branch_efficiency: {percent}")
    if percent.keys() != KERNELS.keys():
        yield f"stderr lacks a kernel's row: {text[-400:]!r}"
    elif percent["uniform"] != 100 or percent["divergent"] > 90:
        yield "the kernels do not differ as they should"


def nine_metrics(outcome: Outcome, log: str) -> Iterator[str]:
    if outcome.stderr:
        yield f"despite --log-file, stderr has {outcome.stderr[:200]!r}"
    pieces = re.split(r"Kernel: (\w+)\(", log)
    if set(pieces[1::2]) != KERNELS.keys():
        yield f"output.log lacks a kernel: {log[-400:]!r}"
    for kernel, rows in zip(pieces[1::2], pieces[2::2]):
        found = {
            name: float(mean) for name, mean in re.findall(r"\n +1 +(\w+) .* ([\d.e+]+)", rows)
        }
        for name, (least, most) in NINE_METRICS.items():
            if not least <= found.get(name, -1) <= most:
                yield f"{kernel} has {name} {found.get(name)}, not from {least} to {most}"
    if "model" not in log.lower():
        yield "output.log does not say that the DRAM figures are modelled"


ARGUMENTS = {
    "gpu_trace": "--print-gpu-trace --log-file out.log",
    "branch_efficiency": "--metrics branch_efficiency",
    "nine_metrics": f"--metrics {','.join(NINE_METRICS)} --log-file output.log",
}


def check(names: list[str], seconds: float, profiler: Profiler, results: Results) -> None:
    sandbox = profiler.sandbox
    app = sandbox.home / "app"
    shutil.copy(sandbox.programs / TIMELINE.name, app)
    plain = sandbox.run([app, "branches"], seconds)
    hashes = re.findall("^hash .*", plain.stdout, re.MULTILINE)
    for name in names:
        outcome = run_nvprof(sandbox, ARGUMENTS[name], seconds)
        problems = [] if outcome.status == 0 else [outcome.describe()]
        if not hashes or hashes != re.findall("^hash .*", outcome.stdout, re.MULTILINE):
            problems.append(f"OUTPUT DIFFERS from a plain run, which {plain.describe()}")
        if "--log-file" in ARGUMENTS[name]:
            log = sandbox.home / ARGUMENTS[name].split()[-1]
            text = log.read_text() if log.exists() else ""
            read = gpu_trace if name == "gpu_trace" else nine_metrics
            results.judge_all(f"nvprof:{name}", problems, read(outcome, text))
        else:
            text = outcome.stderr
            results.judge_all(f"nvprof:{name}", problems, branch_efficiency(text, results))
        if profiler.keep:
            (profiler.keep / f"nvprof-{name}.log").write_text(text)
