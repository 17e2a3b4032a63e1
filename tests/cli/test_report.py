"""Tables, CSV and JSON."""

import csv
import fcntl
import io
import os
import pty
import struct
import termios

import pytest
from cli_harness import ONE_LAUNCH, SAXPY

ELEMENTWISE = (
    "_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_15CUDAFunctor_addIfEESt5array"
    "IPcLm3EEEEviT0_T1_"
)
MIXED = f"""
    with Agent() as a:
        saxpy = a.kernel('{SAXPY}')
        a.run(saxpy)
        a.run(saxpy, [8, 256, 0, 0, 0, 0, 100, 3200], grid=(4, 2, 1))
        a.run(a.kernel('{ELEMENTWISE}', registers=64), [n * 10**9 for n in SAMPLE_SLOTS])
        odd = a.kernel('odd', code=None)
        a.launch(odd, SKIPPED, 'unknown opcode')
        a.launch(odd, SKIPPED, 'unknown opcode')
        a.launch(saxpy, NOT_SELECTED, 'after -c')
        a.lost(a.launch(saxpy), 'context destroyed')
        a.launch(a.kernel('graph', code=None), GRAPH, 'in a graph')
        a.send(NOTICE, text('mind this'))
"""


def table(shell, *words, **options):
    return shell.run("report", "run.wm", *words, **options).stdout


def rows(shell, *words):
    return list(csv.DictReader(io.StringIO(table(shell, "--format", "csv", *words))))


def test_a_launch_in_json(shell):
    shell.count(ONE_LAUNCH)
    report = shell.report()
    [launch] = report["launches"]
    metrics = launch.pop("metrics")
    assert launch.pop("pid") > 0
    assert launch == {
        "recording": 0,
        "launch": 0,
        "status": "counted",
        "skipped": None,
        **dict.fromkeys(["start_ns", "duration_ns", "timed_by", "fallback"]),
        **dict.fromkeys(["graph_launch", "call", "rank"]),
        "kernel": SAXPY,
        "demangled": "saxpy(int, float, float const*, float*)",
        "library": "/opt/app",
        "registers": 32,
        "static_shared_bytes": 0,
        "dynamic_shared_bytes": 0,
        "local_bytes": 0,
        "device": 0,
        "stream": 7,
        "grid": [2, 1, 1],
        "block": [128, 1, 1],
        "occupancy": {"percent": 100, "blocks_per_sm": 16, "warps_per_sm": 64, "limiter": "warps"},
        "opcodes": {"FFMA": 14, "EXIT": 8, "LDG": 8, "S2R": 8, "BRA": 8, "FADD": 7},
        "thread_opcodes": {
            "FFMA": 400,
            "EXIT": 256,
            "LDG": 256,
            "S2R": 256,
            "BRA": 56,
            "FADD": 200,
        },
    }
    expected = {
        "inst_executed": 53,
        "inst_per_warp": 53 / 8,
        "thread_inst_executed": 1624,
        "warp_execution_efficiency": 100 * 1624 / (32 * 53),
        "warp_nonpred_execution_efficiency": 100 * 1424 / (32 * 53),
        "flop_count_sp": 1000,
        "flop_count_sp_fma": 400,
        "flop_count_dp": 0,
        "inst_fp_32": 600,
        "inst_control": 312,
        "inst_executed_global_loads": 8,
        "branch_efficiency": 75,
        "warps_launched": 8,
    }
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, rel=1e-14)
    assert {name: about["kind"] for name, about in report["metrics"].items()} == dict.fromkeys(
        metrics, "exact"
    )


