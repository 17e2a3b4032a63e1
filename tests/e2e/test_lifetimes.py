"""Counts stay with their launches as streams, threads, modules and contexts come and go."""

import pytest
from harness import THREADS, WARPS


def instruction_counts(run):
    return [(launch["kernel"], launch["metrics"].get("inst_executed")) for launch in run.launches]


def test_each_launch_has_its_own_counts(machine, length):
    grids = [1, 7, 2, 300]
    steps = [step for grid in grids for step in ("stream=new", f"grid={grid}", "launch")]
    run = machine.profile(machine.load(), "function=fill", *steps)
    assert instruction_counts(run) == [("fill", 2 * grid * length["fill"]) for grid in grids]
    assert len(run.events("twin")) == 1


def test_counts_have_64_bits(machine, length):
    blocks = 2**31 - 1
    run = machine.profile(machine.load(), "function=fill", f"grid={blocks}", "block=1024", "launch")
    metrics = run.launches[0]["metrics"]
    assert metrics["inst_executed"] == blocks * 32 * length["fill"]
    assert metrics["flop_count_sp_fma"] == blocks * 1024


def test_a_partial_warp(machine, length):
    run = machine.profile(machine.load(), "function=fill", "grid=5", "block=40", "launch")
    metrics = run.launches[0]["metrics"]
    assert metrics["inst_executed"] == 10 * length["fill"]
    assert metrics["flop_count_sp_fma"] == 200
    assert metrics["warp_execution_efficiency"] == pytest.approx(100 * 40 / 64)


def test_many_launches_behind_a_stalled_kernel(machine, length):
    stall = ["function=add_to_total", "function=raise_flag", "function=wait_for_flag"]
    stall += ["stream=new", "launch", "function=add_to_total"]
    release = ["stream=new", "function=raise_flag", "launch", "show=total"]
    run = machine.profile(machine.load(), *stall, "launches=2000", *release)
    expected = ("add_to_total", WARPS * length["add_to_total"])
    assert instruction_counts(run)[1:-1] == [expected] * 2000


def test_threads_launch_at_once(machine):
    steps = [machine.load(), "function=fill", "stream=per-thread", "threads=100"]
    run = machine.run(machine.program(*steps), options=[])
    assert run.code == 0
    assert [launch["metrics"]["flop_count_sp"] for launch in run.counted] == [2 * THREADS] * 400


@pytest.mark.parametrize(
    ("how", "look_up"), [("module-data", "function"), ("library-data", "kernel")]
)
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([], ["unload"]),
        ([], ["context=reset"]),
        ([], ["context=release"]),
        (["context=create"], ["context=destroy"]),
    ],
    ids="".join,
)
def test_handles_are_reused_after_their_owner_ends(machine, length, how, look_up, before, after):
    names = ["add_to_total", "fill", "add_to_total"]
    steps = []
    for name in names:
        steps += [*before, machine.load(how=how), f"{look_up}={name}", "launch", "show=total"]
        steps += ["launch", *after]
    run = machine.profile(*steps)
    assert run.stdout == "total 103\ntotal 100\ntotal 103\n"
    assert instruction_counts(run)[1::2] == [(name, WARPS * length[name]) for name in names]


def test_twins_are_unloaded_with_their_originals(machine):
    # The fake has room for 64 modules.
    run = machine.profile(*[machine.load(), "function=fill", "launch", "unload"] * 80)
    assert len(run.counted) == 80


def test_a_kernel_handle_serves_two_contexts(machine):
    once = ["launch", "show=total"]
    steps = [machine.load(how="library-data"), "kernel=add_to_total", *once]
    run = machine.profile(*steps, "context=create", *once, "context=destroy", *once)
    assert run.stdout == "total 103\ntotal 103\ntotal 106\n"
    assert len(run.counted) == 3


def test_a_forked_child_adds_nothing(machine, length):
    run = machine.profile(machine.load(), "function=fill", "launch", "fork", "launch")
    assert instruction_counts(run) == [("fill", WARPS * length["fill"])] * 2


def test_child_processes_share_one_recording(machine):
    program = machine.program(machine.load(), "function=fill", "launch")
    run = machine.run(["sh", "-c", '"$@" && "$@" grid=1 launch', "sh", *program], options=[])
    assert [launch["metrics"]["flop_count_sp_fma"] for launch in run.counted] == [384, 384, 64]


def test_a_killed_program_leaves_no_made_up_counts(machine):
    steps = [machine.load(), "function=wait_for_flag", "launch", "function=fill", "launch"]
    run = machine.run(machine.program(*steps, "exit=kill"), options=[])
    assert run.code in (-9, 128 + 9)
    assert run.counted == []


def test_a_kernel_that_faults_has_no_counts(machine):
    steps = [machine.load(), "function=fill", "launches=2", "show"]
    run = machine.profile(*steps, env={"FAKE_CUDA_FAIL": "kernel"}, code=3)
    assert run.stdout == "cuMemcpyDtoH_v2 failed with 700\n"
    assert ["FAKE_ERROR_700" in launch["skipped"] for launch in run.launches] == [True, True]
