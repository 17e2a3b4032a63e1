"""Kernels under `time`: by their twins' stamps, or else between events."""

import pytest
from harness import KERNEL_NS

METHODS = "SELECT timed_by FROM launches ORDER BY launch"


@pytest.mark.parametrize("form", ["", "extra", "ex", "cooperative"])
@pytest.mark.parametrize("stream", [[], ["stream=per-thread"]], ids="".join)
def test_launches_are_timed_by_stamps(machine, form, stream):
    steps = [machine.load(), "function=fill", *stream, f"launch={form}", "show"]
    run = machine.profile(*steps, mode="time")
    assert run.twins == [True]
    assert run.column(METHODS) == ["stamps"]
    assert run.launches[0]["duration_ns"] >= KERNEL_NS
    assert run.column("SELECT timer_step_ns FROM devices") == [32]


@pytest.mark.parametrize("ending", ["show", "exit=0", "context=reset", "unload"])
def test_no_launch_is_lost_from_any_batch(machine, ending):
    steps = [machine.load(), "function=fill", "threads=150", ending]
    run = machine.profile(*steps, mode="time")
    assert run.column(METHODS) == ["stamps"] * 600
    assert min(run.column("SELECT duration_ns FROM launches")) >= KERNEL_NS


def test_nothing_waits_between_launches(machine):
    run = machine.profile(machine.load(), "function=fill", "launches=300", mode="time")
    assert len(run.events("wait")) == len(run.alone.events("wait"))


def test_overlap_between_streams_is_kept(machine):
    steps = [machine.load(), "function=raise_flag", "function=wait_for_flag", "stream=new"]
    steps += ["launch", "stream=new", "function=raise_flag", "launch", "show"]
    run = machine.profile(*steps, mode="time")
    waiter, raiser = run.query("SELECT start_ns, duration_ns FROM launches ORDER BY launch")
    assert sum(waiter) > raiser[0]


@pytest.mark.parametrize("failing", ["twin-load", "twin-launch", "cuMemHostRegister_v2"])
def test_events_stand_in_for_a_twin(machine, failing):
    steps = [machine.load(), "function=fill", "launches=3", "show"]
    run = machine.profile(*steps, mode="time", env={"FAKE_CUDA_FAIL": failing})
    assert run.twins == [False] * 3
    assert run.column(METHODS) == ["events"] * 3
    assert min(run.column("SELECT duration_ns FROM launches")) >= KERNEL_NS
    assert all(run.column("SELECT fallback FROM launches"))


def test_an_old_jetson_is_timed_with_what_cuda_10_has(machine):
    env = {"FAKE_CUDA_LACKS": "cuStreamGetId cuCtxGetId cuFuncGetModule cuFuncGetName twin-load"}
    steps = [machine.load(), "function=fill", "stream=new", "launches=2", "show", "context=reset"]
    run = machine.profile(*steps, way="dlsym", mode="time", env=env)
    assert run.column(METHODS) == ["events"] * 2
    assert run.column("SELECT duration_ns > 0 FROM transfers") == [1] * 3


def test_a_kernel_that_faults_has_no_time(machine):
    steps = [machine.load(), "function=fill", "launch", "show"]
    run = machine.profile(*steps, mode="time", env={"FAKE_CUDA_FAIL": "kernel"}, code=3)
    assert [launch["duration_ns"] for launch in run.launches] == [None]
    assert "700" in run.launches[0]["skipped"]


def test_a_forked_child_repeats_nothing(machine):
    steps = [machine.load(), "function=fill", "launch", "fork", "launch", "show"]
    run = machine.profile(*steps, mode="time")
    assert run.column(METHODS) == ["stamps"] * 2
    assert run.column("SELECT count(duration_ns) FROM transfers") == [2]
    assert run.column("SELECT count(*) FROM processes") == [1]
