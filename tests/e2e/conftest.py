import re
import shutil
from pathlib import Path

import pytest
from harness import Machine, output_of

CUBIN = ["-gencode", "arch=compute_90,code=sm_90"]
PTX = ["-gencode", "arch=compute_80,code=compute_80"]
OTHER_GPUS = ["-gencode", "arch=compute_80,code=sm_80", "-gencode", "arch=compute_100,code=sm_100"]
COMPRESS = ["-Xfatbin", "-compress-all"]
NVCC_FLAGS = {
    "cubin": ["-cubin", *CUBIN],
    "cubin-90a": ["-cubin", "-gencode", "arch=compute_90a,code=sm_90a"],
    "ptx": ["-ptx", *PTX],
    "fatbin-raw": ["-fatbin", *CUBIN, "-no-compress"],
    "fatbin-lz4": ["-fatbin", *CUBIN, *COMPRESS, "--compress-mode=speed"],
    "fatbin-zstd": ["-fatbin", *CUBIN, *COMPRESS],
    "fatbin-ptx": ["-fatbin", *PTX, *COMPRESS, "--compress-mode=speed"],
    "fatbin-mixed": ["-fatbin", *OTHER_GPUS, *CUBIN, *PTX],
    # The same kernels, in modules that differ from the others in their code, or by a symbol.
    "other-code": ["-fatbin", *CUBIN, "-ftz=true"],
    "other-kernel": ["-fatbin", *CUBIN, "-DMORE=__global__ void more() {}"],
    "other-variable": ["-fatbin", *CUBIN, "-DMORE=__device__ int more;"],
}

# As nvcc lays it out: the fatbin, and among the variables a wrapper that points to it.
HOST_LIBRARY = """
.section .nv_fatbin, "a"
.balign 8
.globl embedded_fatbin
embedded_fatbin: 1: .incbin "{}"
.section .nvFatBinSegment, "aw"
.balign 8
.long 0x466243b1, 1
.quad 1b, 0
.section .note.GNU-stack, "", %progbits
"""


def pytest_configure(config):
    config.addinivalue_line(
        "markers",
        "unsanitized: ThreadSanitizer would crash its shell, or it looks at what that changes",
    )


class Images(dict):
    """kernels.cu in each form, compiled on first use.

    NAME.so is a library with a fatbin, and NAME.FORM.so one with that form of it.
    """

    def __init__(self, folder):
        self.folder = folder

    def __missing__(self, name):
        path = self.folder / name
        if name.endswith(".so"):
            source = path.with_suffix(".s")
            form = source.with_suffix("").suffix[1:] or "fatbin-zstd"
            source.write_text(HOST_LIBRARY.format(self[form]))
            output_of("cc", "-shared", source, "-o", path)
        else:
            output_of("nvcc", *NVCC_FLAGS[name], Path(__file__).with_name("kernels.cu"), "-o", path)
        self[name] = path
        return path


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    for tool in ("nvcc", "ptxas", "nvdisasm"):
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not on PATH; `make test` provides it")
    return Images(tmp_path_factory.mktemp("images"))


@pytest.fixture
def machine(tmp_path, images):
    return Machine(tmp_path, images)


@pytest.fixture(scope="session")
def length(images):
    """By nvdisasm, the instructions that each kernel runs up to its first EXIT."""
    sections = output_of("nvdisasm", "-c", images["cubin"]).split("\n.text.")[1:]
    return {
        section.split(":")[0]: int(re.search(r"/\*(\w{4})\*/\s+EXIT", section)[1], 16) // 16 + 1
        for section in sections
    }
