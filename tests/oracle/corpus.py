"""The real code that the checks run on: our own kernels, and a sample of NVIDIA's libraries."""

import shutil
from collections import namedtuple
from pathlib import Path

from commands import ROOT, evenly_spaced, extract_cubins, in_parallel, output_of
from elf import Cubin

KERNELS = ROOT / "tests" / "gpu" / "kernels"
NVCC = ("nvcc", "-std=c++17", "-gencode=arch=compute_90a,code=sm_90a")
DEBUG_SOURCES = ("control", "calls", "state", "exchange")
LINKED_SOURCES = ("linked_caller", "linked_callee", "calls", "state")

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
    return {name: Sample(c, list(c.code), list(c.kernels)) for name, c in cubins.items()}


def installed_libraries():
    """Those beside nvcc, or where Debian and NVIDIA's own packages put them."""
    toolkit = Path(shutil.which("nvcc")).resolve().parents[1]
    folders = [toolkit / "lib64", toolkit / "lib", *Path("/usr/lib").glob("*-linux-gnu")]
    found = {
        name: [path for folder in folders for path in sorted(folder.glob(f"lib{name}.so.*"))]
        for name in LIBRARIES
    }
    return {name: paths[0] for name, paths in found.items() if paths}


def library_samples(folder):
    samples = {}
    for name, library in installed_libraries().items():
        for path in extract_cubins(library, LIBRARIES[name], folder / name):
            cubin = Cubin(path)
            twinned = path.stat().st_size <= LARGEST_TWINNED_CUBIN
            samples[f"{name}-{path.stem}"] = Sample(
                cubin,
                evenly_spaced(list(cubin.code), FUNCTIONS_PER_CUBIN * (1 if twinned else 8)),
                evenly_spaced(list(cubin.kernels), FUNCTIONS_PER_CUBIN if twinned else 0),
            )
    return samples


def distinct_words(samples):
    return list(
        dict.fromkeys(
            word
            for sample in samples.values()
            for section in sample.sections
            for word in sample.cubin.words(section)
        )
    )
