"""Nsight Compute's figures for the test programs, kept in expected/ as one table a program."""

from __future__ import annotations

import csv
import re
from pathlib import Path

import nsight
from counters import request_for
from programs import HERE

Table = dict[str, nsight.Launches]  # By case.

FOLDER = HERE / "expected"


def path_of(program: str, gpu: str) -> Path:
    name = program if request_for(program).any_gpu else f"{program} {gpu}".lower()
    return FOLDER / (re.sub(r"\W+", "_", name) + ".csv")


def load(program: str, compiler: str, gpu: str) -> Table:
    """Empty if the figures are for another compiler's code, or for another GPU's caches."""
    path, request = path_of(program, gpu), request_for(program)
    lines = path.read_text().splitlines() if path.exists() else []
    table: Table = {}
    if f"# nvcc {compiler}" in lines:
        for row in csv.DictReader(line for line in lines if not line.startswith("#")):
            figures = {name: nsight.number(row[name]) for name in request.columns}
            table.setdefault(row["case"], []).append((row["kernel"], figures))
    return table


def save(program: str, table: Table, compiler: str, ncu: str, gpu: str) -> None:
    columns = request_for(program).columns
    with path_of(program, gpu).open("w") as file:
        file.write("# Made by run.py --refresh-oracle; counters.py names each column's metric.\n")
        file.write(f"# nvcc {compiler}\n# ncu {ncu}\n# {gpu}\n")
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["case", "kernel", *columns])
        for case, launches in table.items():
            for kernel, figures in launches:
                writer.writerow([case, kernel, *(figures[name] for name in columns)])
