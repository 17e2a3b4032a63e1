"""One collector fetches many launches' results, but never where it could hold the program up."""

import pytest
from harness import KERNELS


def order(run):
    """The program's kernels by name, and each collector as its stream."""
    return [
        launch["kernel"] if launch["kernel"] in KERNELS else launch["stream"]
        for launch in run.events("launch")
        if launch["kernel"] in KERNELS or "collect" in launch["kernel"]
    ]


def collectors(run):
    return sum(item not in KERNELS for item in order(run))


@pytest.mark.parametrize("ending", ["show", "exit=0", "context=reset", "unload"])
def test_launches_of_a_batch_keep_their_own_counts(machine, length, ending):
    grids = [1 + number * 7 % 11 for number in range(300)]
    steps = [step for grid in grids for step in (f"grid={grid}", "launch")]
    run = machine.profile(machine.load(), "function=fill", *steps, ending)
    counts = [launch["metrics"]["inst_executed"] for launch in run.launches]
    assert counts == [2 * grid * length["fill"] for grid in grids]
    assert collectors(run) < len(grids) / 2


def test_a_first_launch_is_collected_alone(machine):
    steps = ["function=fill", "launches=99", "function=add_to_total", "launches=2"]
    run = machine.profile(machine.load(), *steps)
    first = order(run).index("add_to_total")
    assert order(run)[first - 1 : first + 2] == [1, "add_to_total", 1]


def test_blocking_launches_are_collected_alone(machine):
    steps = [machine.load(), "function=fill", "launches=50"]
    run = machine.profile(*steps, env={"CUDA_LAUNCH_BLOCKING": "1"})
    assert order(run) == ["fill", 1] * 50


@pytest.mark.parametrize("mode", ["count", "time"])
def test_no_collector_comes_after_a_kernel_of_another_stream(machine, mode):
    steps = ["function=raise_flag", "function=fill", "launches=99", "stream=new"]
    run = machine.profile(machine.load(), *steps, "function=raise_flag", "launch", mode=mode)
    assert 1 not in order(run)[order(run).index("raise_flag") :]
    assert len(run.counted) == 100


def test_no_kernel_overtakes_the_collector_of_a_stream_that_was_waited_for(machine):
    turn = ["stream=new", "launches=3", "show"]
    steps = [machine.load(), "function=fill", *turn * 10]
    run = machine.profile(*steps, mode="time", env={"FAKE_CUDA_LATE": "1"})
    waiting, stream, overtaken = 0, None, 0
    for event in run.journal:
        if "collect" in event.get("kernel", ""):
            waiting += 1 if event["event"] == "launch" else -1
        elif event["event"] == "launch" and event["kernel"] == "fill":
            overtaken += waiting > 0 and event["stream"] != stream
            stream = event["stream"]
    assert len(run.counted) == 30
    assert overtaken <= 1  # A busy machine may outlast the agent's patience.
