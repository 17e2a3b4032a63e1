"""Traces, as Perfetto reads them. It forgives a bad one, so counts and depths are checked."""

import json

from cli_harness import ONE_LAUNCH, TIMELINE
from trace_processor import query

SLICES = "slice s JOIN thread_track k ON k.id = s.track_id JOIN thread t USING (utid)"
COMPLAINTS = "SELECT name FROM stats WHERE value AND (severity != 'info' OR name GLOB 'flow_*')"


def export(shell, *files):
    trace = shell.run("report", "--format", "perfetto", *(files or ["run.wm"])).stdout
    assert json.loads(trace)["traceEvents"]
    return trace


def test_every_slice_is_on_its_track_at_its_depth(shell):
    shell.time(TIMELINE)
    first = shell.report()["ranges"][0]["start_ns"] - 500
    sql = f"SELECT t.name, s.name, ts - {first}, dur, depth FROM {SLICES} ORDER BY ts"
    assert query(export(shell), sql) == [
        ("Thread 1 NVTX", "step", 500, 4500, 0),
        ("Thread 1 calls", "cuMemcpyHtoD", 1000, 900, 0),
        ("NVTX train", "epoch", 2000, 9000, 0),
        ("Thread 1 NVTX", "inner", 2500, 1500, 1),
        ("Thread 1 calls", "cuGraphLaunch", 3000, 500, 0),
        ("Thread 2 calls", "cuLaunchKernel", 3200, 100, 0),
        ("Thread 1 NVTX", "here", 5500, 0, 0),
        ("Thread 1 calls", "cuMemsetD8", 6000, 300, 0),
        ("Thread 2 calls", "cuLaunchKernel", 7000, 300, 0),
        ("GPU 0 stream 7", "HtoD", 10000, 10000, 0),
        ("GPU 0 stream 7", "saxpy", 30000, 20000, 0),
        ("GPU 0 stream 7 (lane 2)", "saxpy", 40000, 30000, 0),
        ("GPU 0 stream 9", "old", 45000, 5000, 0),
        ("GPU 0 stream 7", "memset", 100000, 10000, 0),
    ]


def test_flows_and_memory(shell):
    shell.time(TIMELINE)
    trace = export(shell)
    flows = """SELECT a.name, b.name FROM flow JOIN slice a ON a.id = slice_out
        JOIN slice b ON b.id = slice_in ORDER BY b.ts"""
    assert query(trace, flows) == [
        ("cuMemcpyHtoD", "HtoD"),
        ("cuGraphLaunch", "saxpy"),
        ("cuGraphLaunch", "saxpy"),
        ("cuLaunchKernel", "old"),
        ("cuMemsetD8", "memset"),
    ]
    counters = "SELECT name, value FROM counter JOIN counter_track k ON k.id = track_id ORDER BY ts"
    device, pinned = "GPU 0 device memory bytes", "pinned memory bytes"
    expected = [(device, 4000), (pinned, 500), (device, 5000), (device, 1000), (device, 3000)]
    assert query(trace, counters) == expected
    assert query(trace, COMPLAINTS) == []


def test_touching_and_overlapping_work_keeps_every_nanosecond(shell):
    shell.time("""
        import random
        chance = random.Random(1)
        with Agent() as a:
            kernel, at = a.kernel('k', code=None), 3600 * 10**9
            for _ in range(1000):
                duration = chance.randrange(1, 5000)
                a.timed(kernel, at, duration, stream=1)
                a.timed(kernel, at, chance.randrange(1, 20000), stream=2, graph=1)
                a.range('outer', at, duration)
                a.range('inner', at, duration, depth=1)
                at += duration
    """)
    trace = export(shell)
    launches = sorted((k["start_ns"], k["duration_ns"], 0) for k in shell.report()["launches"])
    assert (
        query(trace, "SELECT ts, dur, depth FROM slice WHERE name = 'k' ORDER BY 1, 2") == launches
    )
    tracks = f"SELECT t.name, s.name, depth, count(*) FROM {SLICES} WHERE t.name NOT GLOB '* 2*'"
    assert query(trace, tracks + " GROUP BY 1, 2, 3") == [
        ("GPU 0 stream 1", "k", 0, 1000),
        ("Thread 1 NVTX", "inner", 1, 1000),
        ("Thread 1 NVTX", "outer", 0, 1000),
    ]


def test_recordings_of_several_hosts_line_up_by_the_wall_clock(shell):
    for rank in range(2):
        file = f"{rank}.wm"
        shell.time(f"with Agent(rank=({rank}, 2)) as a: a.timed(a.kernel('k'), 0, 50)", output=file)
        shell.query(f"UPDATE wm_run SET host = 'n{rank}', start_unix_ns = 9000 - {rank}000", file)
        shell.query("UPDATE wm_launch SET start_ns = 200", file)
        shell.query("UPDATE wm_process SET pid = 5", file)
    sql = f"SELECT p.name, ts FROM {SLICES} JOIN process p USING (upid) ORDER BY ts"
    assert query(export(shell, "0.wm", "1.wm"), sql) == [
        ("rank 1: app (pid 5 on n1)", 200),
        ("rank 0: app (pid 5 on n0)", 1200),
    ]


def test_counts_have_no_trace(shell):
    shell.count(ONE_LAUNCH)
    assert "needs times" in shell.run("report", "run.wm", "--format=perfetto", code=2).stderr
    assert "needs times" in shell.run("count", "--format=perfetto", "true", code=125).stderr
