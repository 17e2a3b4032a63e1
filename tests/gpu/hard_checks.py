"""Runs the hard cases plain and in each mode. The program's output and exit status must be the
same, and each launch must be measured, or listed with the reason that is expected of it."""

from __future__ import annotations

import importlib.util
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

import programs
import transcript
from profiler import MODES, Profiled, Profiler, unmeasured, unstamped
from programs import HARD, Program
from results import Results, differing
from sandbox import Outcome

NAME = "hard"
FAULTED = 3
MOST_JOBS = 8  # The driver makes contexts one at a time.

# The launches that may go unmeasured: a pattern for the reason, and how many of that kernel.
EXCUSES = {
    "parameters_32764": ("leave no room", 1),
    "parent_kernel": ("calls the driver's|launches kernels", 2),
    "deprecated_launch": ("deprecated", 4),
    "read_slot_in_graph": ("__constant__", 2),
    "late_*": ("could not be loaded while", 1),
    "before_filling": ("memory", 2),
    "*while_full": ("memory|OUT_OF_MEMORY", 2),
}
CULPRITS = {
    "trap": "traps",
    "failed_assertion": "asserts",
    "unnoticed_store_to_null": "stores_to_null",
    "store_to_null_in_graph": "stores_to_null",
    "store_to_null_blocking": "stores_to_null",
}
NCCL_LAUNCHES = {"nccl_send_to_self": 2, "nccl_two_ranks": 4}
FEWER_MODES = {
    "nccl_send_to_self": ("all_metrics", "trace"),
    "nccl_two_ranks": ("count", "time"),
    "only_green_contexts": ("count", "time"),
    "store_to_null_in_graph": ("count", "time"),
    "store_to_null_blocking": ("count", "time"),
}

LATE = {"CUDA_MODULE_LOADING": "EAGER", "WARPMETER_LOAD_WAIT_SECONDS": "1"}
NCCL_ON_LOOPBACK = {
    "NCCL_SOCKET_IFNAME": "=lo",
    "NCCL_IB_DISABLE": "1",
    "NCCL_NET_PLUGIN": "none",
    "NCCL_RAS_ENABLE": "0",
    "NCCL_MAX_NCHANNELS": "2",
}


@dataclass
class Group:
    """Cases that share a process."""

    program: Program
    cases: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    only: str | None = None  # A pattern for -k.
    modes: tuple[str, ...] = tuple(MODES)

    @property
    def label(self) -> str:
        return self.cases[0] + ("-filtered" if self.only else "")


def find_nccl() -> Path | None:
    package = importlib.util.find_spec("nvidia") and importlib.util.find_spec("nvidia.nccl")
    folders = [Path(root) / "lib" for root in package.submodule_search_locations] if package else []
    files = (folder / "libnccl.so.2" for folder in (*folders, *programs.toolkit_libraries()))
    return next((file for file in files if file.exists()), None)


def case_names() -> list[str]:
    return [case for program in HARD for case in programs.case_names(program)]


def group_cases(program: Program, cases: list[str], results: Results) -> Iterator[Group]:
    """The driver makes only two or three contexts a second, so there are few groups."""
    own = [case for case in programs.case_names(program) if case in cases]
    late = [case for case in own if case.startswith("late_")]
    apart = [case for case in own if case in (*CULPRITS, "full_gpu", "only_green_contexts")]
    if ordinary := [case for case in own if case not in (*late, *apart, *NCCL_LAUNCHES)]:
        yield Group(program, ordinary)
    if late:
        yield Group(program, late, LATE)
    if "late_partner" in late:
        yield Group(program, ["late_partner"], LATE, only="late_partner", modes=("count",))
    for case in (case for case in own if case in NCCL_LAUNCHES):
        if nccl := find_nccl():
            environment = NCCL_ON_LOOPBACK | {"NCCL_LIBRARY": str(nccl)}
            yield Group(program, [case], environment, modes=FEWER_MODES[case])
        else:
            results.skip(f"{NAME}:{case}", "NCCL is in neither the toolkit nor Python's packages")
    for case in apart:
        environment = {"CUDA_LAUNCH_BLOCKING": "1"} if case.endswith("_blocking") else {}
        yield Group(program, [case], environment, modes=FEWER_MODES.get(case, tuple(MODES)))


def why_unmeasured(mode: str, record: dict) -> str | None:
    return unstamped(record) if mode == "time" else unmeasured(mode, record)


def check_kernel(
    mode: str, launches: list[transcript.Launch], records: list[dict]
) -> Iterator[str]:
    kernel = launches[0].kernel
    pattern, allowed = next((e for glob, e in EXCUSES.items() if fnmatch(kernel, glob)), ("", 0))
    for launch, record in zip(launches, records):
        if why := why_unmeasured(mode, record):
            allowed -= 1
            if allowed < 0 or not re.search(pattern, why):
                yield f"{kernel}: {why}"
        elif mode in ("count", "all_metrics"):
            for metric, count in launch.arithmetic.items():
                if record["metrics"][metric] != count:
                    yield f"{kernel}: {metric} is {record['metrics'][metric]}, not {count}"


