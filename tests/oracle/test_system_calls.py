"""Which of the driver's functions a twin may call."""

import pytest
from commands import output_of
from corpus import NVCC
from elf import Cubin
from twins import make_twins

EXTERNS = 0x0F
SOURCE = """
#define KERNEL extern "C" __global__ void
KERNEL child(int *out) { ++*out; }
KERNEL parent(int *out) { child<<<1, 1>>>(out); }
KERNEL setter(cudaGraphConditionalHandle handle) { cudaGraphSetConditional(handle, 1); }
KERNEL graph_launcher(cudaGraphExec_t graph) { cudaGraphLaunch(graph, cudaStreamGraphTailLaunch); }
KERNEL bystander(void **out) { *out = malloc(4); }
"""


@pytest.fixture(scope="module")
def cubin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("system_calls")
    (folder / "nested.cu").write_text(SOURCE)
    output_of(*NVCC, "-rdc=true", "-cubin", folder / "nested.cu", "-o", folder / "part.cubin")
    linked = folder / "linked.cubin"
    output_of(*NVCC, "-dlink", "-cubin", folder / "part.cubin", "-lcudadevrt", "-o", linked)
    return Cubin(linked)


def externs(cubin, kernel):
    return {cubin.symbols[index].name for index in cubin.attribute(f".text.{kernel}", EXTERNS)}


def test_a_kernel_that_the_linker_takes_for_a_parent_gets_a_twin(cubin, tmp_path):
    (twin,) = make_twins(cubin, ["bystander"], tmp_path / "twins")
    assert externs(cubin, "bystander") == {"child", "malloc"}
    assert externs(twin.cubin, "bystander") == {"malloc"}


def test_a_twin_may_set_a_graphs_condition(cubin, tmp_path):
    (twin,) = make_twins(cubin, ["setter"], tmp_path / "twins")
    assert externs(twin.cubin, "setter") == {"cudaGraphSetConditional"}


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [("parent", "launches kernels itself"), ("graph_launcher", "the driver's cudaGraphLaunch")],
)
def test_a_kernel_that_launches_is_refused(cubin, kernel, reason, tmp_path):
    (twin,) = make_twins(cubin, [kernel], tmp_path / "twins")
    assert reason in twin.refusal
