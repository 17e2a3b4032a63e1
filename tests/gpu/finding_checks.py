"""Runs each example of a fault, and its fix, under `analyze`."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import programs
from finding_examples import EXAMPLES, FAULTS, HOST_FAULTS, fault_problems, no_findings
from profiler import Profiler
from results import Results

NAMES = (*FAULTS, "gemm", "transpose")
TUTORIAL = {"naive": "uncoalesced_access", "tiled": "bank_conflicts", "padded": None}
LEAST_SPEEDUP = 1.2
SIDE_BY_SIDE = 3


def build(jobs: int) -> None:
    def make(name: str) -> None:
        source = str(EXAMPLES / f"{name}.cu")
        flags = ("-O2", *programs.SM_90, "-lineinfo", "-Xlinker=-s")
        flags += ("-lcublas",) if name == "gemm" else ()
        target = programs.FOLDER / "faults" / name
        programs.make(target, programs.recipe((source,), flags), [source, *flags])

    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(make, NAMES))


class Runner:
    def __init__(self, seconds: float, profiler: Profiler, results: Results) -> None:
        self.seconds, self.keep, self.results = seconds, profiler.keep, results
        self.sandbox = profiler.sandbox

    def run(self, *command) -> tuple[str, str]:
        search = {"LD_LIBRARY_PATH": programs.library_path()}
        folder = self.sandbox.programs / "faults"
        outcome = self.sandbox.run(list(command), self.seconds, search, folder=folder)
        if outcome.status != 0:
            raise ValueError(f"{' '.join(map(str, command))} {outcome.describe()}")
        return outcome.stdout, outcome.stderr

    def analyze(self, name: str, *words: str) -> dict:
        recording = self.sandbox.home / f"{'-'.join([name, *words])}.wm"
        warpmeter = self.sandbox.warpmeter
        printed, shown = self.run(warpmeter, "analyze", "-o", recording, f"./{name}", *words)
        if self.keep:
            shutil.copy(recording, self.keep)
            (self.keep / f"{recording.stem}.log").write_text(printed + shown)
        return json.loads(self.run(warpmeter, "report", recording, "--format", "json")[0])

    def fault(self, name: str) -> Iterator[str]:
        yield from fault_problems(name, self.analyze(name))
        yield from no_findings(self.analyze(name, "fixed"))

    def speedup(self, name: str) -> Iterator[str]:
        """By the program's own clock, without warpmeter."""
        before, after = self.run(f"./{name}")[0], self.run(f"./{name}", "fixed")[0]
        (slow, old), (fast, new) = (map(float, re.findall(r"\d\S*", x)) for x in (before, after))
        self.results.note(f"findings:{name}: {slow} us, fixed {fast} us, {slow / fast:.1f}x")
        if slow < LEAST_SPEEDUP * fast:
            yield "the fix is not measurably faster"
        if abs(old - new) > 1e-4 * abs(old):
            yield f"the fix changed the checksum from {old} to {new}"

    def gemm(self, name: str) -> Iterator[str]:
        report = self.analyze(name)
        if sum(launch["status"] == "joined" for launch in report["launches"]) < 8:
            yield "some products lack their time or their counts"
        yield from no_findings(report)

    def transpose(self, name: str) -> Iterator[str]:
        kinds = [finding["kind"] for finding in self.analyze(name, *TUTORIAL)["findings"]]
        if kinds != [kind for kind in TUTORIAL.values() if kind]:
            yield f"the findings are {kinds}"

    def judge(self, name: str) -> None:
        check = self.fault if name in FAULTS else getattr(self, name)
        self.results.judge_all(f"findings:{name}", check(name))


def check(names: list[str], seconds: float, profiler: Profiler, results: Results) -> None:
    """Most of a run is start-up, so a few overlap, but not where the times are judged or shown."""
    runner = Runner(seconds, profiler, results)
    alone = [name for name in names if name in (*HOST_FAULTS, "gemm", "transpose")]
    with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
        list(pool.map(runner.judge, [name for name in names if name not in alone]))
    for name in alone:
        runner.judge(name)
    for name in names:
        if name in FAULTS:
            results.judge_all(f"findings:{name} speed", runner.speedup(name))
