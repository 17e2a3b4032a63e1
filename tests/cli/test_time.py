"""warpmeter time: its options, what it records, and its reports."""

import csv
import json
import random
import re
import signal
import time

import pytest
from cli_harness import ONE_LAUNCH, SAXPY, TIMELINE

PRINT_RUN = """
    import json
    print(json.dumps({**read_settings(), "nvtx": os.environ.get("NVTX_INJECTION64_PATH")}))
"""
ONE_TIMED = "with Agent() as a: a.timed(a.kernel('k'), 0, 5)"


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def words(text):
    return " ".join(text.split())


def sheet(shell, *options):
    text = shell.run("report", "run.wm", "--format=csv", *options).stdout
    return list(csv.DictReader(text.splitlines()))


def test_options_reach_the_agent(shell):
    options = ["--profile-from-start", "off", "--nvtx-include", "a/", "--nvtx-include=b", "-kx"]
    for mode in ("time", "count"):
        seen = json.loads(shell.run(mode, *options, *shell.program(PRINT_RUN)).stdout)
        assert pick([seen], "mode", "waits", "ranges", "kernels") == [
            (mode, True, ["a/", "b"], ["x"])
        ]
        assert seen["nvtx"].endswith("/libwarpmeter-agent.so")
    plan = words(shell.run("time", "--dry-run", *options, "--timeout=2.5", "app").stdout)
    assert "NVTX range: a/ NVTX range: b Starting at: cudaProfilerStart Timeout (s): 2.5" in plan


def test_nvtx_is_taken_only_when_needed_and_free(shell):
    assert json.loads(shell.count(PRINT_RUN, output=None).stdout)["nvtx"] is None
    assert json.loads(shell.time(PRINT_RUN, output=None).stdout)["nvtx"]
    run = shell.time(PRINT_RUN, env={"NVTX_INJECTION64_PATH": "/opt/other.so"})
    assert json.loads(run.stdout)["nvtx"] == "/opt/other.so"
    assert "names another tool (/opt/other.so)" in run.stderr


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--timeout=0", "number of seconds"),
        ("--timeout=nan", "number of seconds"),
        ("--timeout=5s", "number of seconds"),
        ("--profile-from-start=no", "takes on|off"),
        ("--by=opcode", "takes kernel|launch|call"),
        ("-c0", "would time nothing"),
    ],
)
def test_bad_options(shell, option, message):
    assert message in shell.run("time", option, "true", code=125).stderr


@pytest.mark.parametrize("end", [signal.SIGTERM, signal.SIGKILL])
def test_a_timeout_stops_the_program(shell, end):
    # Inherited, so that it holds however slowly the program starts.
    handling = signal.SIG_IGN if end == signal.SIGKILL else signal.SIG_DFL
    run = shell.time(
        "signal.pause()",
        "--timeout=0.1",
        code=-end,
        preexec_fn=lambda: signal.signal(signal.SIGTERM, handling),
    )
    assert "stopped at its timeout of 0.1 s" in run.stderr
    assert "timeout of 0.1 s" in shell.run("report", "run.wm", "--width=0").stdout
    assert shell.report()["recordings"][0]["exit_signal"] == end


def test_the_summary(shell):
    summary = words(shell.time(TIMELINE, "--timeout=1000").stderr)
    for expected in [
        "Timed 3 launches, of 2 kernels.",
        "by stamps inside the kernels (the timer steps by 32 ns), and for 1 launch, copies and "
        "memsets by events, which overstate",
        "float*) 66.7% 50.00 us 2 25.00 us 20.00 us 30.00 us stamps old 6.7%",
        "HtoD (pageable) 13.3% 10.00 us 1 10.00 us 10.00 us 10.00 us 50.00 kB 5.000 GB/s",
        "cuMemcpyHtoD (cudaMemcpy) 42.9% 900 ns 1",
        "cuLaunchKernel 19.0% 400 ns 2 200 ns 100 ns 300 ns",
        "step 4.500 us 1 4.500 us 4.500 us 4.500 us 60.00 us",
        "GPU 0 was busy 60.0% and idle 40.0% of the 100.0 us",
        "Launch calls and idle time include adding the stamps",
        "5.000 kB on GPU 0, 500 B pinned",
        "in place of stamps: 1 launch: it cannot be rewritten old",
    ]:
        assert expected in summary
    assert "timeout of" not in summary
    narrow = shell.run("report", "run.wm", "--width=80", "--top=1").stdout
    assert max(len(line) for line in narrow.splitlines()[2:]) <= 80
    assert "and 3 more; --top 0 shows all" in narrow


