"""Runs the scripts in frameworks/ plain and in each mode, and judges each."""

from __future__ import annotations

import importlib.util
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from profiler import Profiled, Profiler, unmeasured, unstamped
from results import Results
from sandbox import Outcome

# Each script, and the packages that it needs.
SCRIPTS = {
    "torch_compile": ("torch", "triton"),
    "gpt2_step": ("torch",),
    "torch_arithmetic": ("torch",),
    "torch_indexing": ("torch",),
    "torch_layers": ("torch",),
    "convolutions": ("torch",),
    "fft": ("torch",),
    "triton_kernels": ("torch", "triton"),
    "cupy_kernels": ("cupy",),
    "jax_kernels": ("jax",),
}
REPLAY_GRAPHS = ("torch_compile", "jax_kernels")
# Its plain run goes first, so that the others find the compiled code, as tuned, in its cache.
SHARE_CACHE = ("torch_compile",)
LEAST_PERCENT_MEASURED = 99
SAMPLING = {"trace": ("--sample", "1024")}
TRACED_WHOLE = ("torch_arithmetic", "torch_indexing", "torch_layers")


def check(
    script: str, modes: list[str], seconds: float, profiler: Profiler, results: Results
) -> None:
    absent = [name for name in SCRIPTS[script] if importlib.util.find_spec(name) is None]
    if absent:
        results.skip(script, f"{absent[0]} is not installed")
        return

    command = [sys.executable, profiler.sandbox.frameworks / f"{script}.py"]
    options = {} if script in TRACED_WHOLE else SAMPLING
    with ThreadPoolExecutor(1 + len(modes)) as pool:
        running = pool.submit(profiler.sandbox.run, command, seconds)
        if script in SHARE_CACHE:
            running.result()
        runs = {
            mode: pool.submit(
                profiler.run, mode, script, command, seconds, options=options.get(mode, ())
            )
            for mode in modes
        }
    plain = running.result()

    for mode, future in runs.items():
        run, name = future.result(), f"{mode} {script}"
        times = f"{plain.seconds:.0f} s plain, {run.outcome.seconds:.0f} s under warpmeter"
        results.note(f"{name} ({times}): {summary(mode, run.launches)}")
        results.judge_all(name, output_problems(plain, run), coverage_problems(script, mode, run))


def output_problems(plain: Outcome, run: Profiled) -> Iterator[str]:
    if plain.status != 0 or "hash " not in plain.stdout:
        yield f"without warpmeter: {plain.describe()}"
    elif run.outcome.status != 0:
        yield f"under warpmeter: {run.outcome.describe()}"
    elif run.outcome.stdout != plain.stdout:
        changed = set(run.outcome.stdout.splitlines()) ^ set(plain.stdout.splitlines())
        yield f"OUTPUT DIFFERS: {' | '.join(sorted(changed))}"


def coverage_problems(script: str, mode: str, run: Profiled) -> Iterator[str]:
    measured = [launch for launch in run.launches if not unmeasured(mode, launch)]
    if run.problem:
        yield run.problem
    elif not measured or 100 * len(measured) < LEAST_PERCENT_MEASURED * len(run.launches):
        yield f"under {LEAST_PERCENT_MEASURED}% of the launches were measured"
    if (
        script in REPLAY_GRAPHS
        and len({launch["graph_launch"] or 0 for launch in measured} - {0}) < 2
    ):
        yield "kernels of fewer than two graph launches were measured"


def summary(mode: str, launches: list[dict]) -> str:
    measured = [launch for launch in launches if not unmeasured(mode, launch)]
    in_graphs = sum(bool(launch.get("graph_launch")) for launch in measured)
    lines = [f"{len(measured)} of {len(launches)} launches measured, {in_graphs} of them in graphs"]
    remarks = Counter(
        (unmeasured(mode, launch) or unstamped(launch), launch["kernel"])
        for launch in launches
        if unmeasured(mode, launch) or launch.get("timed_by") == "events"
    )
    lines += [f"  {n} x {kernel[:70]}: {why}" for (why, kernel), n in remarks.most_common(10)]
    return "\n".join(lines)
