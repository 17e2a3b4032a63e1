"""Source lines of instructions, against nvdisasm's."""

import re

import pytest
from commands import SUPPORT, output_of

HEADER = """\
__device__ __forceinline__ float pair(const float *p, int i) {
    return __ldg(p + i) +
           p[2 * i];
}
__device__ float far(float *p, int i);
"""
KERNELS = """\
#include "pair.cuh"
__device__ __noinline__ float near(float *p, int i) {
    return pair(p, i * 3);
}
__global__ void first(float *p, float *q) {
    atomicAdd(q + threadIdx.x, pair(p, threadIdx.x));
    q[threadIdx.x + 100] = near(q, threadIdx.x) / p[0];
}
__global__ void second(float *p, float *q, int n) {
    for (int i = threadIdx.x; i < n; i += 32)
        q[i] = pair(p, i) +
               far(q, i + 5);
}
"""
FAR = """\
#include "pair.cuh"
__device__ float far(float *p, int i) {
    return __shfl_xor_sync(~0u, pair(p, i), 1);
}
"""
BUILDS = {
    "lineinfo": ["-arch=sm_90", "-cubin", "-lineinfo", "both.cu"],
    "debug": ["-arch=sm_75", "-cubin", "-G", "both.cu"],
    "linked": ["-arch=sm_90", "-dlink", "-cubin", "-rdc=true", "-lineinfo", "kernels.cu", "far.cu"],
}


def build(folder, options):
    sources = {"pair.cuh": "#pragma once\n" + HEADER, "kernels.cu": KERNELS, "far.cu": FAR}
    sources["both.cu"] = KERNELS + FAR
    for name, text in sources.items():
        (folder / name).write_text(text)
    cubin = folder / "lines.cubin"
    output_of(
        "nvcc", *(folder / word if word in sources else word for word in options), "-o", cubin
    )
    return cubin


def our_lines(cubin, *more):
    rows = (row.split("\t") for row in output_of(SUPPORT / "list_lines", cubin, *more).splitlines())
    found = {}
    for section, offset, line, path in rows:
        found.setdefault((section, int(offset)), []).append((path, int(line)))
    return found


def nvdisasm_lines(cubin, own_folder):
    """It lists the innermost line first, and only where that one changes."""
    found, listed, section, chain, fresh = {}, set(), None, [], True
    for row in output_of("nvdisasm", "-c", "-gi", cubin).splitlines():
        if match := re.match(r"\s*\.section\s+([^,]+)", row):
            section, chain = match[1], []
        elif match := re.match(r'\s*//## File "(.*?)", line (\d+)', row):
            chain, fresh = [*([] if fresh else chain), (match[1], int(match[2]))], False
        elif match := re.match(r"\s*/\*([0-9a-f]+)\*/", row):
            if not fresh:
                listed.add((section, int(match[1], 16)))
            fresh = True
            own = [place for place in chain if place[0].startswith(str(own_folder))]
            if chain:
                found[section, int(match[1], 16)] = own or chain[:1]
    return found, listed


@pytest.mark.parametrize("name", BUILDS)
def test_each_instruction_has_its_chain_of_lines_in_the_users_code(name, tmp_path):
    cubin = build(tmp_path, BUILDS[name])
    ours = our_lines(cubin, "3000")
    theirs, listed = nvdisasm_lines(cubin, tmp_path)
    assert {at: ours[at][0] for at in ours} == {at: theirs[at][0] for at in theirs}
    assert {at: ours[at] for at in listed} == {at: theirs[at] for at in listed}
    assert any(chain[0] == (str(tmp_path / "pair.cuh"), 3) for chain in ours.values())
    assert name == "debug" or any(len(chain) > 1 for chain in ours.values())


def test_a_cubin_without_line_information_has_no_lines(tmp_path):
    assert our_lines(build(tmp_path, ["-arch=sm_90", "-cubin", "both.cu"])) == {}
