"""What `warpmeter count` adds to the GPT-2 script, in seconds and in memory."""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import timed
from measure import WARPMETER
from turns import Crowd, Process

# The driver keeps what it compiles in a cache. The first run of each kind finds that empty.
MOST_SECONDS = {"cold": 3, "warm": 1}
MOST_HOST_MB, MOST_DEVICE_MB = 200, 64
PREFIXES = {"plain": [], "count": [WARPMETER, "count"]}


@dataclass
class Run:
    process: Process
    import_s: float
    script_s: float = 0
    exit_s: float = 0
    host_mb: float = 0
    device_mb: float = 0

    @property
    def total_s(self) -> float:
        return self.import_s + self.script_s + self.exit_s


Runs = dict[tuple[str, str], Run]  # By kind and state of the cache.


def await_imports(process: Process) -> Run:
    process.ask("ready")
    process.answer()
    return Run(process, time.perf_counter() - process.started_at)


def start(crowd: Crowd) -> Runs:
    """They import PyTorch side by side, which does not yet touch the GPU."""
    processes = {
        (kind, cache): crowd.start(kind, prefix, CUDA_CACHE_PATH=str(crowd.folder / kind))
        for cache in MOST_SECONDS
        for kind, prefix in PREFIXES.items()
    }
    with ThreadPoolExecutor(len(processes)) as pool:
        return dict(zip(processes, pool.map(await_imports, processes.values())))


def measure(runs: Runs) -> None:
    """One at a time, while all other processes idle."""
    for run in runs.values():
        began = time.perf_counter()
        run.process.ask("script")
        memory = run.process.answer()
        answered = time.perf_counter()
        run.process.wait()
        run.script_s, run.exit_s = answered - began, time.perf_counter() - answered
        run.host_mb, run.device_mb = memory["host"] / 1e6, memory["device"] / 1e6


def report(runs: Runs) -> list[str]:
    problems = []
    print("| gpt2_step.py | Imports (s) | Script (s) | Exit (s) | In all (s) ", end="")
    print(f"| Host (MB) | Device (MB) |\n|---{'|--:' * 6}|")
    for cache, most_s in MOST_SECONDS.items():
        plain, ours = runs["plain", cache], runs["count", cache]
        print(
            f"| Plain, {cache} | {plain.import_s:.2f} | {plain.script_s:.2f} | {plain.exit_s:.2f} "
            f"| {plain.total_s:.2f} | {plain.host_mb:,.0f} | |"
        )
        added_s = ours.total_s - plain.total_s
        host_mb, device_mb = ours.host_mb - plain.host_mb, ours.device_mb - plain.device_mb
        print(
            f"| Counted, {cache} | {ours.import_s - plain.import_s:+.2f} "
            f"| {ours.script_s - plain.script_s:+.2f} | {ours.exit_s - plain.exit_s:+.2f} "
            f"| **{added_s:+.2f}** | **{host_mb:+.0f}** | **{device_mb:+.0f}** |"
        )
        lines = list(timed.launch_lines(ours.process.recording))
        faults = {
            "not every launch was counted": not lines
            or any(b'"skipped": null' not in line for line in lines),
            f"counting adds over {most_s} s": added_s > most_s,
            f"the agent takes over {MOST_HOST_MB} MB of the host": host_mb > MOST_HOST_MB,
            f"the agent takes over {MOST_DEVICE_MB} MB of the GPU": device_mb > MOST_DEVICE_MB,
        }
        problems += [f"{cache} start: {fault}" for fault, happened in faults.items() if happened]
    print(
        "\nOne run each. The exit includes closing the recording and printing the summary. Host "
        "memory is the program's peak resident; cold and warm are of the driver's cache.\n",
        flush=True,
    )
    return problems
