"""The agent keeps to what cuda.h says of rarer calls, of captures and of graphs."""

import sys

import pytest
from harness import CLIENTS, NOTHING

IMPATIENT = {"WARPMETER_LOAD_WAIT_SECONDS": "1"}

pytestmark = pytest.mark.parametrize("mode", ["count", "time"])


def client(machine, mode, scenario, **more):
    return machine.client(f"hard.{scenario}", machine.images["cubin"], mode=mode, **more)


@pytest.mark.parametrize("way", ["dlsym", "proc-address"])
def test_deprecated_launches_are_listed(machine, mode, way):
    launches = client(machine, mode, "deprecated_launches", way=way).launches
    assert [(one["kernel"], "deprecated" in one["skipped"]) for one in launches] == [
        (NOTHING, True)
    ] * 4
    assert [one["grid"] for one in launches] == [None, None, None, [4, 1, 1]]


def test_a_context_may_end_by_being_detached(machine, mode):
    assert len(client(machine, mode, "detached_context").counted) == 20


def test_the_primary_context_may_end_with_a_green_one(machine, mode):
    assert len(client(machine, mode, "only_green_contexts").counted) == 40


def test_constants_may_change_while_a_graph_waits_for_the_host(machine, mode):
    run = client(machine, mode, "constant_behind_host_node")
    assert [node["twin"] for node in run.events("node")] == [False]
    assert "__constant__" in run.launches[0]["skipped"]


def test_a_kernel_of_a_graph_may_write_to_constants(machine, mode):
    run = client(machine, mode, "constant_behind_kernel")
    assert run.stdout == "9\n"
    assert [node["twin"] for node in run.events("node")] == [True, False]


def test_a_graphs_twins_get_their_constants_after_warpmeter_has_died(machine, mode):
    arguments = ["dlsym", "graph_outlives_warpmeter", machine.images["cubin"]]
    run = machine.run([sys.executable, "-BS", CLIENTS / "hard.py", *arguments], [], mode=mode)
    assert [node["twin"] for node in run.events("node")] == [True] * 3
    assert run.stdout == "327\n"


def test_no_twin_is_loaded_behind_an_unmeasured_kernel_that_may_wait_for_it(machine, mode):
    waiter = ["function=wait_for_flag", "stream=new", "launch"]
    release = ["stream=new", "function=raise_flag", "launch", "show", "launch"]
    steps = [machine.load(), *waiter, *release]
    run = machine.profile(*steps, options=["-kraise_flag"], mode=mode, env=IMPATIENT)
    assert run.twins == [False, False, True]


def test_no_twin_is_loaded_behind_a_kernel_that_waits_for_the_host(machine, mode):
    run = client(machine, mode, "launch_behind_waiter", env=IMPATIENT)
    assert run.twins == [True, False, False, True]
    assert "earlier work in its stream" in str(run.launches[1])
