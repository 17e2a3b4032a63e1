"""The trace command: its options, and what reaches the recording."""

import ast
import os
import pty
import re
import shlex
import signal
import subprocess

import pytest
from cli_harness import ONE_LAUNCH, ROOT, SAXPY, TIMELINE
from fake_tracer import run_tracing

ONE_TRACE = f"with Tracer() as a: a.trace(a.traced_kernel('{SAXPY}'), [Access(0, 0x1000)])"
# A disk of 8 MiB that holds only the file asked about.
SMALL_DISK = """
#include <sys/stat.h>
#include <sys/statvfs.h>
int statvfs(const char *path, struct statvfs *disk) {
    struct stat file = {0};
    stat(path, &file);
    *disk = (struct statvfs){.f_frsize = 1, .f_blocks = 1, .f_bavail = (8 << 20) - file.st_size};
    return 0;
}
"""


def traces(shell):
    return [launch["trace"] for launch in shell.report()["launches"]]


def test_the_agent_gets_the_options(shell):
    source = "print(trace_settings())\n" + ONE_TRACE
    defaults = ast.literal_eval(run_tracing(shell, source).stdout)
    assert defaults == {
        "max_bytes": 10**10,
        "buffer_bytes": 256 * 10**6,
        "spaces": 15,
        "sample": 1,
        "latency": 0,
        "allocations": (),
    }
    words = "-f --space global --space=shared,unseen --allocation 7,2-4 --sample 50 --latency"
    run = run_tracing(shell, source, *words.split(), "--max-size=1.5GB", "--buffer-size=2MiB")
    assert ast.literal_eval(run.stdout) == {
        "max_bytes": 15 * 10**8,
        "buffer_bytes": 2 << 20,
        "spaces": 13,
        "sample": 50,
        "latency": 1,
        "allocations": (7, 2, 3, 4),
    }
    said = " ".join(run.stderr.split())
    assert "one request in 50 was kept" in said
    assert "Only these spaces were traced: global, shared, unseen." in said
    assert "Only these allocations were traced: 7,2,3,4." in said
    assert shell.query("SELECT spaces, sample FROM trace_settings") == [
        {"spaces": "global,shared,unseen", "sample": 50}
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--space heap", "not 'heap'"),
        ("--space global,", "not ''"),
        ("--sample 0", "from 1 to"),
        ("--max-size 0", "such as 500M"),
        ("--max-size 5X", "such as 500M"),
        ("--max-size nan", "such as 500M"),
        ("--max-size 99999999999T", "such as 500M"),
        ("--buffer-size 64", "at least 1M"),
        ("--allocation 3-1", "such as 3"),
        ("--allocation=-1", "such as 3"),
        ("--allocation 0-64", "at most 64"),
        ("--allocation 1 --space shared", "global memory"),
        ("--baseline absent.wm", "No such file"),
        ("--by opcode", "--by takes"),
        ("-c 0", "would trace nothing"),
    ],
)
def test_bad_options_are_refused_before_the_program_runs(shell, line, message):
    assert message in shell.run("trace", *shlex.split(line), "touch", "ran", code=125).stderr
    assert shell.files() == []


def test_the_examples_are_accepted_and_the_options_documented(shell):
    text = shell.run("trace", "--help", env={"COLUMNS": "80"}).stdout
    assert max(map(len, text.splitlines())) <= 80
    manual = (ROOT / "docs" / "commands.md").read_text()
    assert [option for option in re.findall(r"--[a-z-]+", text) if option not in manual] == []
    examples = re.findall(r"^  warpmeter trace (.*)", text, re.MULTILINE)
    plans = [shell.run("trace", "--dry-run", *shlex.split(line)).stdout for line in examples]
    assert len(plans) == 3
    assert "10.00 GB recorded, 256.0 MB of buffers" in plans[0]
    assert re.search(r"Spaces: +global\n", plans[1])


def test_blocks_find_their_launch_whenever_they_come(shell):
    source = """
        with Tracer() as a:
            kernel = a.traced_kernel('k')
            a.block(9, [Access(0, 0x100)])
            first, second = a.begin(kernel, ticket=5), a.begin(kernel, ticket=9)
            a.block(5, [Access(0, 0x200)])
            a.block(9, [Access(0, 0x300)])
            a.end(second, 2)
            a.block(9, [Access(0, 0x400)])
            a.block(5, [Access(0, 0x500)])
            a.end(a.begin(kernel, ticket=9), 1)
            a.end(first, 2)
            a.launch(kernel, SKIPPED, 'it is too big')
    """
    assert "1 launch: it is too big" in run_tracing(shell, source).stderr
    listed = shell.run("report", "run.wm", "--accesses")
    rows = re.findall(r"^ +\d+ +(\d+) .* (0x\d+) stride 4$", listed.stdout, re.MULTILINE)
    assert rows == [("0", "0x200"), ("0", "0x500"), ("1", "0x100"), ("1", "0x300"), ("2", "0x400")]
    assert "some launches were not traced" in listed.stderr
    assert [trace and trace["accesses"] for trace in traces(shell)] == [2, 2, 1, None]


