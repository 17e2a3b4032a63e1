"""The test programs, and how to build those that are stale."""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("WARPMETER_BUILD", HERE.parents[1] / "build")).resolve()
FOLDER = BUILD / "gpu-tests"

SM_90 = ("-gencode=arch=compute_90,code=sm_90",)
SM_90A = ("-gencode=arch=compute_90a,code=sm_90a",)
PTX_ONLY = ("-gencode=arch=compute_90,code=compute_90",)
COMPRESS = (*SM_90, "-Xfatbin=-compress-all")


@dataclass(frozen=True)
class Program:
    name: str
    sources: tuple[str, ...]
    flags: tuple[str, ...] = SM_90A
    link_flags: tuple[str, ...] = ()
    same_code_as: str | None = None

    @property
    def path(self) -> Path:
        return FOLDER / self.name

    @property
    def oracle(self) -> str:
        """The program whose Nsight Compute counts hold for this one."""
        return self.same_code_as or self.name


def kernels(names: str, folder: str = "kernels") -> tuple[str, ...]:
    return ("kernels/harness.cpp", *(f"{folder}/{name}.cu" for name in names.split()))


DRIVER = ("driver/driver.cpp",)
NO_RUNTIME = ("-cudart=none", "-ldl")
STATE = kernels("state")

PROGRAMS = (
    Program("core", kernels("control calls arithmetic memory exchange state limits launches")),
    Program("tensor", kernels("mma wgmma bulk_copy")),
    Program("zoo", kernels("zoo_arithmetic zoo_warp zoo_memory")),
    Program("rdc", kernels("linked_caller linked_callee calls state"), (*SM_90, "-rdc=true")),
    Program("debug", kernels("control calls"), (*SM_90, "-G")),
    Program("ptx_only", STATE, PTX_ONLY),
    Program("fatbin_raw", STATE, (*SM_90, "--compress-mode=none"), (), "core"),
    Program("fatbin_lz4", STATE, (*COMPRESS, "--compress-mode=speed"), (), "core"),
    Program("fatbin_zstd", STATE, (*COMPRESS, "--compress-mode=size"), (), "core"),
    Program("shared_runtime", STATE, SM_90A, ("-cudart=shared",), "core"),
    Program(
        "per_thread_stream",
        kernels("state launches"),
        (*SM_90A, "--default-stream=per-thread"),
        same_code_as="core",
    ),
    Program("driver_linked", DRIVER, (), (*NO_RUNTIME, "-lcuda")),
    Program("driver_dlsym", DRIVER, ("-DBY_DLSYM",), NO_RUNTIME, "driver_linked"),
    Program("driver_proc_address", DRIVER, ("-DBY_PROC_ADDRESS",), NO_RUNTIME, "driver_linked"),
)

# These have checks of their own, and no figures from Nsight Compute.
TIMELINE = Program(
    "timeline",
    kernels("durations transfers annotations lifetimes branches", "timeline"),
    SM_90,
    ("-lcuda", "-ldl", "-lpthread"),
)
GRAPHS = Program("graphs", kernels("steps constant shapes updates", "graphs"), SM_90)
ACCESSES = Program("accesses", kernels("accesses", "traffic"), (*SM_90, "-lineinfo"))
HARD = (
    Program(
        "hard",
        kernels("waiting forms large constants owners namesake faults full nccl", "hard"),
        SM_90,
        ("-lcuda", "-ldl", "-lpthread"),
    ),
    Program("hard_capturing", kernels("capturing", "hard"), (*SM_90, "-rdc=true"), ("-lpthread",)),
    Program("hard_nested", kernels("nested", "hard"), (*SM_90, "-rdc=true"), ("-lcudadevrt",)),
)

# Nsight Compute's figures for these are about memory.
TRAFFIC = Program(
    "traffic", (*kernels("memory bulk_copy"), "traffic/global.cu", "traffic/shared.cu")
)
DRAM = Program("dram", kernels("dram", "traffic"), SM_90)
PATTERNS = Program("patterns", kernels("patterns", "traffic"), (*SM_90, "-O2"))
ALL_PROGRAMS = (*PROGRAMS, TIMELINE, GRAPHS, ACCESSES, *HARD, TRAFFIC, DRAM, PATTERNS)

