"""Runs the scripts in frameworks/ with and without warpmeter, and judges each."""

from __future__ import annotations

import importlib.util
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from counting import Profiler
from results import Results

# Each script, and the packages that it needs.
SCRIPTS = {
    "gpt2_step": ("torch",),
    "fft": ("torch",),
    "triton_kernels": ("torch", "triton"),
    "cupy_kernels": ("cupy",),
    "jax_kernels": ("jax",),
}
LEAST_PERCENT_COUNTED = 99


def check(script: str, seconds: float, profiler: Profiler, results: Results) -> None:
    absent = [name for name in SCRIPTS[script] if importlib.util.find_spec(name) is None]
    if absent:
        results.skip(script, f"{absent[0]} is not installed")
        return

    command = [sys.executable, profiler.sandbox.frameworks / f"{script}.py"]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(profiler.sandbox.run, command, seconds)
        counted = profiler.count(script, command, seconds)
        plain = running.result()

    problems = []
    if plain.status != 0 or "hash " not in plain.stdout:
        problems.append(f"without warpmeter: {plain.describe()}")
    elif counted.outcome.status != 0:
        problems.append(f"under warpmeter: {counted.outcome.describe()}")
    elif counted.outcome.stdout != plain.stdout:
        changed = set(counted.outcome.stdout.splitlines()) ^ set(plain.stdout.splitlines())
        problems.append(f"OUTPUT DIFFERS: {' | '.join(sorted(changed))}")

    if counted.problem:
        problems.append(counted.problem)
    else:
        summary, enough = coverage(counted.launches)
        times = f"{plain.seconds:.0f} s plain, {counted.outcome.seconds:.0f} s counted"
        results.note(f"{script} ({times}): {summary}")
        if not enough:
            problems.append(f"under {LEAST_PERCENT_COUNTED}% of the launches were counted")
    results.judge(script, problems)


def coverage(launches: list[dict]) -> tuple[str, bool]:
    outside = [launch for launch in launches if "CUDA graph" not in (launch["skipped"] or "")]
    missed = [
        launch
        for launch in outside
        if launch["skipped"] is not None or not launch["metrics"].get("inst_executed")
    ]
    counted = len(outside) - len(missed)
    lines = [
        f"{counted} of {len(outside)} launches counted, "
        f"besides {len(launches) - len(outside)} launches of CUDA graphs"
    ]
    reasons = Counter(
        (launch["skipped"] or "no instructions recorded", launch["kernel"]) for launch in missed
    )
    lines += [f"  {n} x {kernel[:70]}: {reason}" for (reason, kernel), n in reasons.most_common()]
    return "\n".join(lines), counted > 0 and 100 * counted >= LEAST_PERCENT_COUNTED * len(outside)