def check_launches(mode: str, group: Group, run: Profiled) -> Iterator[str]:
    announced, recorded = defaultdict(list), defaultdict(list)
    for case in transcript.parse(run.outcome.stdout).cases:
        for launch in case.launches:
            announced[launch.kernel].append(launch)
    for record in run.launches:
        recorded[record["kernel"]].append(record)
    yield from differing(
        *(Counter({name: len(its) for name, its in side.items()}) for side in (announced, recorded))
    )
    if group.cases[0] in CULPRITS:
        return
    for kernel, launches in announced.items():
        if group.only in (None, kernel):
            yield from check_kernel(mode, launches, recorded[kernel])


def check_fault(mode: str, case: str, plain: Outcome, run: Profiled) -> Iterator[str]:
    culprit = CULPRITS[case]
    notices = [text for text in run.report["recordings"][0]["notices"] if "CUDA_ERROR_" in text]
    if (
        len(notices) != 1
        or culprit not in notices[0]
        or notices[0] not in " ".join(run.outcome.stderr.split())
    ):
        yield f"the report does not name {culprit}: {notices}"
    elif "innocent" in notices[0] and not (case.startswith("unnoticed") and "One of" in notices[0]):
        yield f"the report blames a kernel that ended: {notices[0]}"
    if not why_unmeasured(mode, run.launches[-1]):
        yield f"{culprit} has figures"
    if not run.outcome.stderr.startswith(plain.stderr):
        yield f"the program's own messages are missing: {plain.stderr}"


def check_nccl(mode: str, case: str, run: Profiled) -> Iterator[str]:
    records = [record for record in run.launches if "nccl" in record["kernel"]]
    if len(records) != NCCL_LAUNCHES[case]:
        yield f"{len(records)} of NCCL's launches are recorded, not {NCCL_LAUNCHES[case]}"
    for record in records:
        if not (record["skipped"] or record["duration_ns"] or not unmeasured(mode, record)):
            yield f"{record['kernel']} has neither figures nor a reason"


def check_output(plain: Outcome, run: Profiled) -> Iterator[str]:
    before, after = (transcript.parse(one.stdout).cases for one in (plain, run.outcome))
    for wanted, found in zip(before, after, strict=True):
        if wanted.output != found.output:
            changed = sorted(set(wanted.output) ^ set(found.output))
            yield f"OUTPUT DIFFERS in {wanted.name}: {' | '.join(changed)}"


@dataclass
class Runner:
    seconds: float
    jobs: int
    profiler: Profiler
    results: Results

    def run(self, cases: list[str], modes: list[str]) -> None:
        groups = [group for program in HARD for group in group_cases(program, cases, self.results)]
        alone = [group for group in groups if group.cases == ["full_gpu"]]
        self.run_groups([group for group in groups if group not in alone], modes, self.jobs)
        self.run_groups(alone, modes, 1)

    def run_groups(self, groups: list[Group], modes: list[str], jobs: int) -> None:
        with ThreadPoolExecutor(jobs) as pool:
            started = [
                (
                    group,
                    pool.submit(self.run_plain, group),
                    {
                        mode: pool.submit(self.run_profiled, mode, group)
                        for mode in modes
                        if mode in group.modes
                    },
                )
                for group in groups
            ]
            for group, plain, runs in started:
                for mode, run in runs.items():
                    self.judge(mode, group, plain.result(), run.result())

    def command(self, group: Group) -> list:
        return [self.profiler.sandbox.programs / group.program.name, *group.cases]

    def run_plain(self, group: Group) -> Outcome:
        return self.profiler.sandbox.run(self.command(group), self.seconds, group.environment)

    def run_profiled(self, mode: str, group: Group) -> Profiled:
        options = ("-k", group.only) if group.only else ()
        label = f"{NAME}-{group.label}"
        return self.profiler.run(
            mode, label, self.command(group), self.seconds, group.environment, options
        )

    def judge(self, mode: str, group: Group, plain: Outcome, run: Profiled) -> None:
        first = group.cases[0]
        name = f"{mode} {NAME}:{group.label}" + (" and more" if group.cases[1:] else "")
        for how, outcome in (("without", plain), ("under", run.outcome)):
            if outcome.status != (FAULTED if first in CULPRITS else 0):
                begun = [case.name for case in transcript.parse(outcome.stdout).cases]
                problem = f"{how} warpmeter, in {' '.join(begun[-1:])}: {outcome.describe()}"
                return self.results.judge(name, [problem])
        if run.problem:
            return self.results.judge(name, [run.problem])
        return self.results.judge_all(
            name,
            check_output(plain, run),
            check_nccl(mode, first, run)
            if first in NCCL_LAUNCHES
            else check_launches(mode, group, run),
            check_fault(mode, first, plain, run) if first in CULPRITS else (),
        )
