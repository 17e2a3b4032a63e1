"""The drivers of JetPack 4 and 5: fakes with only CUDA 10.2's or 11.4's entry points."""

import re

import pytest
from harness import FAKE_DRIVER, KERNEL_NS, WARPS
from test_graphs import check_replays

in_both_modes = pytest.mark.parametrize("mode", ["count", "time"])


@pytest.fixture(params=["10020", "11040"])
def old(request, machine):
    machine.driver = FAKE_DRIVER / request.param
    machine.way = "dlsym" if request.param == "10020" else "proc-address"
    return machine


@in_both_modes
def test_a_runtime_of_its_time(old, mode, length):
    once = [old.load("lib.fatbin-lz4.so", "private-embedded"), "function=add_to_total", "launch"]
    once += ["stream=new", "function=add_factor", "carveout=50", "factor=20", "launch"]
    once += ["show=total", "show"]
    run = old.profile(*once, "context=reset", *once, way=old.way, mode=mode)
    assert run.stdout == "total 103\nout 20 0\n" * 2
    assert run.twins == [True] * 4
    assert run.column("SELECT driver_version FROM processes") == [int(old.driver.name)]
    for launch in run.launches:
        if mode == "count":
            assert launch["metrics"]["inst_executed"] == WARPS * length[launch["kernel"]]
            assert launch["metrics"]["theoretical_occupancy"] == 100
        else:
            assert launch["duration_ns"] >= KERNEL_NS


@in_both_modes
def test_ptx_of_its_time(old, mode, tmp_path):
    ptx = tmp_path / "old.ptx"
    text = re.sub(r"\.version .*", ".version 6.5", old.images["ptx"].read_text())
    ptx.write_text(text.replace("sm_80", "sm_75"))
    steps = [f"load=module-data:{ptx}", "function=fill", "launch", "show"]
    assert old.profile(*steps, way=old.way, mode=mode).twins == [True]


@in_both_modes
def test_a_captured_graph(old, mode):
    steps = [old.load(), "function=add_to_total", "stream=per-thread", "graph=begin", "launch"]
    steps += ["graph=end", "graph=launch", "graph=launch", "show=total"]
    run = old.profile(*steps, way=old.way, mode=mode)
    assert run.stdout == "total 106\n"
    assert len(run.counted) == 2


@pytest.mark.parametrize(
    ("scenario", "replays"),
    [
        (["instantiated", "cuGraphInstantiate"], [[1, 2, 3, 4]] * 2),
        (["changed", "cuGraphExecUpdate"], [[1, 2, 3], [4, 5, 6]]),
        (["changed", "cuGraphExecKernelNodeSetParams"], [[1, 2, 3], [4, 2, 3]]),
        (["changed_host_node"], [[1], [1]]),
        (["one_after_another"], [[1], [2], [3], [4], [5]]),
    ],
    ids=lambda value: "-".join(value) if isinstance(value[0], str) else "",
)
@in_both_modes
def test_graphs_built_by_hand(old, mode, length, scenario, replays):
    name, *more = scenario
    run = old.client(f"graphs.{name}", old.images["cubin"], *more, mode=mode)
    check_replays(run, mode, length, replays)
    assert run.events("host_node") == run.alone.events("host_node")


def test_a_trace_of_a_launch_and_a_graph(old):
    steps = [old.load("lib.fatbin-lz4.so", "private-embedded"), "function=fill", "stream=new"]
    steps += ["launch", "graph=begin", "launch", "graph=end", "graph=launch", "show"]
    run = old.profile(*steps, way=old.way, mode="trace", env={"FAKE_CUDA_RECORDS": "5"})
    assert [launch["trace"]["accesses"] for launch in run.launches] == [5 * WARPS] * 2
