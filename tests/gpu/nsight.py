"""Runs Nsight Compute on a test program and reads its figures."""

from __future__ import annotations

import csv
import re
import subprocess
from pathlib import Path

import transcript
from programs import Program, library_path
from sandbox import Sandbox

Figures = dict[str, float]
Launches = list[tuple[str, Figures]]  # Each with its kernel's name.


def thread_metric(name: str) -> str:
    return f"smsp__sass_thread_inst_executed_op_{name}_pred_on.sum"


def warp_metric(name: str) -> str:
    return f"smsp__sass_inst_executed_op_{name}.sum"


THREAD_NAMES = (
    *("fp16", "fp32", "fp64", "integer", "conversion", "control", "memory"),
    *("inter_thread_communication", "misc", "bit", "uniform"),
    *("hadd", "hmul", "hfma", "fadd", "fmul", "ffma", "dadd", "dmul", "dfma"),
)
WARP_NAMES = (
    *("global_ld", "global_st", "global_atom", "global_red", "local_ld", "local_st"),
    *("shared_ld", "shared_st", "shared_atom", "texture", "branch"),
)

# Short names, as the files in expected/ have them.
METRICS = {
    "warps": "smsp__warps_launched.sum",
    "inst": "smsp__sass_inst_executed.sum",
    "threads": "smsp__sass_thread_inst_executed.sum",
    "threads_on": "smsp__sass_thread_inst_executed_pred_on.sum",
    **{name: thread_metric(name) for name in THREAD_NAMES},
    **{name: warp_metric(name) for name in WARP_NAMES},
    # Surfaces have only hardware counters.
    **{
        f"surface_{name}": f"smsp__inst_executed_op_surface_{name}.sum"
        for name in ("ld", "st", "atom", "red")
    },
    "targets": "smsp__sass_branch_targets.sum",
    "targets_uniform": "smsp__sass_branch_targets_threads_uniform.sum",
    "targets_divergent": "smsp__sass_branch_targets_threads_divergent.sum",
    "occupancy": "sm__maximum_warps_per_active_cycle_pct",
}
OPTIONS = ("--clock-control=none", "--cache-control=none", "--section=Occupancy", "-f")


class NsightError(Exception):
    pass


def version(ncu: str) -> str:
    banner = subprocess.check_output([ncu, "--version"], text=True, timeout=60)
    return re.findall(r"Version (\S+)", banner)[0]


def read_report(ncu: str, report: Path) -> Launches:
    command = [ncu, "-i", str(report), "--csv", "--page=raw", "--print-units=base"]
    table = subprocess.check_output(command, text=True, timeout=300)
    _units, *rows = csv.DictReader(line for line in table.splitlines() if line.startswith('"'))
    return [
        (
            row["Kernel Name"],
            {name: number(row[metric]) for name, metric in METRICS.items()},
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


def measure(ncu: str, sandbox: Sandbox, program: Program, cases: list[str]) -> dict[str, Launches]:
    report = sandbox.root / f"{program.name}-{cases[0]}.ncu-rep"
    command = [ncu, *OPTIONS, "--metrics", ",".join(METRICS.values()), "-o", report]
    command += [sandbox.programs / program.name, *cases]
    environment = {"GPU_TESTS_UNDER_ORACLE": "1", "LD_LIBRARY_PATH": library_path()}
    outcome = sandbox.run(command, 60 + 2 * len(cases), environment, privileged=True)
    if outcome.status != 0:
        errors = [line for line in outcome.stdout.splitlines() if "==ERROR==" in line]
        raise NsightError(" | ".join([f"ncu {outcome.describe()}", *errors[:2]]))
    return by_case(outcome.stdout, read_report(ncu, report))
