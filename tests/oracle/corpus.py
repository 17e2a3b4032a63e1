"""The real code that the checks run on: our own kernels, and a sample of NVIDIA's libraries."""

import re
import shutil
import subprocess
import tempfile
from collections import namedtuple
from functools import cache
from pathlib import Path

from commands import ROOT, evenly_spaced, extract_cubins, in_parallel, output_of
from elf import Cubin
from targets import DEEP_TARGETS, from_environment, ptxas_for

KERNELS = ROOT / "tests" / "gpu" / "kernels"
NVCC = ("nvcc", "-std=c++17", "-gencode=arch=compute_90a,code=sm_90a")
DEBUG_SOURCES = ("control", "calls", "state", "exchange")
LINKED_SOURCES = ("linked_caller", "linked_callee", "calls", "state")
# For other targets, whatever PTX statement one lacks is left out.
BASIC_SOURCES = ("control", "calls", "state")
MORE_SOURCES = ("exchange", "memory", "mma", "zoo_arithmetic", "zoo_memory", "zoo_warp")
# NVIDIA ships these only for Jetson, so a library's PTX is compiled for them here.
JETSON_TARGETS = (72, 87, 110)
MOST_ATTEMPTS = 12

# How many cubins to take from each library.
LIBRARIES = {
    "cublas": 20,
    "cublasLt": 80,
    "cudnn_adv": 4,
    "cudnn_engines_precompiled": 48,
    "cudnn_ops": 4,
    "curand": 4,
    "cusolver": 20,
    "cusparse": 20,
    "nccl": 32,
}
FEW_LIBRARIES = {"cublasLt": 10, "curand": 6, "cusolver": 12, "cusparse": 12}
FUNCTIONS_PER_CUBIN = 4
# Above this a cubin is only decoded. NCCL has one of 100 MB, and a twin holds all it may call.
LARGEST_TWINNED_CUBIN = 32 << 20

# The code sections to decode and the kernels to rewrite.
Sample = namedtuple("Sample", "cubin sections kernels")


def compile_kernels(name, output, *flags):
    output_of(*NVCC, *flags, KERNELS / f"{name}.cu", "-o", output)
    return output


def own_samples(folder):
    """By name: each source as it is, some as NAME-G, and some linked together as `rdc`."""
    sources = [path.stem for path in sorted(KERNELS.glob("*.cu"))]
    builds = {name: (name,) for name in sources if not name.startswith("linked_")}
    builds |= {f"{name}-G": (name, "-G") for name in DEBUG_SOURCES}
    parts = {f"{name}-rdc": (name, "-rdc=true") for name in LINKED_SOURCES}

    def build(item):
        name, (source, *flags) = item
        return compile_kernels(source, folder / f"{name}.cubin", "-cubin", *flags)

    paths = dict(zip(builds | parts, in_parallel(build, (builds | parts).items())))
    output_of(*NVCC, "-dlink", "-cubin", *map(paths.pop, parts), "-o", folder / "rdc.cubin")
    cubins = {name: Cubin(path) for name, path in (paths | {"rdc": folder / "rdc.cubin"}).items()}
    return {name: whole(cubin) for name, cubin in cubins.items()}


def whole(cubin):
    return Sample(cubin, list(cubin.code), list(cubin.kernels))


@cache
def ptx_of(source, *flags):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "kernels.ptx"
        output_of(*NVCC[:2], "-arch=compute_90", "-ptx", *flags, source, "-o", path)
        return path.read_text()


def statement_around(lines, line):
    """The whole of a piece of inline assembly, or else just the line."""
    marks = [index for index, text in enumerate(lines) if text.endswith(" inline asm")]
    return next((range(a, b + 1) for a, b in zip(marks[::2], marks[1::2]) if a < line < b), [line])


