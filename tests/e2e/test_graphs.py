"""Each kernel node of a CUDA graph is measured at each replay."""

import pytest
from harness import KERNEL_NS

pytestmark = pytest.mark.parametrize("mode", ["count", "time"])


def check_replays(run, mode, length, replays):
    """`replays` has the blocks of each node that should have run."""
    grids = [blocks for replay in replays for blocks in replay]
    assert run.stdout.endswith(f"total {100 + sum(grids)}\n")
    nodes = [(node["grid"][0], node["twin"]) for node in run.events("node")]
    assert nodes == [(blocks, True) for blocks in grids]
    numbered = [(number, blocks) for number, replay in enumerate(replays, 1) for blocks in replay]
    assert run.query("SELECT graph_launch, grid_x FROM launches ORDER BY launch") == numbered
    if mode == "count":
        counts = [launch["metrics"]["inst_executed"] for launch in run.launches]
        assert counts == [2 * blocks * length["add_to_total"] for blocks in grids]
    else:
        assert min(run.column("SELECT duration_ns FROM launches")) >= KERNEL_NS
        callers = run.column("SELECT c.name FROM launches JOIN calls c USING (call)")
        assert callers == ["cuGraphLaunch"] * len(grids)


@pytest.mark.parametrize("form", ["", "_v2", "WithFlags", "WithParams", "WithParams_ptsz"])
def test_built_by_hand_with_children(machine, mode, length, form):
    symbol = f"cuGraphInstantiate{form}"
    run = machine.client("graphs.instantiated", machine.images["cubin"], symbol, mode=mode)
    check_replays(run, mode, length, [[1, 2, 3, 4]] * 2)


@pytest.mark.parametrize(
    ("symbol", "after"),
    [
        ("cuGraphExecUpdate", [4, 5, 6]),
        ("cuGraphExecUpdate_v2", [4, 5, 6]),
        ("cuGraphExecKernelNodeSetParams", [4, 2, 3]),
        ("cuGraphExecKernelNodeSetParams_v2", [4, 2, 3]),
        ("cuGraphExecNodeSetParams", [4, 2, 3]),
        ("cuGraphExecChildGraphNodeSetParams", [1, 5, 3]),
        ("cuGraphNodeSetEnabled", [2, 3]),
    ],
)
def test_changed_after_instantiation(machine, mode, length, symbol, after):
    image = machine.images["cubin"]
    run = machine.client("graphs.changed", image, symbol, mode=mode, way="proc-address")
    check_replays(run, mode, length, [[1, 2, 3], after])


def test_a_refused_update_changes_nothing(machine, mode, length):
    run = machine.client("graphs.refused_update", machine.images["cubin"], mode=mode)
    assert run.stdout.startswith("910\n")
    check_replays(run, mode, length, [[1, 2]])


def test_graphs_that_come_and_go(machine, mode, length):
    run = machine.client("graphs.one_after_another", machine.images["cubin"], mode=mode)
    check_replays(run, mode, length, [[blocks] for blocks in range(1, 6)])


@pytest.mark.parametrize("stream", ["stream=new", "stream=per-thread"])
def test_captured_kernels_are_reported_at_replay_only(machine, mode, stream):
    capture = ["graph=begin", "launch", "launch=ex", "graph=end"]
    steps = [machine.load(), "function=add_to_total", stream, *capture]
    run = machine.profile(*steps, "graph=launch", "graph=launch", "launch", "show=total", mode=mode)
    assert run.stdout == "total 115\n"
    assert run.twins == [False, False, True]
    replays = run.column("SELECT graph_launch FROM launches WHERE skipped IS NULL ORDER BY launch")
    assert replays == [1, 1, 2, 2, None]


def test_the_window_of_launches_counts_nodes(machine, mode):
    arguments = [machine.images["cubin"], "cuGraphInstantiateWithFlags"]
    run = machine.client("graphs.instantiated", *arguments, mode=mode, options=["-s3", "-c2"])
    assert run.measured_grids == [4, 1]


def test_the_originals_run_if_the_driver_refuses_twins(machine, mode):
    arguments = [machine.images["cubin"], "cuGraphInstantiateWithFlags"]
    env = {"FAKE_CUDA_FAIL": "twin-launch"}
    run = machine.client("graphs.instantiated", *arguments, mode=mode, env=env)
    assert [node["twin"] for node in run.events("node")] == [False] * 8
    assert ["refused" in launch["skipped"] for launch in run.launches] == [True] * 8
