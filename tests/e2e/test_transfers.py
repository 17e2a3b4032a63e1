"""Copies and memsets under `time`."""

import json
import re
from collections import Counter

import pytest
from harness import TRANSFER_NS, hooked_symbols


@pytest.mark.parametrize(
    ("way", "streams"),
    [("dlsym", "legacy"), ("dlsym", "per-thread"), ("proc-address", "new")],
)
def test_every_form_is_described_and_timed(machine, way, streams):
    run = machine.client("transfers.every_form", streams, way=way)
    found = run.query(
        "SELECT name, bytes, source, target FROM transfers JOIN calls USING (process, call)"
        " ORDER BY call"
    )
    made = json.loads(run.stdout)["made"]
    assert found == [(symbol.split("_")[0], *rest) for symbol, *rest in made]
    assert min(run.column("SELECT duration_ns FROM transfers")) >= TRANSFER_NS
    lags = run.column("SELECT t.start_ns - c.start_ns FROM transfers t JOIN calls c USING (call)")
    assert min(lags) >= 0
    got = {event["call"]: event["stream"] for event in run.events("transfer")}
    reported = run.column("SELECT stream FROM transfers ORDER BY call")
    assert reported == [got[symbol] for symbol, *_ in made]
    per_thread = streams == "per-thread"
    wanted = {s for s in hooked_symbols() if re.match("cuMem(cpy|set)", s)}
    assert set(got) == {symbol for symbol in wanted if ("_pt" in symbol) == per_thread}
    peers = "SELECT DISTINCT source_ordinal, target_ordinal FROM transfers JOIN calls"
    assert run.query(f"{peers} USING (process, call) WHERE name LIKE '%Peer%'") == [(0, 1)]


def test_counting_leaves_transfers_alone(machine):
    run = machine.client("transfers.every_form", "new", mode="count")
    assert not run.calls("cuEventCreate") + run.calls("cuPointerGetAttributes")
    for view in ("transfers", "calls", "allocations"):
        assert run.query(f"SELECT * FROM {view}") == []


def test_failed_and_empty_copies_are_only_calls(machine):
    run = machine.client("transfers.mistakes")
    assert run.column("SELECT bytes FROM transfers") == [24]
    assert run.column("SELECT result FROM calls WHERE name = 'cuMemcpyHtoD'") == [1, 0, 0]


def test_a_capture_is_neither_recorded_nor_broken(machine):
    run = machine.client("transfers.captured")
    assert run.query("SELECT bytes, duration_ns > 0 FROM transfers") == [(200, 1)]


def test_nothing_waits_for_a_stream_that_is_held_up_and_its_work_is_timed_at_exit(machine):
    run = machine.client("transfers.held_up", machine.images["cubin"])
    assert len(run.events("wait")) == len(run.alone.events("wait"))
    timed = run.column("SELECT bytes FROM transfers WHERE duration_ns > 0 ORDER BY bytes")
    assert timed == [*range(1, 201), 1000, 4096]


def test_threads_devices_and_contexts_that_come_and_go(machine):
    run = machine.client("transfers.threads_and_devices")
    found = run.query(
        "SELECT ordinal, bytes FROM transfers JOIN devices USING (device) WHERE duration_ns > 0"
    )
    assert Counter(found) == {(0, 100): 200, (1, 101): 200}
    assert run.column("SELECT count(DISTINCT stream) FROM transfers") == [4]


def test_events_are_used_again(machine):
    run = machine.client("transfers.many")
    assert run.column("SELECT count(duration_ns) FROM transfers") == [1000]
    assert run.calls("cuEventCreate") < 1000
    assert run.calls("cuModuleLoadData") == 0


def test_drift_is_corrected(machine):
    # Uncorrected, the last memset would start a second after the wait that followed it.
    run = machine.client("transfers.far_apart", env={"FAKE_CUDA_DRIFT": "50"})
    late = run.column(
        "SELECT t.start_ns - (SELECT min(start_ns + duration_ns) FROM calls c"
        " WHERE name = 'cuCtxSynchronize' AND c.call > t.call) FROM transfers t"
    )
    assert len(late) == 3
    assert max(late) < 400e6


@pytest.mark.parametrize("failing", ["cuEventCreate", "cuEventRecord", "cuEventElapsedTime"])
def test_without_events_a_transfer_has_no_time(machine, failing):
    run = machine.client("transfers.mistakes", env={"FAKE_CUDA_FAIL": failing})
    assert run.query("SELECT bytes, duration_ns FROM transfers") == [(24, None)]
