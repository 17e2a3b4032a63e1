"""Runs a program's cases with and without warpmeter, and judges each."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

import nsight
import oracle
import transcript
from compare import fits
from profiler import Profiler, unmeasured, unstamped
from programs import Program, compiler_version, library_path
from results import Results
from sandbox import Outcome

PROFILING_LIBRARIES = re.compile(r"cupti|nvperf|pcsampling|nvbit|injection", re.IGNORECASE)

# When this many cases have crashed, the fault is hardly theirs, and the rest are not tried.
MOST_CRASHES = 6

# Gives what is wrong with a case's records, given Nsight Compute's figures if there are any.
Comparison = Callable[[transcript.Case, list[dict], "nsight.Launches | None"], list[str]]


@dataclass
class Batch:
    """Cases that share a process, until one of them crashes."""

    program: Program
    cases: list[str]
    seconds: float
    profiler: Profiler
    results: Results
    ncu: str | None
    mode: str
    compare: Comparison | None  # Without one, each launch need only be measured.
    options: tuple[str, ...] = ()
    probes: str | None = None  # For WARPMETER_PROBES.
    plain: Outcome | None = None  # Of all the cases, if they have been run already.
    by_arithmetic: bool = False
    crashes: int = 0

    @property
    def has_oracle(self) -> bool:
        return self.compare is not None and not self.by_arithmetic

    def run(self) -> None:
        pending = [self.cases]
        while pending:
            cases = pending.pop(0)
            if self.crashes >= MOST_CRASHES:
                self.fail_all(cases, f"not run after {self.crashes} crashes")
            else:
                pending += filter(None, self.attempt(cases))

    def attempt(self, cases: list[str]) -> list[list[str]]:
        """Gives the groups of cases that are left to run."""
        command = [self.profiler.sandbox.programs / self.program.name, *cases]
        environment = {"LD_LIBRARY_PATH": library_path()}
        known = self.plain if cases == self.cases else None
        plain = known or self.profiler.sandbox.run(command, self.seconds, environment)
        if plain.status != 0:
            return self.isolate_crash(cases, plain, "without warpmeter")
        label = f"{self.program.name}-{cases[0]}"
        if self.probes:
            label += f"-{self.probes}"
            environment["WARPMETER_PROBES"] = self.probes
        profiled = self.profiler.run(
            self.mode, label, command, self.seconds, environment, self.options
        )
        if profiled.outcome.status != 0:
            return self.isolate_crash(cases, profiled.outcome, "under warpmeter")

        before, after = transcript.parse(plain.stdout), transcript.parse(profiled.outcome.stdout)
        problem = profiled.problem or mismatch(cases, before, after, profiled.launches)
        if problem:
            self.fail_all(cases, problem)
        else:
            self.judge(before, after, profiled.launches)
            self.results.judge(self.name("libraries"), library_problems(after.libraries))
        return []

    def isolate_crash(self, cases: list[str], outcome: Outcome, when: str) -> list[list[str]]:
        self.crashes += 1
        unfinished = [case for case in transcript.parse(outcome.stdout).cases if not case.finished]
        if not unfinished:
            self.fail_all(cases, f"{when}, outside any case: {outcome.describe()}")
            return []
        culprit = unfinished[0].name
        self.results.judge(self.name(culprit), [f"{when}: {outcome.describe()}"])
        return [[case for case in cases if case != culprit]]

    def judge(
        self, before: transcript.Transcript, after: transcript.Transcript, recorded: list[dict]
    ) -> None:
        table, why_not = self.oracle_for(before.cases) if self.has_oracle else ({}, "")
        records = iter(recorded)
        for plain, profiled in zip(before.cases, after.cases):
            own_records = [next(records) for _ in profiled.launches]
            if self.compare:
                problems = self.compare(profiled, own_records, table.get(plain.name))
            else:
                problems = measuring_problems(self.mode, own_records)
            if plain.output != profiled.output:
                problems.insert(0, "OUTPUT DIFFERS")
            if not plain.output:
                problems.append("the case printed nothing to compare")
            self.results.judge(self.name(plain.name), problems)
        uncompared = [case.name for case in before.cases if case.name not in table]
        if self.has_oracle and uncompared:
            self.results.skip(f"{self.name(brief(uncompared))} against Nsight Compute", why_not)

    def oracle_for(self, cases: list[transcript.Case]) -> tuple[oracle.Table, str]:
        """Stored figures, or else live ones; and the reason if some cases have neither."""
        stored = oracle.load(self.program.oracle, compiler_version(), self.profiler.gpu)
        table = {
            case.name: stored[case.name] for case in cases if fits(case, stored.get(case.name, []))
        }
        missing = [case.name for case in cases if case.name not in table]
        reason = f"no stored figures for nvcc {compiler_version()} on this GPU"
        if not missing or self.ncu is None:
            return table, f"{reason}, and no ncu"
        try:
            live = nsight.measure(self.ncu, self.profiler.sandbox, self.program, missing)
        except nsight.NsightError as error:
            return table, f"{reason}, and {error}"
        self.results.note(f"{self.name(brief(missing))}: {reason}, so ncu was run")
        return table | live, reason

    def name(self, case: str) -> str:
        return " ".join(filter(None, (self.mode, self.probes, f"{self.program.name}:{case}")))

    def fail_all(self, cases: list[str], problem: str) -> None:
        self.results.judge(self.name(brief(cases)), [problem], checks=len(cases))


def brief(cases: list[str]) -> str:
    return cases[0] + (f" and {len(cases) - 1} more" if len(cases) > 1 else "")


def mismatch(
    cases: list[str],
    before: transcript.Transcript,
    after: transcript.Transcript,
    recorded: list[dict],
) -> str | None:
    """Why the two runs and the recording cannot be lined up, if they cannot."""
    for run in (before, after):
        if [case.name for case in run.cases if case.finished] != cases:
            return "the program ended without running all its cases"
    launched = [launch.kernel for case in after.cases for launch in case.launches]
    kernels = [record["kernel"] for record in recorded]
    for index, (wanted, kernel) in enumerate(zip(launched, kernels)):
        if kernel != wanted:
            return f"launch {index} is {wanted}, but the recording has {kernel}"
    if len(kernels) != len(launched):
        return f"the recording has {len(kernels)} launches, not {len(launched)}"
    return None


def measuring_problems(mode: str, recorded: list[dict]) -> list[str]:
    reasons = (
        (record["kernel"], unstamped(record) if mode == "time" else unmeasured(mode, record))
        for record in recorded
    )
    return list(dict.fromkeys(f"{kernel}: {why}" for kernel, why in reasons if why))


def library_problems(libraries: set[str]) -> list[str]:
    if not any(name.startswith("libcuda.") for name in libraries):
        return ["the program's list of mapped libraries lacks the driver"]
    return [f"{name} is mapped" for name in sorted(libraries) if PROFILING_LIBRARIES.search(name)]
