"""The agent's threads at work beside the program's. tests/tsan/run watches these for races."""

import pytest

MODEL = ["--metrics", "l2_write_transactions,inst_executed"]
SMALL_RING = ["--buffer-size", "1M"]


@pytest.mark.parametrize(
    ("mode", "options", "env"),
    [
        ("count", [], {}),
        ("count", MODEL, {"FAKE_CUDA_RECORDS": "20"}),
        ("time", [], {}),
        ("time", [], {"WARPMETER_PROBES": "none"}),
        ("trace", SMALL_RING, {"FAKE_CUDA_RECORDS": "20"}),
    ],
    ids=["count", "model", "stamps", "events", "trace"],
)
def test_threads_share_streams_as_contexts_come_and_go(machine, mode, options, env):
    begin = [machine.load(), "function=fill", "launch"]
    first = [*begin, "stream=per-thread", "threads=10", "stream=new", "threads=10", "show"]
    second = ["stream=per-thread", "context=reset", *begin, "threads=5", "show"]
    run = machine.run(machine.program(*first, *second), options, env, mode=mode)
    assert run.code == 0, run.stderr
    assert (run.reasons, run.partial) == ([None] * 102, None)