DRIVER_IMAGES = {
    "module.cubin": ("-cubin", "-arch=sm_90", "-DROUNDS=3"),
    "longer.cubin": ("-cubin", "-arch=sm_90", "-DROUNDS=8"),
    "module.ptx": ("-ptx", "-arch=compute_90", "-DROUNDS=4"),
    "module.fatbin": ("-fatbin", "-arch=sm_90", "-DROUNDS=5"),
}


class BuildError(Exception):
    pass


def case_names(program: Program) -> list[str]:
    search = {"LD_LIBRARY_PATH": library_path()}
    listing = subprocess.run(
        [program.path, "--list"],
        env=os.environ | search,
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    if listing.returncode != 0:
        raise BuildError(f"{program.name} --list failed: {listing.stderr}")
    return listing.stdout.split()


def find_tool(name: str) -> str | None:
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    return shutil.which(name) or shutil.which(name, path=toolkit / "bin")


def nvcc() -> str:
    path = find_tool("nvcc")
    if path is None:
        raise BuildError("nvcc is not on the PATH")
    return path


def toolkit_libraries() -> list[Path]:
    root = Path(nvcc()).resolve().parents[1]
    return [folder for folder in (root / "lib64", root / "lib") if folder.is_dir()]


def library_path() -> str:
    """Lets a program that links the runtime dynamically find it."""
    folders = [os.environ.get("LD_LIBRARY_PATH", ""), *map(str, toolkit_libraries())]
    return ":".join(filter(None, folders))


@cache
def compiler_version() -> str:
    banner = subprocess.check_output([nvcc(), "--version"], text=True, timeout=60)
    return re.findall(r"V(\d+\.\d+\.\d+)", banner)[0]


def source_text(path: Path) -> str:
    """A source file followed by the headers of ours that it includes."""
    text = path.read_text()
    headers = re.findall(r'^#include "(.+)"', text, re.MULTILINE)
    return text + "".join(source_text(path.parent / header) for header in headers)


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def recipe(sources: tuple[str, ...], flags: tuple[str, ...]) -> str:
    """Staleness goes by content, so a build stays good when it is copied to another machine."""
    return digest(compiler_version(), *flags, *(source_text(HERE / name) for name in sources))


def stamp_of(target: Path) -> Path:
    return target.with_name(target.name + ".stamp")


def is_fresh(target: Path, wanted: str) -> bool:
    stamp = stamp_of(target)
    return target.exists() and stamp.exists() and stamp.read_text() == wanted


def make(target: Path, wanted: str, arguments: list[str]) -> None:
    if is_fresh(target, wanted):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    command = [nvcc(), "-std=c++17", *arguments, "-o", str(target)]
    result = subprocess.run(
        command, cwd=HERE, capture_output=True, text=True, timeout=600, check=False
    )
    if result.returncode != 0:
        raise BuildError(f"{' '.join(command)}\n{result.stdout}{result.stderr}")
    stamp_of(target).write_text(wanted)


def program_recipe(program: Program) -> str:
    return recipe(program.sources, program.flags + program.link_flags)


def compile_flags(program: Program, source: str) -> tuple[str, ...]:
    """The harness holds no device code, so all programs share one object of it."""
    return () if source == "kernels/harness.cpp" else program.flags


def object_path(source: str, flags: tuple[str, ...]) -> Path:
    return BUILD / "gpu-test-objects" / f"{Path(source).stem}-{digest(*flags)}.o"


def compile_source(source: str, flags: tuple[str, ...]) -> None:
    make(object_path(source, flags), recipe((source,), flags), ["-c", *flags, source])


def link(program: Program) -> None:
    objects = [str(object_path(name, compile_flags(program, name))) for name in program.sources]
    stubs = [f"-L{folder}/stubs" for folder in toolkit_libraries()]
    flags = [*program.flags, *program.link_flags, *stubs, "-Xlinker=-s"]
    make(program.path, program_recipe(program), [*objects, *flags])


def build_image(name: str) -> None:
    source, flags = "driver/module.cu", DRIVER_IMAGES[name]
    make(FOLDER / name, recipe((source,), flags), [*flags, source])


def build(programs: list[Program], jobs: int) -> None:
    stale = [program for program in programs if not is_fresh(program.path, program_recipe(program))]
    units = {(name, compile_flags(program, name)) for program in stale for name in program.sources}
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(lambda unit: compile_source(*unit), sorted(units)))
        list(pool.map(link, stale))
        list(pool.map(build_image, DRIVER_IMAGES))