def test_json(shell):
    before = time.time_ns()
    shell.time(TIMELINE)
    report = shell.report()
    zero = report["allocations"][0]["time_ns"] - 100
    assert before < report["recordings"][0]["start_unix_ns"] + zero < time.time_ns()
    keys = ("kernel", "duration_ns", "timed_by", "stream", "graph_launch", "call", "skipped")
    assert pick(report["launches"], *keys) == [
        (SAXPY, 30000, "stamps", 7, 1, 2, None),
        (SAXPY, 20000, "stamps", 7, 1, 2, None),
        ("old", 5000, "events", 9, None, 3, None),
    ]
    assert [k["start_ns"] - zero for k in report["launches"]] == [40000, 30000, 45000]
    assert pick(report["kernels"], "total_ns", "timed_by_events") == [(50000, 0), (5000, 1)]
    assert pick(report["transfers"], "kind", "bytes", "duration_ns", "device", "call") == [
        ("HtoD", 50000, 10000, 0, 1),
        ("memset", 64, 10000, 0, 4),
    ]
    assert pick(report["calls"], "call", "name", "runtime_name", "thread", "result")[::4] == [
        (1, "cuMemcpyHtoD", "cudaMemcpy", 1, 0),
        (5, "cuLaunchKernel", None, 2, 1),
    ]
    # A pushed range leaves out what another thread launched meanwhile.
    assert pick(report["ranges"], "text", "domain", "kind", "depth", "gpu_ns") == [
        ("step", None, "push", 0, 60000),
        ("epoch", "train", "start", None, 65000),
        ("inner", None, "push", 1, 50000),
        ("here", None, "mark", None, None),
    ]
    totals = (
        "peak_device_bytes",
        "peak_pinned_bytes",
        "gpu_idle_percent",
        "gpu_idle_is_upper_bound",
    )
    assert pick([report], *totals) == [(5000, 500, 40, False)]
    narrowed = shell.report("run.wm", "-k", "old")
    assert (len(narrowed["launches"]), narrowed["gpu_idle_percent"]) == (1, 40)


def test_traces_are_in_start_order(shell):
    shell.time(TIMELINE)
    rows = sheet(shell)
    assert pick(rows, "activity", "launch", "duration_ns", "bytes", "kind") == [
        ("HtoD", "", "10000", "50000", "timed"),
        ("kernel", "1", "20000", "", "timed"),
        ("kernel", "0", "30000", "", "timed"),
        ("kernel", "2", "5000", "", "timed"),
        ("memset", "", "10000", "64", "timed"),
    ]
    for by, key, names in [
        ("launch", None, ["HtoD", "saxpy", "saxpy", "old", "memset"]),
        (
            "call",
            "name",
            ["cuMemcpyHtoD", "cuGraphLaunch", "cuLaunchKernel", "cuMemsetD8", "cuLaunchKernel"],
        ),
        ("range", "text", ["step", "epoch", "inner", "here"]),
        ("allocation", "memory", ["device", "pinned", "array", "device", "device"]),
    ]:
        table = shell.run("report", "run.wm", "--by", by).stdout
        assert re.findall(r"^ *\d+\.\d{6}  (?:train@)?(\w+)", table, re.MULTILINE) == names
        assert not key or [row[key] for row in sheet(shell, "--by", by)] == names
    assert pick(sheet(shell, "--by=kernel"), "activity", "calls", "total_ns")[::2] == [
        ("kernel", "2", "50000"),
        ("HtoD", "1", "10000"),
    ]


