"""The programs that hold the generated kernels, and how to build them."""

from __future__ import annotations

import shutil
from itertools import count, islice

import generator
import programs
from programs import BUILD, HERE, SM_90, Program

SOURCES = BUILD / "gpu-test-sources"
HEADERS = ("harness.h", "generated.h")
KERNELS_PER_FILE = 32

# A kernel need not use all that it declares, and any switch may become a jump table.
FLAGS = (*SM_90, "--disable-warnings", "--jump-table-density=0")


def program(name: str, files: int, *flags: str) -> Program:
    sources = (str(SOURCES / f"{name}_{index}.cu") for index in range(files))
    return Program(name, ("kernels/harness.cpp", *sources), (*FLAGS, *flags))


WHOLE = program("generated", 8)
PROGRAMS = (WHOLE, program("generated_rdc", 1, "-rdc=true"), program("generated_debug", 1, "-G"))


def build(jobs: int) -> None:
    SOURCES.mkdir(parents=True, exist_ok=True)
    for header in HEADERS:
        shutil.copy(HERE / "kernels" / header, SOURCES)
    seeds = count()
    for each in PROGRAMS:
        for path in each.sources[1:]:
            own_seeds = islice(seeds, KERNELS_PER_FILE)
            kernels = (generator.kernel(seed, separate=each is not WHOLE) for seed in own_seeds)
            (HERE / path).write_text("\n".join(['#include "generated.h"\n', *kernels]))
    programs.build(list(PROGRAMS), jobs)
