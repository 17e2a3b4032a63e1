"""The program's memory under `time`."""

import pytest

EVENTS = """SELECT bytes, memory, ordinal, c.name FROM allocations LEFT JOIN devices USING (device)
            LEFT JOIN calls c USING (process, call) ORDER BY time_ns"""


@pytest.mark.parametrize("way", ["dlsym", "proc-address"])
def test_every_kind_is_allocated_and_freed(machine, way):
    expected = [
        (1001, "device", 0, "cuMemAlloc", "cuMemFree"),
        (3 * 512, "device", 0, "cuMemAllocPitch", "cuMemFree"),
        (1002, "managed", 0, "cuMemAllocManaged", "cuMemFree"),
        (1003, "pinned", None, "cuMemAllocHost", "cuMemFreeHost"),
        (1004, "pinned", None, "cuMemHostAlloc", "cuMemFreeHost"),
        (1005, "device", 0, "cuMemAllocAsync", "cuMemFreeAsync"),
        (1006, "device", 0, "cuMemAllocAsync", "cuMemFreeAsync"),
        (1007, "device", 0, "cuMemAllocFromPoolAsync", "cuMemFree"),
        (1008, "device", 0, "cuMemAllocFromPoolAsync", "cuMemFree"),
        (1009, "device", 1, "cuMemCreate", "cuMemRelease"),
        (80, "array", 0, "cuArrayCreate", "cuArrayDestroy"),
        (96, "array", 0, "cuArray3DCreate", "cuArrayDestroy"),
    ]
    found = machine.client("memory.every_kind", way=way).query(EVENTS)
    assert found[::2] == [(size, kind, gpu, made) for size, kind, gpu, made, _ in expected]
    assert found[1::2] == [(-size, kind, gpu, freed) for size, kind, gpu, _, freed in expected]


def test_failed_calls_change_nothing(machine):
    assert machine.client("memory.mistakes").column(EVENTS) == [10]


def test_mapped_memory_lives_until_its_last_handle_and_mapping_are_gone(machine):
    found = [(size, call) for size, _, _, call in machine.client("memory.mapped").query(EVENTS)]
    assert found[2:] == [(-100, "cuMemUnmap"), (-200, "cuMemRelease")]


def test_a_context_takes_its_own_memory_with_it_but_not_a_pools(machine):
    assert machine.client("memory.with_their_context").column(EVENTS) == [1, 20, 300, -20]


def test_the_agents_own_memory_is_left_out(machine):
    run = machine.profile(machine.load(), "function=fill", "launch", mode="time")
    assert run.calls("cuMemAlloc_v2") > 1
    assert run.column(EVENTS) == [4096]