def test_views_agree_with_the_report(shell):
    shell.time(TIMELINE)
    report = shell.report()
    for view, columns in [
        ("launches", "start_ns duration_ns timed_by fallback call graph_launch skipped status"),
        ("transfers", "kind source target bytes start_ns duration_ns call stream"),
        ("calls", "call name runtime_name thread result start_ns duration_ns"),
        ("ranges", "text domain kind thread depth start_ns duration_ns"),
        ("allocations", "memory bytes time_ns"),
    ]:
        keys = columns.split()
        stored = pick(shell.query(f"SELECT * FROM {view}"), *keys)
        assert sorted(stored, key=str) == sorted(pick(report[view], *keys), key=str)
    sums = "SELECT name, calls, total_ns, min_ns, max_ns FROM call_times ORDER BY name"
    assert shell.query(sums) == shell.query("""
        SELECT name, count(*) AS calls, sum(duration_ns) AS total_ns, min(duration_ns) AS min_ns,
            max(duration_ns) AS max_ns FROM calls GROUP BY name""")
    assert pick(shell.query("SELECT * FROM kernel_times"), "total_ns") == [(50000,), (5000,)]


def test_copies_alone_are_worth_a_report(shell):
    run = shell.time("""
        with Agent() as a:
            for ends in [(ON_DEVICE, PINNED), (ON_DEVICE, MANAGED), (PINNED, PAGEABLE),
                         (PINNED, ARRAY), (UNKNOWN, ON_DEVICE)]:
                a.transfer(*ends, 8, 0, 10)
            a.transfer(ON_DEVICE, ON_DEVICE, 8, 0, 10, peer=1)
    """)
    kinds = [transfer["kind"] for transfer in shell.report()["transfers"]]
    assert kinds == ["DtoH", "DtoD", "HtoH", "HtoA", "copy", "PtoP"]
    assert "HtoH (pinned to pageable)" in run.stderr


def test_calls_alone_are_worth_a_report(shell):
    run = shell.time("with Agent() as a: a.call('cuMemAlloc', 0, 70)", output=None)
    assert "no kernel was launched" in run.stderr
    assert "cuMemAlloc 100.0% 70 ns" in words(run.stderr)
    assert shell.report(*shell.files())["gpu_idle_percent"] is None


def test_idleness_is_per_device_and_matches_a_count_of_nanoseconds(shell):
    chance = random.Random(1)
    work = [(chance.randrange(2), chance.randrange(9000), chance.randrange(60)) for _ in range(400)]
    shell.time(f"""
        with Agent() as a:
            a.device(1)
            kernels = [a.kernel('k', device=device) for device in range(2)]
            for device, start, duration in {work}:
                a.timed(kernels[device], start, duration)
    """)
    expected = []
    for device in range(2):
        own = [range(start, start + duration) for on, start, duration in work if on == device]
        span = max(r.stop for r in own) - min(r.start for r in own)
        expected.append((device, span, len(set().union(*own))))
    assert pick(shell.report()["gpus"], "device", "span_ns", "busy_ns") == expected


@pytest.mark.parametrize(
    ("event", "said"),
    [
        (
            "a.launch(k, SKIPPED, 'no way')",
            "Not timed, and so in none of the figures: 1 launch: no way",
        ),
        ("a.launch(k, NOT_SELECTED, 'by -k')", "1 launch was left out"),
        ("a.lost(a.launch(k, TIMED), 'a fault')", "1 launch: a fault"),
        ("a.launch(k, TIMED)", "its time had not arrived"),
        ("a.transfer(PINNED, ON_DEVICE, 8, 0, NO_TIME)", "1 copy or memset: its time was lost"),
    ],
)
def test_work_without_a_time_is_named_and_makes_idleness_a_bound(shell, event, said):
    source = f"with Agent() as a: k = a.kernel('k'); a.timed(k, 0, 10); {event}; a.timed(k, 30, 10)"
    summary = words(shell.time(source).stderr)
    assert said in summary
    assert "idle at most 50.0%" in summary
    report = shell.report()
    assert report["gpu_idle_is_upper_bound"]
    times = pick(report["launches"] + report["transfers"], "start_ns", "duration_ns", "timed_by")
    assert times.count((None, None, None)) == 1
    assert pick(sheet(shell), "duration_ns", "kind") == [("10", "timed"), ("10", "timed"), ("", "")]


