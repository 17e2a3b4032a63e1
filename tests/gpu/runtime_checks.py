"""One program against each real CUDA runtime, and the self-test, which Hopper does not need."""

from __future__ import annotations

import ctypes
import json
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import runtime_programs
from profiler import Profiled, Profiler, unmeasured, unstamped
from programs import library_path
from results import Results, differing
from runtime_programs import OLD_DRIVER, PLUGINS, folder_name
from sandbox import Outcome

# A variant follows the runtime's version.
NAMES = ("10.2", "10.2-old-driver", "11.2", "11.8-eager", "11.8-lazy", "12.6", "self-test")
MODES = ("count", "time", "trace")
# The last plugin is the first again.
PLUGIN_RUNS = (*PLUGINS, PLUGINS[0])
LAUNCHES = Counter(weigh=6, tabulate=4, add_step=4, local_name=4, visit=2, namesake=4, shift=6)
COMPARED = ("inst_executed", "thread_inst_executed", "flop_count_sp", "inst_executed_global_loads")


def real_driver() -> str:
    ctypes.CDLL("libcuda.so.1")
    return re.findall(r"/\S*/libcuda\.so\S*", Path("/proc/self/maps").read_text())[0]


def short_name(launch: dict) -> str:
    return next((name for name in LAUNCHES if name in launch["kernel"]), launch["kernel"])


class Case:
    def __init__(self, name: str, seconds: float, profiler: Profiler) -> None:
        self.name, self.seconds, self.profiler = name, seconds, profiler
        version, _, variant = name.partition("-")
        self.version = runtime_programs.toolkit_version() if name == "self-test" else version
        self.folder = profiler.sandbox.programs / folder_name(self.version)
        self.command = [self.folder / "program", *(self.folder / name for name in PLUGIN_RUNS)]
        self.environment = {"LD_LIBRARY_PATH": str(self.folder)}
        if variant in ("eager", "lazy"):
            self.environment["CUDA_MODULE_LOADING"] = variant.upper()
        elif variant == "old-driver":
            driver = profiler.sandbox.programs / OLD_DRIVER
            self.environment["LD_LIBRARY_PATH"] += f":{driver.parent}"
            self.environment["FORWARDED_LIBCUDA"] = real_driver()
        elif name == "self-test":
            self.environment["WARPMETER_SELF_TEST"] = "always"
        self.environment["LD_LIBRARY_PATH"] += f":{library_path()}"

    def run(self) -> Case:
        self.plain = self.profiler.sandbox.run(self.command, self.seconds, self.environment)
        label = f"runtime-{self.name}"
        self.runs = {
            mode: self.profiler.run(mode, label, self.command, self.seconds, self.environment)
            for mode in MODES
        }
        return self


def check_output(case: Case, outcome: Outcome, expected: Outcome) -> Iterator[str]:
    if outcome.status != 0:
        yield outcome.describe()
    elif f"runtime {case.version}\n" not in outcome.stderr:
        yield f"another runtime than {case.version} was used: {outcome.stderr[:40]!r}"
    elif "hash" not in outcome.stdout or outcome.stdout != expected.stdout:
        yield f"OUTPUT DIFFERS: {outcome.stdout!r}, not {expected.stdout!r}"


def check_launches(case: Case, mode: str, run: Profiled, reference: Profiled) -> Iterator[str]:
    if run.problem:
        yield run.problem
    yield from differing(LAUNCHES, Counter(map(short_name, run.launches)))
    loads_privately = int(case.version.split(".")[0]) < 12
    for launch, same in zip(run.launches, reference.launches):
        name = short_name(launch)
        reason = unstamped(launch) if mode == "time" else unmeasured(mode, launch)
        if name == "namesake" and loads_privately:
            if "several fatbins" not in (reason or ""):
                yield f"namesake is ambiguous, but: {reason or 'it was measured'}"
        elif reason:
            yield f"{name}: {reason}"
        elif mode == "count":
            for metric in COMPARED:
                found, wanted = launch["metrics"][metric], same["metrics"][metric]
                if found != wanted:
                    yield f"{name}: {metric} {found}, not {wanted}"


def check_self_test(case: Case, results: Results) -> Iterator[str]:
    if [mode for mode, run in case.runs.items() if "testing warpmeter" in run.outcome.stderr] != [
        "count"
    ]:
        yield "the first run, and only that, should have run the self-test"
    sandbox = case.profiler.sandbox
    outcome = sandbox.run([sandbox.warpmeter, "doctor", "--self-test", "--format", "json"], 120)
    results.note(f"runtimes: doctor --self-test took {outcome.seconds:.1f} s")
    told = json.loads(outcome.stdout)["gpus"][0]["self_test"]
    if told["verdict"] != "passed" or told["remembered"]:
        yield f"doctor --self-test says {told}"


def check(names: list[str], seconds: float, profiler: Profiler, results: Results) -> None:
    """The toolkit's own runtime is the reference for all the others."""
    cases = []
    for name in dict.fromkeys([runtime_programs.toolkit_version(), *names]):
        case = Case(name, seconds, profiler)
        if case.command[0].exists():
            cases.append(case)
        else:
            results.skip(f"runtimes:{name}", "that runtime needs micromamba and conda-forge")
    with ThreadPoolExecutor(len(cases)) as pool:
        reference, *_ = pool.map(Case.run, cases)
    for case in cases:
        results.judge_all(f"runtimes:{case.name}", check_output(case, case.plain, reference.plain))
        for mode, run in case.runs.items():
            results.judge_all(
                f"runtimes:{case.name} {mode}",
                check_output(case, run.outcome, case.plain),
                check_launches(case, mode, run, reference.runs[mode]),
            )
        if case.name == "self-test":
            results.judge_all("runtimes:self-test verdict", check_self_test(case, results))
