"""NVIDIA's nvprof opens what -o writes, and prints what we print."""

import os
import re
import sqlite3
import struct
import subprocess
from contextlib import closing

import pytest
from cli_harness import HANG_LIMIT_S, ROOT
from nvprof_apps import REDUCE, SCALE
from nvprof_harness import rows, tables, warnings

TABLES = [
    "",
    "--print-gpu-summary",
    "--print-api-summary",
    "--print-summary-per-gpu",
    "--print-gpu-trace",
    "--print-api-trace",
    "--print-gpu-trace --print-api-trace",
]
STYLES = ["", "--csv", "--demangling off", "--csv -u us", "--csv -u ns"]
STYLES += [f"-u {unit}" for unit in ("ns", "us", "ms", "s", "col")]
APPS = ["simple(app)", "annotated(app)", "only_calls(app)", "only_kernels(app)", "pass"]
APPS += [f"scattered(app, {seed})" for seed in range(8)]


@pytest.fixture
def real(nvprof):
    program = os.environ.get("NVIDIA_NVPROF")
    if not program:
        pytest.skip("NVIDIA's nvprof was not found; `make test` gets it if micromamba is on PATH")

    def run(options, file="run.nvvp"):
        command = [program, "-i", nvprof.folder / file, *options.split()]
        done = subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=HANG_LIMIT_S
        )
        return done.stderr.splitlines()

    return run


def imported(nvprof, options, file="run.nvvp"):
    return nvprof.run("-i", file, *options.split()).stderr.splitlines()


def without_legends(lines):
    """Their keys are nvprof's, and their words are ours."""
    return [re.sub(r"^(Regs|[SD]SMem|(Src|Dst)MemType): .*", r"\1", line) for line in lines]


@pytest.mark.parametrize("app", APPS)
def test_every_table_in_every_style(nvprof, real, app):
    nvprof.profile(app, "-o run.nvvp")
    for options in (f"{table} {style}" for table in TABLES for style in STYLES):
        assert without_legends(imported(nvprof, options)) == without_legends(real(options)), options


@pytest.mark.parametrize("style", ["", "--csv", "-u ms"])
def test_a_live_summary_is_what_nvprof_makes_of_its_export(nvprof, real, style):
    live = nvprof.profile("annotated(app)", f"-s -o run.nvvp {style}")
    assert "Generated result file" in live.pop()
    assert [line.replace("==PID==", "========") for line in tables(live)] == tables(real(style))


def test_names_of_contexts_and_streams(nvprof, real):
    names = "--context-name gpu%i --stream-name a-long-name-%i"
    nvprof.profile("annotated(app)", f"-o run.nvvp {names}")
    for options in ("--print-gpu-trace", "--print-gpu-trace --csv"):
        assert without_legends(imported(nvprof, options)) == without_legends(real(options))
    last = rows(real("--print-gpu-trace --csv"))[-1]
    assert (last["Context"], last["Stream"]) == ("gpu2", "a-long-name-14")


def test_demangling(nvprof, real):
    names = [
        SCALE,
        REDUCE,
        "_Z1av",
        "_Z1bPfPKfijmxyhasbPKPKdPViRKit",
        "_Z1cILin8ELb0ELj3ELl4ELm5ELc97ELx6ELy7ELs8EEvv",
        "_Z1jSt6vectorIiSaIiEEN2ns2FnEPKS3_RS4_",
        "_Z4true5constf",
    ]
    body = f"for i, name in enumerate({names}): app.timed_kernel(i, 100 + i, name)"
    nvprof.profile(body, "-o run.nvvp")
    assert imported(nvprof, "") == real("")


def test_every_function_has_nvprofs_number(nvprof, real):
    sources = [ROOT / "src/store/nvprof_functions.c", ROOT / "src/agent/call_names.c"]
    names = {name for path in sources for name in re.findall(r'\{"(cu\w+)", ', path.read_text())}
    names |= set(re.findall(r'"(cuda\w+)"', sources[1].read_text()))
    body = f"""
        for i, name in enumerate({sorted(names)}):
            runtime = name if name.startswith("cuda") else ""
            app.call("cuInit" if runtime else name, i, 1, runtime)"""
    assert warnings(nvprof.profile(body, "-o run.nvvp")) == []
    theirs = [row["Name"] for row in rows(real("--print-api-trace --csv"))[1:]]
    assert theirs == sorted(names)


def test_a_function_that_nvprof_does_not_know_gets_no_other_ones_name(nvprof, real):
    lines = nvprof.profile("app.call('cuBrandNew', 0, 5)", "-o run.nvvp")
    assert "cuBrandNew" in warnings(lines)[0]
    assert rows(real("--print-api-trace --csv"))[1]["Name"] == "INVALID"
    assert rows(imported(nvprof, "--print-api-trace --csv"))[1]["Name"] == "cuBrandNew"


@pytest.mark.parametrize("options", ["", "--csv", "--print-gpu-trace", "--print-gpu-trace --csv"])
def test_layouts_of_events_and_metrics(nvprof, real, options):
    """The same values go into a file by hand, under the ids of compute capability 7.0."""
    launches = [(2, 1), (4, 3), (8, 10**9)]
    body = f"for d, t in {launches}: app.counted_kernel(SCALE, divergent=d, times=t)"
    asked = "-e branch -m inst_per_warp,branch_efficiency,flop_count_sp,inst_executed"
    ours = nvprof.profile(body, f"{asked} {options}")

    body = "for i in range(3): app.calls += 1; app.timed_kernel(i, 1, SCALE)"
    nvprof.profile(body, "-o run.nvvp")
    with closing(sqlite3.connect(nvprof.folder / "run.nvvp")) as database, database:
        kind = "CUPTI_ACTIVITY_KIND"
        database.executescript(f"""
            INSERT INTO {kind}_KERNEL SELECT * FROM {kind}_CONCURRENT_KERNEL;
            DELETE FROM {kind}_CONCURRENT_KERNEL;
            CREATE TABLE {kind}_METRIC(_id_ INTEGER PRIMARY KEY, id, value, correlationId, flags);
            CREATE TABLE {kind}_EVENT(_id_ INTEGER PRIMARY KEY, id, value, domain, correlationId)
        """)
        for call, (divergent, times) in enumerate(launches, 1):
            warps = (4 * 8 + 3 * 7) * times
            metrics = [(1, "d", warps / 8), (2, "d", 100 - divergent * 12.5)]
            metrics += [(54, "q", 1000 * times), (59, "q", warps)]
            for number, form, value in metrics:
                row = (0x1400000 + number, struct.pack(form, value), call)
                database.execute(f"INSERT INTO {kind}_METRIC VALUES(NULL, ?, ?, ?, 0)", row)
            row = (0x5000061, 8 * times, call)
            database.execute(f"INSERT INTO {kind}_EVENT VALUES(NULL, ?, ?, 0, ?)", row)
    assert [line.replace("==PID==", "========") for line in tables(ours)] == tables(real(options))