def test_times_survive_the_sorting_of_several_processes(shell):
    shell.time("""
        with Agent() as a, Agent() as b:
            for first, agent in enumerate([a, b]):
                kernel = agent.kernel('k')
                for i in range(first, 300, 2):
                    call = agent.call('cuLaunchKernel', i, 1)
                    agent.timed(kernel, i, i, time=a.epoch + i, call=call, graph=i + 1)
    """)
    rows = shell.query(
        "SELECT l.*, c.name FROM launches l JOIN calls c USING (process, call) ORDER BY launch"
    )
    assert pick(rows, "duration_ns", "graph_launch") == [(i, i + 1) for i in range(300)]


def test_a_range_s_text_stays_text(shell):
    label = '=1+1,"x"\n\033[2J'
    run = shell.time(f"{ONE_TIMED}; a.range({label!r}, 0, 9, domain='007', cut=True)")
    assert "\033" not in run.stderr
    assert "Still open when its process ended" in run.stderr
    for rows in (shell.report()["ranges"], shell.query("SELECT * FROM ranges")):
        assert pick(rows, "text", "domain", "unfinished") == [(label, "007", True)]
    assert sheet(shell, "--by=range")[0]["text"] == '\'=1+1,"x"\\x0a\\x1b[2J'


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ("a.time(0, 0, 1)", "expects no counts or time"),
        ("a.time(a.launch(k), 0, 1)", "that is counted"),
        ("a.counts(a.launch(k, TIMED))", "that is timed"),
        ("a.timed(k, 0, 2**63)", "time is out of range"),
        ("a.timed(k, 0, 1, method=2)", "method 2"),
        ("a.timed(k, 0, 1, call=2**60)", "call 1152921504606846976"),
        ("a.transfer(9, PINNED, 1, 0, 1)", "memory 9"),
        ("a.allocate(-2**63, 0)", "size"),
        ("a.range('r', 0, 1, kind=3)", "range kind 3"),
        ("a.clock(32, device=4)", "device 4 was never"),
        ("a.call_names['x', ''] = 0; a.call('x', 0, 1)", "call name 0 was never"),
    ],
)
def test_invalid_events(shell, event, message):
    source = f"with Agent() as a: k = a.kernel('k'); a.timed(k, 0, 5); {event}"
    assert message in shell.time(source, code=125).stderr
    assert shell.report()["launches"][0]["duration_ns"] == 5


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE wm_transfer SET route = 9",
        "UPDATE wm_route SET source = 9",
        "UPDATE wm_call SET api = 9",
        "UPDATE wm_range SET kind = 9",
        "UPDATE wm_allocation SET process = 9",
        "UPDATE wm_launch SET start_ns = 9223372036854775807",
        "DROP TABLE wm_label",
    ],
)
def test_altered_files_are_refused(shell, change):
    shell.time(TIMELINE)
    shell.query(change)
    for form in ("json", "perfetto"):
        assert "damaged" in shell.run("report", "run.wm", "--format", form, code=2).stderr


def test_times_and_counts_do_not_stand_in_for_each_other(shell):
    shell.time(ONE_TIMED, output="t.wm")
    shell.count(ONE_LAUNCH, output="c.wm")
    for options, message in [
        ("t.wm -m inst_executed", "no metrics"),
        ("t.wm --by opcode", "needs counts"),
        ("c.wm --by call", "needs times"),
    ]:
        assert message in shell.run("report", *options.split(), code=2).stderr