def test_traces_follow_their_launches_into_the_order_of_the_clock(shell):
    source = """
        with Tracer() as a, Tracer() as b:
            a.trace(a.traced_kernel('late'), [Access(0, 0)] * 3, time=a.epoch + 900)
            a.trace(a.traced_kernel('last'), [Access(0, 0)] * 4, time=a.epoch + 990)
            b.trace(b.traced_kernel('early'), [Access(0, 0)] * 2, time=a.epoch + 100)
    """
    run_tracing(shell, source)
    rows = shell.query("SELECT launch, name, accesses FROM traces ORDER BY launch")
    assert [tuple(row.values()) for row in rows] == [
        (0, "early", 2),
        (1, "late", 3),
        (2, "last", 4),
    ]


def test_a_killed_program_keeps_what_came(shell):
    source = """
        a = Tracer()
        kernel = a.traced_kernel('k')
        a.block(a.begin(kernel) + 100, [Access(0, 0x100), Access(2, 0x200)])
        a.begin(kernel)
        a.block(7, [Access(0, 0x300)])
        os.kill(os.getpid(), signal.SIGKILL)
    """
    said = " ".join(run_tracing(shell, source, code=-signal.SIGKILL).stderr.split())
    assert "1 launch was cut short" in said
    assert "sent 1 access without naming the launch" in said
    kept, lost = shell.report()["launches"]
    assert (kept["status"], lost["status"]) == ("traced", "lost")
    assert kept["trace"]["traffic"]["requests"] == 2
    assert "ended abruptly" in kept["trace"]["cut_short"]
    unknown = ("requests", "traced_duration_ns", "traced_start_ns", "estimated_stretch")
    assert [kept["trace"][field] for field in unknown] == [None] * 4


def test_the_size_limit_holds_over_all_processes(shell):
    source = """
        block = next(simulated_blocks(0, 1))
        for _ in range(3):
            with Tracer() as a:
                launch = a.begin(a.traced_kernel('k'))
                a.packed(100, block)
                a.packed(100, block)
                a.end(launch, 2 * FULL_BLOCK)
    """
    said = " ".join(run_tracing(shell, source, "--max-size", "700K").stderr.split())
    assert "Recording stopped when the trace reached --max-size" in said
    report = shell.report()
    assert 400_000 < report["trace"]["packed_bytes"] <= 700_000
    assert report["trace"]["traffic"]["requests"] == report["trace"]["accesses"]
    assert report["trace"]["requests"] == 6 * 65536
    for launch in report["launches"]:
        assert bool(launch["trace"]["cut_short"]) == (launch["trace"]["accesses"] < 2 * 65536)
    assert "--max-size" in shell.run("report", "run.wm", "--format", "csv").stderr


def test_a_nearly_full_disk_stops_the_trace_and_keeps_the_recording(shell):
    small_disk = shell.folder.parent / "small_disk.so"
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", small_disk]
    subprocess.run(command, input=SMALL_DISK, text=True, check=True)
    source = """
        block = next(simulated_blocks(0, 1))
        with Tracer() as a:
            launch = a.begin(a.traced_kernel('k'))
            for _ in range(40):
                a.packed(100, block)
            a.end(launch, 40 * FULL_BLOCK)
    """
    run = run_tracing(shell, source, env={"LD_PRELOAD": str(small_disk)})
    assert "the disk was nearly full" in " ".join(run.stderr.split())
    assert 0 < traces(shell)[0]["accesses"] < 40 * 65536
    assert (shell.folder / "run.wm").stat().st_size < 8 << 20


def test_the_agents_own_stop_is_reported(shell):
    source = "with Tracer() as a: a.end(a.begin(a.traced_kernel('k')), 99, cut=True)"
    assert "reached --max-size" in run_tracing(shell, source).stderr
    assert shell.query("SELECT accesses, requests FROM traces") == [{"accesses": 0, "requests": 99}]


