"""The real agent under `analyze`: in two runs, and counting and timing in turns."""

import json

from harness import KERNEL_NS, THREADS, WARPMETER, WARPS, output_of

STATUSES = "SELECT status FROM launches ORDER BY launch"


def kernels_of(run):
    return json.loads(output_of(WARPMETER, "report", run.recording, "--format", "json"))["kernels"]


def test_two_runs_are_joined(machine, length):
    command = machine.program(machine.load(), "function=fill", "launches=3", "show")
    run = machine.run(command, [], mode="analyze")
    assert (run.code, run.stdout) == (0, machine.run(command).stdout), run.stderr
    assert run.twins == [True] * 6
    assert run.column(STATUSES) == ["joined"] * 3
    assert run.query("SELECT clock_khz, memory_bus_bits FROM devices") == [(1500000, 256)]
    for launch in run.launches:
        metrics, seconds = launch["metrics"], launch["duration_ns"] / 1e9
        assert launch["duration_ns"] >= KERNEL_NS
        assert metrics["inst_executed"] == WARPS * length["fill"]
        assert round(metrics["gst_requested_throughput"] * seconds) == metrics["gst_bytes"]
        assert round(metrics["achieved_occupancy"], 2) == 0.25


def test_threads_are_joined(machine):
    command = machine.program(machine.load(), "function=fill", "threads=5")
    run = machine.run(command, ["-m", "flop_sp_rate"], mode="analyze")
    assert run.column(STATUSES) == ["joined"] * 20


def test_once_counts_a_few_launches_and_times_the_rest(machine, length):
    steps = [machine.load(), "function=fill", "launches=20", "show", "unload"]
    run = machine.profile(*steps, options=["--once"], mode="analyze")
    assert run.twins == [True] * 20
    statuses = run.column(STATUSES)
    assert [at for at, status in enumerate(statuses) if status != "timed"] == [0, 3, 13]
    (kernel,) = kernels_of(run)
    assert (kernel["launches"], kernel["timed_launches"], kernel["joined_by_shape"]) == (3, 17, 17)
    assert kernel["metrics"]["inst_executed"] == 3 * WARPS * length["fill"]
    assert kernel["metrics"]["threads_launched"] == 3 * THREADS
    assert kernel["min_ns"] >= KERNEL_NS


def test_once_keeps_streams_side_by_side(machine):
    steps = [machine.load(), "function=raise_flag", "function=wait_for_flag", "stream=new"]
    steps += ["launch", "stream=new", "function=raise_flag", "launch", "show"]
    run = machine.profile(*steps, options=["--once"], mode="analyze")
    assert run.twins == [True, True]
    assert run.launches[1]["duration_ns"] >= KERNEL_NS


def test_once_times_the_kernels_of_a_graph(machine):
    arguments = [machine.images["cubin"], "cuGraphInstantiateWithFlags"]
    run = machine.client("graphs.instantiated", *arguments, options=["--once"], mode="analyze")
    assert run.column(STATUSES) == ["timed"] * 8
    assert "only times the kernels of a CUDA graph" in " ".join(run.stderr.split())