def assemble(ptx, sm, path, ptxas=None):
    """Compiles another target's PTX, without the statements that this one refuses."""
    ptxas = ptxas or ptxas_for(sm)
    ptx = re.sub(r"(?m)^\.target sm_\w+", f".target sm_{sm}", ptx)
    ptx = re.sub(r"(?m)^\.version.*", f".version {'9.0' if ptxas == 'ptxas' else '7.8'}", ptx)
    lines, source = ptx.splitlines(), path.with_suffix(".ptx")
    for _ in range(MOST_ATTEMPTS):
        source.write_text("\n".join(lines))
        command = [ptxas, f"-arch=sm_{sm}", source, "-o", path]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode == 0:
            return Cubin(path)
        refused = {
            int(line) - 1 for line in re.findall(r"line (\d+); (?:error|fatal)", result.stderr)
        }
        assert any(lines[line] for line in refused), result.stderr
        for line in refused:
            for index in statement_around(lines, line):
                lines[index] = ""
    raise AssertionError(result.stderr)


def assemble_local(name, sm, path, ptxas=None):
    """One of the kernels beside these tests."""
    return assemble(ptx_of(Path(__file__).with_name(f"{name}.cu")), sm, path, ptxas)


def ported_samples(folder, sm, ptxas=None):
    """Our own kernels for another target, or by another compiler."""
    names = BASIC_SOURCES + (MORE_SOURCES if sm in DEEP_TARGETS and not ptxas else ())
    builds = {name: ptx_of(KERNELS / f"{name}.cu") for name in names}
    if sm in DEEP_TARGETS:
        builds["calls-G"] = ptx_of(KERNELS / "calls.cu", "-G")
    if sm < 80:
        builds["steps"] = ptx_of(Path(__file__).with_name("steps.cu"))
    cubins = in_parallel(
        lambda name: assemble(builds[name], sm, folder / f"{name}.cubin", ptxas), builds
    )
    return dict(zip(builds, map(whole, cubins)))


def installed_libraries():
    """Those beside nvcc, or where Debian and NVIDIA's own packages put them."""
    toolkit = Path(shutil.which("nvcc")).resolve().parents[1]
    folders = [toolkit / "lib64", toolkit / "lib", *Path("/usr/lib").glob("*-linux-gnu")]
    found = {
        name: [path for folder in folders for path in sorted(folder.glob(f"lib{name}.so.*"))]
        for name in LIBRARIES
    }
    return {name: paths[0] for name, paths in found.items() if paths}


def compiled_library_samples(folder, sm):
    paths = extract_cubins(from_environment("NVIDIA_NVJPEG_11"), 99, folder / "nvjpeg", "ptx")
    cubins = [assemble(path.read_text().rstrip("\0"), sm, path) for path in paths[3:7]]
    return {f"nvjpeg-{cubin.path.stem}": whole(cubin) for cubin in cubins}


def library_samples(folder, sm=90):
    """Other targets get fewer cubins than Hopper, and those of CUDA 11's nvJPEG."""
    if sm in JETSON_TARGETS:
        return compiled_library_samples(folder, sm)
    libraries = installed_libraries()
    if sm != 90:
        libraries = {name: libraries[name] for name in FEW_LIBRARIES if name in libraries}
    samples = {}
    if sm < 90:
        libraries["nvjpeg"] = from_environment("NVIDIA_NVJPEG_11")
    for name, library in libraries.items():
        most = (LIBRARIES if sm == 90 else FEW_LIBRARIES).get(name, 9)
        for path in extract_cubins(library, most, folder / name, sm):
            cubin = Cubin(path)
            twinned = path.stat().st_size <= LARGEST_TWINNED_CUBIN
            samples[f"{name}-{path.stem}"] = Sample(
                cubin,
                evenly_spaced(list(cubin.code), FUNCTIONS_PER_CUBIN * (1 if twinned else 8)),
                evenly_spaced(list(cubin.kernels), FUNCTIONS_PER_CUBIN if twinned else 0),
            )
    return samples


def target_of(samples):
    return next(iter(samples.values())).cubin.sm


def distinct_words(samples):
    return list(
        dict.fromkeys(
            word
            for sample in samples.values()
            for section in sample.sections
            for word in sample.cubin.words(section)
        )
    )
