"""Runs Nsight Compute on a test program and reads its figures."""

from __future__ import annotations

import csv
import re
import subprocess

import transcript
from counters import request_for
from programs import Program, library_path
from sandbox import Sandbox

Figures = dict[str, float]
Launches = list[tuple[str, Figures]]  # Each with its kernel's name.


class NsightError(Exception):
    pass


def version(ncu: str) -> str:
    banner = subprocess.check_output([ncu, "--version"], text=True, timeout=60)
    return re.findall(r"Version (\S+)", banner)[0]


def read_table(table: str, metrics: dict[str, str]) -> Launches:
    _units, *rows = csv.DictReader(line for line in table.splitlines() if line.startswith('"'))
    return [
        (
            row["Kernel Name"],
            {name: number(row[metric]) for name, metric in metrics.items()},
        )
        for row in rows
    ]


def number(cell: str) -> float:
    try:
        value = float(cell.replace(",", ""))
    except ValueError:
        raise NsightError(f"ncu gave {cell!r} in place of a figure") from None
    return int(value) if value.is_integer() else value


def by_case(stdout: str, launches: Launches) -> dict[str, Launches]:
    cases = transcript.parse(stdout).cases
    announced = [launch.kernel for case in cases for launch in case.launches]
    if announced != [kernel for kernel, _ in launches]:
        raise NsightError(f"{len(launches)} launches were profiled, not the {len(announced)} made")
    remaining = iter(launches)
    return {case.name: [next(remaining) for _ in case.launches] for case in cases}


def run_once(
    ncu: str, sandbox: Sandbox, program: Program, cases: list[str], metrics: dict[str, str]
) -> dict[str, Launches]:
    report = sandbox.root / f"{program.name}-{cases[0]}.ncu-rep"
    command = [ncu, "--clock-control=none", *request_for(program.name).options]
    command += ["--metrics", ",".join(metrics.values()), "-f", "-o", report]
    command += [sandbox.programs / program.name, *cases]
    environment = {"GPU_TESTS_UNDER_ORACLE": "1", "LD_LIBRARY_PATH": library_path()}
    outcome = sandbox.run(command, 60 + 2 * len(cases), environment, privileged=True)
    if outcome.status != 0:
        errors = [line for line in outcome.stdout.splitlines() if "==ERROR==" in line]
        raise NsightError(" | ".join([f"ncu {outcome.describe()}", *errors[:2]]))
    command = [ncu, "-i", str(report), "--csv", "--page=raw", "--print-units=base"]
    table = subprocess.check_output(command, text=True, timeout=300)
    return by_case(outcome.stdout, read_table(table, metrics))


def measure(ncu: str, sandbox: Sandbox, program: Program, cases: list[str]) -> dict[str, Launches]:
    table, *others = (
        run_once(ncu, sandbox, program, cases, metrics)
        for metrics in request_for(program.name).runs
    )
    for other in others:
        for case, launches in table.items():
            for (_, figures), (_, more) in zip(launches, other[case]):
                figures.update(more)
    return table