def test_uncounted_launches_are_listed_with_reasons_and_no_figures(shell):
    stderr = shell.count(MIXED).stderr
    launches = shell.report()["launches"][3:]
    assert [(launch["status"], launch["skipped"]) for launch in launches] == [
        ("skipped", "unknown opcode"),
        ("skipped", "unknown opcode"),
        ("filtered", "after -c"),
        ("lost", "context destroyed"),
        ("graph", "in a graph"),
    ]
    assert all(launch["metrics"] == {} and launch["opcodes"] is None for launch in launches)
    assert (launches[-1]["grid"], launches[-1]["occupancy"]) == (None, None)
    for line in ("Counted 3 of 8 launches", "2 launches: unknown opcode", "1 launch was left out"):
        assert line in stderr
    assert "mind this" in stderr
    assert [(row["inst_executed"], row["kind"]) for row in rows(shell)[2:4]] == [
        ("53000000000", "exact"),
        ("", ""),
    ]


def test_ratios_over_launches_come_from_the_sums(shell):
    shell.count(MIXED)
    first, saxpy = shell.report()["kernels"]
    assert (first["kernel"], saxpy["launches"]) == (ELEMENTWISE, 2)
    assert saxpy["metrics"]["inst_per_warp"] == (53 + 132) / (8 + 32)
    assert saxpy["metrics"]["flop_count_tensor"] == 409600


def test_large_counts_keep_every_digit(shell):
    large = 2**63 - 1
    shell.count(f"""
        with Agent() as a:
            kernel = a.kernel("k", code=[("NOP", (0, 0, 0), "class_misc", [])])
            for _ in range(3):
                a.run(kernel, [{large}])
    """)
    report = shell.report()
    assert report["launches"][0]["metrics"]["inst_executed"] == large
    assert report["launches"][0]["opcodes"] == {"NOP": large}
    assert report["kernels"][0]["metrics"]["inst_executed"] == 3 * large
    assert rows(shell)[0]["inst_executed"] == str(large)
    assert f"{3 * large:,}" in table(shell)
    assert f"{3 * large:,}" in table(shell, "--by", "instruction")


def test_nsight_computes_names_and_units(shell):
    ratio = "smsp__thread_inst_executed_per_inst_executed.ratio"
    stderr = shell.count(ONE_LAUNCH, "-m", f"{ratio},smsp__sass_inst_executed.sum").stderr
    assert ratio in stderr
    assert "30.64" in stderr
    assert shell.report()["launches"][0]["metrics"] == pytest.approx(
        {
            ratio: 1624 / 53,
            "warp_execution_efficiency": 100 * 1624 / 53 / 32,
            "smsp__sass_inst_executed.sum": 53,
            "inst_executed": 53,
        }
    )


def test_what_was_not_recorded_is_never_zero(shell):
    shell.count(ONE_LAUNCH, "-m", "flop_count_sp")
    [launch] = shell.report("run.wm", "-m", "all")["launches"]
    assert launch["metrics"]["flop_count_sp_add"] == 200
    assert "inst_executed" not in launch["metrics"]
    assert launch["opcodes"] is None
    assert rows(shell, "-m", "all")[0]["inst_executed"] == ""
    assert ["inst_executed", "-"] in map(str.split, table(shell, "-m", "all").splitlines())
    assert "opcodes were not counted" in table(shell, "--by", "opcode")
    assert "was not recorded" in shell.run("report", "run.wm", "-m", "branch", code=2).stderr


def test_rows_by_opcode_and_by_instruction(shell):
    shell.count(MIXED)
    opcodes = rows(shell, "-k", "saxpy", "--by", "opcode")
    assert [(row["opcode"], row["warps"]) for row in opcodes[:2]] == [
        ("HMMA", "100"),
        ("EXIT", "16"),
    ]
    branch = rows(shell, "-k", "saxpy", "--by", "instruction")[2]
    fields = ("address", "opcode", "warps", "threads", "threads_on")
    assert [branch[field] for field in fields] == ["32", "BRA", "16", "512", "56"]
    [kernel] = shell.report("run.wm", "-k", "saxpy", "--by", "instruction")["kernels"]
    assert [kernel["instructions"][2][field] for field in fields] == [32, "BRA", 16, 512, 56]
    lines = map(str.split, table(shell, "--by", "instruction").splitlines())
    assert ["0x0020", "BRA", "16", "512", "56"] in lines
    lines = map(str.split, table(shell, "--by", "opcode").splitlines())
    assert ["HMMA", "54.1%", "100", "3,200", "3,200"] in lines


