"""The program that holds the generated kernels, and how to build it."""

from __future__ import annotations

import shutil
from concurrent.futures import ThreadPoolExecutor

import generator
import programs
from programs import BUILD, HERE, SM_90, Program

SOURCES = BUILD / "gpu-test-sources"
HEADERS = ("harness.h", "generated.h")
KERNELS_PER_FILE = 32

# A kernel need not use all that it declares, and any switch may become a jump table.
FLAGS = (*SM_90, "--disable-warnings", "--jump-table-density=0")
# Those of each file. One program holds them all, since a process takes longer than its kernels.
MORE_FLAGS = (*[()] * 8, ("-rdc=true",), ("-G",))
# More seeds for some files. In these, two groups of a warp meet inside a convergence region.
MORE_SEEDS = {7: (1069, 1818), 8: (2039,)}

GENERATED = Program("generated", ("kernels/harness.cpp",), FLAGS)


def write_source(index: int) -> str:
    first = index * KERNELS_PER_FILE
    seeds = (*range(first, first + KERNELS_PER_FILE), *MORE_SEEDS.get(index, ()))
    kernels = (generator.kernel(seed, separate=bool(MORE_FLAGS[index])) for seed in seeds)
    path = SOURCES / f"generated_{index}.cu"
    path.write_text("\n".join(['#include "generated.h"\n', *kernels]))
    return str(path)


def build(jobs: int) -> None:
    SOURCES.mkdir(parents=True, exist_ok=True)
    for header in HEADERS:
        shutil.copy(HERE / "kernels" / header, SOURCES)
    units = [(source, ()) for source in GENERATED.sources]
    units += [(write_source(index), FLAGS + more) for index, more in enumerate(MORE_FLAGS)]
    wanted = programs.digest(*(programs.recipe((source,), flags) for source, flags in units))
    if not programs.is_fresh(GENERATED.path, wanted):
        with ThreadPoolExecutor(jobs) as pool:
            list(pool.map(lambda unit: programs.compile_source(*unit), units))
        objects = [str(programs.object_path(*unit)) for unit in units]
        programs.make(GENERATED.path, wanted, [*objects, *FLAGS, "-Xlinker=-s"])
