"""Records on their way from a twin to the recording. tests/fake_driver/ring.c writes them."""

import csv
import sys
from collections import defaultdict

import pytest
from harness import CLIENTS, WARPMETER, WARPS, output_of

MODEL = ["--metrics", "l2_write_transactions,footprint_bytes,inst_executed"]
SECTORS_IN_A_SAMPLE = 8
SMALL_RING = ["--buffer-size", "1M"]
MANY = 6000  # records of each warp: two warps go round a small ring several times
OUTSIDE = 1 << 30


def records(count, **more):
    return {"FAKE_CUDA_RECORDS": str(count), **more}


def client(machine, scenario, *arguments, mode="trace", options=(), env=None):
    image = machine.images["cubin"]
    return machine.client(
        f"ring.{scenario}", image, *arguments, mode=mode, options=options, env=env, compare=False
    )


def written(run):
    return run.column("SELECT l2_write_transactions FROM launch_metrics ORDER BY launch")


def statuses(run):
    return run.column("SELECT status FROM launches ORDER BY launch")


def by_warp(run):
    """For each launch, block and warp: its accesses in order, as (number, mask, addresses)."""
    text = output_of(WARPMETER, "report", run.recording, "--accesses", "--format", "csv")
    warps = defaultdict(list)
    for row in csv.DictReader(text.splitlines()):
        addresses = [int(address, 16) for address in row["addresses"].split()]
        key = tuple(int(row[column]) for column in ("launch", "block", "warp"))
        warps[key].append((int(row["latency"]), int(row["mask"], 16), addresses))
    return warps


def expected(run, count, keeps=lambda offset: True):
    out = int(run.stdout.split()[0])
    shapes = [
        {lane: 4 * lane for lane in range(32)},
        {lane: 256 - 8 * lane for lane in (4, 5, 6, 7, 20, 21, 22, 23)},
        {lane: lane * lane % 61 * 4 + lane % 2 * OUTSIDE for lane in (0, 1, 16, 31)},
    ]
    kept = [{lane: at for lane, at in shape.items() if keeps(at)} for shape in shapes]
    turns = [(sum(1 << n for n in shape), [out + at for at in shape.values()]) for shape in kept]
    return [(i + 1, *turns[i % 3]) for i in range(count) if turns[i % 3][0]]


def test_each_launch_has_a_model_of_its_own(machine):
    steps = [machine.load(), "function=fill", "launch", "stream=new", "launch", "launch=extra"]
    run = machine.run(machine.program(*steps), MODEL, records(3))
    assert written(run) == [3 * WARPS * SECTORS_IN_A_SAMPLE] * 3
    assert run.column("SELECT footprint_bytes / 32 FROM launch_metrics") == written(run)


def test_many_launches_are_simulated_side_by_side(machine):
    steps = [machine.load(), "function=fill", "launches=100"]
    run = machine.run(machine.program(*steps), MODEL, records(40))
    assert written(run) == [40 * WARPS * SECTORS_IN_A_SAMPLE] * 100


def test_a_launch_with_too_many_samples_to_keep_loses_none(machine):
    run = machine.run(
        machine.program(machine.load(), "function=fill", "launch"), MODEL, records(9000)
    )
    assert written(run) == [9000 * WARPS * SECTORS_IN_A_SAMPLE]


def test_a_kernel_that_touches_no_memory_has_a_model_of_zeros(machine):
    run = machine.run(
        machine.program(machine.load(), "function=_ZN5quiet7nothingEv", "launch"), MODEL
    )
    assert written(run) == [0]


def test_a_new_context_gets_a_new_ring(machine):
    once = [machine.load(), "function=fill", "launch"]
    run = machine.run(machine.program(*once, "context=reset", *once), MODEL)
    assert written(run) == [WARPS * SECTORS_IN_A_SAMPLE] * 2


def test_only_the_chosen_replays_of_a_graph_are_modelled(machine):
    run = client(machine, "replayed", mode="count", options=[*MODEL, "-s", "1", "-c", "4"])
    assert written(run) == [2 * blocks * SECTORS_IN_A_SAMPLE for blocks in (2, 1, 2, 1)]


def test_without_a_ring_the_rest_is_still_counted(machine):
    steps = [machine.load(), "function=fill", "launch"]
    run = machine.run(machine.program(*steps), MODEL, {"FAKE_CUDA_FAIL": "cuStreamCreate"})
    assert written(run) == [None]
    assert run.launches[0]["metrics"]["inst_executed"] > 0
    assert "no memory for the buffer" in run.column("SELECT text FROM notices")[0]