@pytest.mark.parametrize("width", [60, 80, 160])
@pytest.mark.parametrize("view", ["--by=kernel", "--by=launch", "--by=opcode", "--metrics=all"])
def test_tables_fit(shell, width, view):
    shell.count(MIXED)
    text = table(shell, view, env={"COLUMNS": str(width)})
    assert max(len(line) for line in text.splitlines()[2:]) <= width
    assert "Figures are exact" in " ".join(text.split())
    assert "vectorized_e" in text
    assert "\033" not in text


def test_width_0_and_top(shell):
    shell.count(MIXED)
    text = table(shell, "--width", "0", "--top", "1")
    assert shell.report()["kernels"][0]["demangled"] in text
    assert "1 more kernel is not shown" in text


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gives_the_width_and_gets_colour(shell, env, coloured):
    shell.count(ONE_LAUNCH)
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 70, 0, 0))
    shell.run("report", "run.wm", stdout=theirs, env={"TERM": "xterm", **env})
    os.write(theirs, b"END")
    text = ""
    while not text.endswith("END"):
        text += os.read(ours, 4096).decode()
    os.close(ours)
    os.close(theirs)
    assert ("\033[1m" in text) == coloured
    assert coloured or text[:-3].replace("\r", "") == table(shell, "--width", "70")


def test_hostile_names_stay_text(shell):
    names = [b'=cmd|"/c",calc', b"\x1b[2J\nx\xc2\x9b", b"\xff\xc3(\\", "größe</script>".encode()]
    shell.count(f"""
        with Agent() as a:
            for name in {names!r}:
                a.run(a.kernel(name, library=name))
                a.launch(a.kernel(name, code=None), SKIPPED, name)
    """)
    launches = shell.report()["launches"]
    assert [launch["kernel"] for launch in launches[::2]] == [
        name.decode(errors="replace") for name in names
    ]
    assert [row["kernel"] for row in rows(shell)[::2]] == [
        '\'=cmd|"/c",calc',
        r"\x1b[2J\x0ax\xc2\x9b",
        "\\xff\\xc3(\\",
        "größe</script>",
    ]
    for view in ("kernel", "launch", "opcode", "instruction"):
        assert table(shell, "--by", view).replace("\n", "").isprintable()


def test_several_files_are_summed_by_kernel(shell):
    shell.count(ONE_LAUNCH, output="a.wm")
    shell.count(MIXED, output="file:b.wm")
    report = shell.report("a.wm", "file:b.wm", "-k", "regex:^sax", "--by", "opcode")
    assert [launch["recording"] for launch in report["launches"]] == [0, 1, 1, 1, 1]
    [kernel] = report["kernels"]
    assert (kernel["launches"], kernel["opcodes"]["FFMA"]) == (3, 28)


def test_an_unmatched_kernel_is_pointed_out(shell):
    shell.count(ONE_LAUNCH)
    assert "did you mean 'saxpy'?" in shell.run("report", "run.wm", "-k", "sax").stderr


def test_the_report_goes_to_a_file_but_never_over_a_recording(shell):
    shell.count(ONE_LAUNCH)
    shell.count(ONE_LAUNCH, output="other.wm")
    assert table(shell, "-o", "out.txt") == ""
    assert (shell.folder / "out.txt").read_text() == table(shell)
    for name in ("run.wm", "other.wm"):
        assert "is a recording" in shell.run("report", "run.wm", "-o", name, code=2).stderr
        assert len(shell.report(name)["launches"]) == 1
