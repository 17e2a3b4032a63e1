"""`analyze` on kernels whose occupancy, balance and rates are known: in two runs, and in one."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator

from profiler import Profiler
from programs import SM_90, Program, kernels
from results import Results

PROGRAM = Program("rates", kernels("rates", "timeline"), SM_90)
OPTIONS = {"twice": (), "once": ("--once",)}

LAUNCHES = 6
COUNTED_ONCE = 2
OPERATIONS_PER_THREAD = 2 * 8 * 4096
COPIED_BYTES = 16 << 24

# The least and the most. A GPU under load may run below its highest clock.
BOUNDS = {
    "full_sms": {"achieved_occupancy": (0.95, 1), "sm_efficiency": (97, 100)},
    "one_block": {"achieved_occupancy": (0.47, 0.5), "sm_efficiency": (0.7, 1.3)},
    "half_leave": {"achieved_occupancy": (0.47, 0.52), "sm_efficiency": (97, 100)},
    "one_straggler": {"achieved_occupancy": (0.11, 0.125), "sm_efficiency": (24, 28)},
    "many_waves": {"achieved_occupancy": (0.45, 0.51)},
    "single_fmas": {"flop_sp_efficiency": (70, 100)},
    "double_fmas": {"flop_dp_efficiency": (70, 100)},
    "wide_copy": {"dram_efficiency": (60, 100), "flop_sp_rate": (0, 0)},
}
ROOFS = {
    "single_fmas": ("fp32", "compute"),
    "double_fmas": ("fp64", "compute"),
    "wide_copy": (None, "memory"),
}


def known_figures(found: dict[str, dict], name: str, results: Results) -> Iterator[str]:
    for kernel, bounds in BOUNDS.items():
        for metric, (least, most) in bounds.items():
            value = found[kernel]["metrics"].get(metric, math.nan)
            results.note(f"analyze:{name}: {kernel} {metric} {value:.4g}")
            if not least <= value <= most:
                yield f"{kernel} has {metric} {value}, not from {least} to {most}"
    for kernel, roof in ROOFS.items():
        placed = found[kernel]["roofline_pipe"], found[kernel]["roofline_modelled_bound"]
        if placed != roof:
            yield f"{kernel} is placed at {placed}, not {roof}"


def known_work(found: dict[str, dict], sms: int) -> Iterator[str]:
    operations = 32 * sms * 256 * OPERATIONS_PER_THREAD
    for kernel, metric, amount in (
        ("single_fmas", "flop_sp_rate", operations),
        ("double_fmas", "flop_dp_rate", operations),
        ("wide_copy", "gld_throughput", COPIED_BYTES),
    ):
        row = found[kernel]
        expected = amount * row["timed_launches"] / row["total_ns"] * 1e9
        if not math.isclose(row["metrics"][metric], expected, rel_tol=1e-6):
            yield f"{kernel} has {metric} {row['metrics'][metric]}, not {expected}"


def coverage(found: dict[str, dict], once: bool) -> Iterator[str]:
    expected = (COUNTED_ONCE, LAUNCHES - COUNTED_ONCE) if once else (LAUNCHES, LAUNCHES)
    for kernel, row in found.items():
        if (row["launches"], row["timed_launches"]) != expected or row["timed_by_events"]:
            yield f"{kernel}: {row['launches']} counted and {row['timed_launches']} timed"
        # How often a loop that waits goes round varies, which --once may refuse to join.
        if (kernel in ROOFS or not once) and row["joined_launches"] != expected[1]:
            yield f"{kernel}: {row['joined_launches']} joined"


def clean_times(found: dict[str, dict], timed: str, name: str, results: Results) -> Iterator[str]:
    """The stamps for occupancy must not show in the durations."""
    for row in json.loads(timed)["kernels"]:
        plain, ours = row["average_ns"], found[row["kernel"]]["average_ns"]
        results.note(f"analyze:{name}: {row['kernel']} {ours:.0f} ns, under time {plain:.0f}")
        if abs(ours - plain) > max(2000, 0.05 * plain):
            yield f"{row['kernel']} takes {ours:.0f} ns, but {plain:.0f} under time"


def hashes(stdout: str) -> list[str]:
    return [line for line in stdout.splitlines() if line.startswith("hash ")]


def check(names: list[str], seconds: float, profiler: Profiler, results: Results) -> None:
    sandbox = profiler.sandbox
    command = [sandbox.programs / PROGRAM.name, "rates"]
    plain = sandbox.run(command, seconds)
    times = sandbox.home / "rates-time.wm"
    sandbox.run([sandbox.warpmeter, "time", "-o", times, *command], seconds)
    timed = sandbox.run([sandbox.warpmeter, "report", times, "--format", "json"], seconds)
    for name in names:
        recording = sandbox.home / f"rates-{name}.wm"
        analyze = [sandbox.warpmeter, "analyze", "-o", recording, *OPTIONS[name]]
        outcome = sandbox.run([*analyze, *command], 3 * seconds)
        report = sandbox.run([sandbox.warpmeter, "report", recording, "--format", "json"], seconds)
        if profiler.keep:
            (profiler.keep / f"analyze-{name}.log").write_text(outcome.stderr)
        failures = [run.describe() for run in (plain, timed, outcome, report) if run.status != 0]
        if failures:
            results.judge(f"analyze:{name}", failures)
            continue
        parsed = json.loads(report.stdout)
        found = {row["kernel"]: row for row in parsed["kernels"]}
        results.judge_all(
            f"analyze:{name}",
            [] if hashes(outcome.stdout) == hashes(plain.stdout) != [] else ["OUTPUT DIFFERS"],
            coverage(found, name == "once"),
            known_work(found, parsed["recordings"][0]["devices"][0]["sm_count"]),
            known_figures(found, name, results),
            clean_times(found, timed.stdout, name, results),
        )