def test_a_refused_twin_leaves_no_ticket_behind(machine):
    steps = [machine.load(), "function=fill", "launch"]
    run = machine.run(machine.program(*steps), MODEL, {"FAKE_CUDA_FAIL": "twin-launch"})
    assert (run.code, statuses(run)) == (0, ["skipped"])
    assert run.calls("cuMemsetD32Async") == 2


def test_blocks_warps_and_lanes_are_numbered(machine):
    run = client(machine, "shaped", env=records(4))
    assert by_warp(run) == {(0, b, w): expected(run, 4) for b in range(12) for w in range(3)}
    ((requests, start, duration),) = run.query(
        "SELECT requests, traced_start_ns, traced_duration_ns FROM traces"
    )
    called = run.column("SELECT host_time_ns FROM launches")[0]
    assert requests == 4 * 36
    refused = machine.run([WARPMETER, "nvprof", "-i", run.recording])
    assert (refused.code, "holds a trace" in refused.stderr) == (20, True)
    assert called < start < start + duration < called + 60e9


@pytest.mark.parametrize("more", [{}, {"FAKE_CUDA_BLOCKING": "1"}], ids=["async", "blocking"])
def test_two_streams_lose_nothing_in_a_small_ring(machine, more):
    run = client(machine, "in_streams", "2", options=SMALL_RING, env=records(MANY, **more))
    whole = expected(run, MANY)
    assert by_warp(run) == {(launch, 0, warp): whole for launch in (0, 1) for warp in (0, 1)}


def test_more_launches_at_once_than_there_are_batches(machine):
    run = client(machine, "in_streams", "40", options=SMALL_RING, env=records(1100))
    assert run.query("SELECT DISTINCT accesses, requests FROM traces") == [(2200, 2200)]
    assert statuses(run) == ["traced"] * 40


def test_the_size_limit_keeps_what_came_first_and_lets_the_program_finish(machine):
    options = [*SMALL_RING, "--max-size", "3K"]
    run = client(machine, "in_turn", "2", options=options, env=records(MANY))
    assert statuses(run) == ["traced", "skipped"]
    assert "size limit" in run.launches[1]["skipped"]
    assert run.twins == [True, False]
    ((size, requests, cut),) = run.query("SELECT packed_bytes, requests, cut_short FROM traces")
    assert (0 < size <= 3000, requests, bool(cut)) == (True, 2 * MANY, True)
    warps = by_warp(run)
    assert len(warps) == 2
    assert all(kept == expected(run, len(kept)) for kept in warps.values())


def test_only_the_chosen_replays_of_a_graph_are_traced(machine):
    run = client(machine, "replayed", options=["-s", "1", "-c", "4"], env=records(3))
    assert statuses(run) == ["filtered", *["traced"] * 4, "filtered"]
    blocks = {1: 2, 2: 1, 3: 2, 4: 1}
    keys = [(n, block, warp) for n in blocks for block in range(blocks[n]) for warp in (0, 1)]
    assert by_warp(run) == dict.fromkeys(keys, expected(run, 3))


def test_only_lanes_in_the_chosen_allocations_are_kept(machine):
    run = client(machine, "in_two_allocations", options=["--allocation", "0,1"], env=records(3))
    assert by_warp(run)[0, 0, 0] == expected(run, 3, lambda offset: offset < OUTSIDE)
    run = client(machine, "in_two_allocations", options=["--allocation", "2"], env=records(3))
    mapped = expected(run, 3, lambda offset: offset >= OUTSIDE)
    assert by_warp(run) == {(1, 0, warp): mapped for warp in (0, 1)}


def test_a_kernel_that_faults_keeps_its_accesses(machine):
    run = client(machine, "shaped", env=records(3, FAKE_CUDA_FAIL="kernel"))
    assert list(by_warp(run).values()) == [expected(run, 3)] * 36


def test_kernels_finish_when_the_command_is_gone(machine):
    command = [sys.executable, "-BS", CLIENTS / "ring.py", "dlsym", "orphaned"]
    environment = records(MANY, TMPDIR=str(machine.folder))
    run = machine.run([*command, machine.images["cubin"]], SMALL_RING, environment, mode="trace")
    assert run.stdout.endswith("finished\n")