def test_progress_is_shown_on_a_terminal_only(shell):
    source = """
        import time
        with Tracer() as a:
            launch = a.begin(a.traced_kernel('k'))
            a.block(100, [Access(0, 0)] * 1234)
            time.sleep(0.4)
            a.end(launch, 1234)
    """
    assert "\r" not in run_tracing(shell, source).stderr
    screen, terminal = pty.openpty()
    run_tracing(shell, source, "-f", "--format", "csv", stderr=terminal, env={"TERM": "xterm"})
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    os.close(terminal)
    assert re.match(r"\r\033\[Kwarpmeter: traced 1,234 requests, \d+ B \r\033\[Krecording,", shown)


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ("a.begin(a.kernel('bare', code=None))", "before its kernel's sites"),
        ("a.begin(k, ticket=1); a.begin(k, ticket=1)", "ticket 1 is in use"),
        ("a.end(a.launch(k, TRACED), 0)", "before its ticket came"),
        ("a.time(a.begin(k), 0, 5)", "a launch that is traced"),
        ("a.packed(1, b'')", "cut short"),
        ("a.packed(1, b'x', 70000)", "claims 70000 accesses"),
        ("a.traced_kernel('w', [Site('LDG', 'load', 4, function=1)])", "out of range"),
        ("a.traced_kernel('w', [Site('L' * 16, 'load', 4)])", "has no end"),
        ("a.send(SITES, struct.pack('4I', k, 2**31, 1, 0))", "cut short"),
    ],
)
def test_invalid_events_are_refused_and_earlier_ones_kept(shell, events, message):
    source = f"""
        import struct
        with Tracer() as a:
            k = a.traced_kernel('k')
            a.trace(k, [Access(0, 0)])
            {events}
    """
    assert message in " ".join(run_tracing(shell, source, code=125).stderr.split())
    assert traces(shell)[0]["accesses"] == 1


def test_a_traced_time_is_never_a_timing(shell):
    run_tracing(shell, ONE_TRACE)
    (launch,) = shell.report()["launches"]
    assert (launch["status"], launch["duration_ns"], launch["start_ns"]) == ("traced", None, None)
    assert launch["trace"]["traced_duration_ns"] == 8000
    assert shell.query("SELECT duration_ns FROM launches") == [{"duration_ns": None}]
    assert shell.query("SELECT * FROM kernel_times") == []


def test_the_tables_and_views_of_a_trace_are_documented(shell):
    run_tracing(shell, ONE_TRACE)
    shell.count(ONE_LAUNCH, output="counts.wm")
    listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
    common = shell.query(listing, "counts.wm")
    manual = (ROOT / "docs" / "trace.md").read_text()
    own = [row["name"] for row in shell.query(listing) if row not in common]
    assert len(own) == 9
    for name in own:
        (row,) = [line for line in manual.splitlines() if line.startswith(f"| `{name}` |")]
        columns = [column["name"] for column in shell.query(f"PRAGMA table_info({name})")]
        assert [column for column in columns if f"`{column}`" not in row] == []
    assert shell.query("SELECT * FROM trace_sites WHERE site = 2") == [
        {
            "launch": 0,
            "site": 2,
            "function": SAXPY,
            "address": 48,
            "opcode": "STG",
            "file": "/src/saxpy.cu",
            "line": 13,
            "kind": "store",
            "width": 4,
        }
    ]
    assert shell.query("SELECT launch, accesses FROM trace_blocks") == [
        {"launch": 0, "accesses": 1}
    ]


def test_reports_that_do_not_suit_a_recording_are_refused(shell):
    run_tracing(shell, ONE_TRACE)
    run_tracing(shell, ONE_TRACE, "--sample", "2", output="sampled.wm")
    shell.count(ONE_LAUNCH, output="counts.wm")
    shell.time(TIMELINE, output="times.wm")
    for line, message in {
        "counts.wm --accesses": "--accesses needs a trace",
        "times.wm --launch 0": "--launch needs a trace",
        "counts.wm --by line": "needs a trace",
        "run.wm counts.wm": "report them apart",
        "run.wm sampled.wm": "differ in --sample",
        "run.wm --baseline counts.wm": "holds no times",
        "run.wm -m inst_executed": "holds a trace and no metrics",
        "run.wm --by call": "needs times",
        "run.wm --format ncu-csv": "for a trace, use",
        "run.wm --format npy": "add --accesses",
        "run.wm --accesses --format json": "table, csv or npy",
        "run.wm --accesses --by line": "takes no --by",
        "run.wm run.wm --accesses": "one recording",
        "run.wm --accesses -o run.wm": "is a recording",
    }.items():
        assert message in shell.run("report", *line.split(), code=2).stderr


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE wm_block SET data = substr(data, 1, 40)",
        "UPDATE wm_block SET data = NULL",
        "DELETE FROM wm_site",
        "DELETE FROM wm_site_name",
        "DELETE FROM wm_trace",
        "UPDATE wm_site SET kind = 9",
        "UPDATE wm_tracing SET sample = 0",
        "DROP TABLE wm_block",
    ],
)
def test_a_damaged_trace_is_refused(shell, damage):
    run_tracing(shell, ONE_TRACE)
    shell.query(damage)
    for view in ("--format=json", "--accesses", "--accesses --format=npy -o out.npy"):
        assert "is damaged" in shell.run("report", "run.wm", *view.split(), code=2).stderr
