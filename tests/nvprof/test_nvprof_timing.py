"""Timed runs: the lines around the tables, what is kept, and saved profiles."""

import sqlite3
from contextlib import closing

import pytest
from nvprof_harness import anonymous, rows, tables, warnings


def test_the_default_is_a_summary_on_stderr_after_three_lines(nvprof):
    app = nvprof.app("print(input()); simple(app)")
    done = nvprof.run(*app, "two words", stdin="mine\n")
    command = f"{app[0]} {app[1]} two words"
    lines = anonymous(done.stderr)
    assert done.stdout == "mine\n"
    assert lines[:3] == [
        f"==PID== NVPROF is profiling process PID, command: {command}",
        f"==PID== Profiling application: {command}",
        "==PID== Profiling result:",
    ]
    assert [" ".join(line.split()) for line in lines[3:]] == [
        "Type Time(%) Time Calls Avg Min Max Name",
        "GPU activities: 75.00% 750.00us 2 375.00us 100.00us 650.00us "
        "scale(float*, float const *, int)",
        "25.00% 250.00us 1 250.00us 250.00us 250.00us [CUDA memcpy HtoD]",
        "API calls: 99.97% 1.20000s 1 1.20000s 1.20000s 1.20000s cudaMalloc",
        "0.02% 300.00us 1 300.00us 300.00us 300.00us cudaMemcpy",
        "0.00% 9.0000us 1 9.0000us 9.0000us 9.0000us cudaLaunchKernel",
        "0.00% 900ns 1 900ns 900ns 900ns cuLaunchKernel",
    ]
    assert nvprof.files() == []
    assert list(nvprof.temporary.iterdir()) == []


def test_a_live_trace_counts_from_the_programs_start(nvprof):
    _, copy, kernel, _ = rows(nvprof.profile("simple(app)", "--print-gpu-trace --csv -u ns"))
    assert float(copy["Start"]) > 2_000_001_000
    assert float(kernel["Start"]) - float(copy["Start"]) == 409_000
    assert (copy["Throughput"], kernel["Static SMem"]) == ("3.906250", "4.000000")


@pytest.mark.parametrize(
    ("options", "count", "prefixes"),
    [
        ("--profile-api-trace none", 2, {"GPU"}),
        ("--trace gpu", 2, {"GPU"}),
        ("--trace api", 4, {"cuda", "cuLa"}),
        ("--profile-api-trace runtime", 5, {"GPU", "cuda"}),
        ("--profile-api-trace driver", 3, {"GPU", "cuLa"}),
    ],
)
def test_what_is_kept(nvprof, options, count, prefixes):
    lines = nvprof.profile("simple(app)", f"--csv {options}")
    kept = rows([line for line in lines if not line.startswith("No ")])[1:]
    assert len(kept) == count
    assert {"GPU" if "GPU" in row["Type"] else row["Name"][:4] for row in kept} == prefixes


def test_streams_without_ids_are_numbered_and_unknown_figures_stay_blank(nvprof):
    body = """
        for i, stream in enumerate([1, 0x7F00AA001000, 0x7F00AA002000, 0x7F00AA001000]):
            app.timed(app.named("k", registers=NONE, shared=NONE), i, 5, stream=stream)
        app.move(9, 0, 64, PINNED, ON_DEVICE)"""
    live = nvprof.profile(body, "--print-gpu-trace --csv -o run.nvvp")
    saved = nvprof.run("-i", "run.nvvp", "--print-gpu-trace", "--csv").stderr.splitlines()
    for _, *kernels, copy in (rows(live), rows(saved)):
        assert [row["Stream"] for row in kernels] == ["7", "13", "14", "13"]
        assert {row["Registers Per Thread"] + row["Static SMem"] for row in kernels} == {""}
        assert (copy["Size"], copy["Throughput"]) == ("64", "")


def test_a_graph_launch_has_all_its_kernels(nvprof):
    body = """
        app.range("step", 0, 100)
        app.call("cuGraphLaunch", 10, 50, "cudaGraphLaunch")
        app.timed_kernel(200, 30, "first", graph=1)
        app.timed_kernel(300, 20, "second", graph=1)"""
    in_range = [line.split() for line in nvprof.profile(body)[-4:-1]]
    assert [(row[-5], row[-1]) for row in in_range] == [
        ("1", "first"),
        ("1", "second"),
        ("1", "cudaGraphLaunch"),
    ]
    assert nvprof.profile(body, "--print-api-trace")[-2].endswith("50ns  cudaGraphLaunch")


SHORTFALLS = """
    app.timed_kernel(0, 9000, "old", method=EVENTS, reason="no rewriter, for this GPU")
    app.launch(app.named("odd"), SKIPPED, "it is odd")
    app.move(10, NO_TIME, 64, PAGEABLE, ON_DEVICE)
    app.range("open", 0, 50, cut=True)"""


def test_shortfalls_are_named_before_the_tables_and_saved_with_them(nvprof):
    lines = nvprof.profile(SHORTFALLS, "-s -o run.nvvp")
    by_events, skipped, lost, cut = warnings(lines)
    assert "(first: old) timed by CUDA events" in by_events
    assert "no rewriter, for this GPU" in by_events
    assert skipped == "1 kernel launch (first: odd) left out of the results: it is odd"
    assert "1 copy or memset left out" in lost
    assert "1 NVTX range never ended" in cut
    assert warnings(tables(lines)) == []
    assert warnings(nvprof.run("-i", "run.nvvp").stderr.splitlines()) == warnings(lines)


def test_with_csv_warnings_have_no_comma_and_stay_out_of_the_log(nvprof):
    lines = nvprof.profile(SHORTFALLS, "--csv --print-gpu-trace --log-file out.csv")
    assert len(warnings(lines)) == len(lines) == 4
    assert "," not in "".join(lines)
    assert (nvprof.folder / "out.csv").read_text().splitlines()[3].startswith('"Start"')


def test_users_text_stays_text(nvprof):
    name = "=a\"b'); DROP TABLE StringTable; --\n\x1b[2J%s"
    body = f"app.range({name!r}, 0, 9); app.timed_kernel(1, 2, {name!r})"
    nvprof.profile(body, "-o run.nvvp")
    assert nvprof.query("SELECT value FROM StringTable", "run.nvvp").count({"value": name}) == 1
    assert "\x1b" not in nvprof.run("-i", "run.nvvp").stderr
    done = nvprof.run("-i", "run.nvvp", "--csv", "--print-gpu-trace")
    shown = "'" + name.replace("\n", r"\x0a").replace("\x1b", r"\x1b")
    assert rows(done.stderr.splitlines())[1]["Name"] == shown


@pytest.mark.parametrize(
    ("mangled", "shown"),
    [
        ("_Z1kIL1E1EEvv", "void k<E=1>(void)"),
        ("_Z1iIJifEEvDpT_", "void i<int, float>(int, float)"),
        ("_ZL1si", "s(int)"),
        ("f", "f"),
    ],
)
def test_names_that_nvprof_would_garble_stay_readable(nvprof, mangled, shown):
    lines = nvprof.profile(f"app.timed_kernel(0, 5, '{mangled}')", "--csv --print-gpu-summary")
    assert rows(lines)[1]["Name"] == shown


def test_an_export_answers_the_queries_of_nvprofs_readers(nvprof):
    lines = nvprof.profile("annotated(app)", "-o run.nvvp --process-name rank%q{R}", env={"R": "3"})
    assert lines[1:] == [f"==PID== Generated result file: {nvprof.folder}/run.nvvp"]
    kind = "CUPTI_ACTIVITY_KIND"
    sql = f"""
        SELECT s.value AS kernel, k.end - k.start AS time, t.value AS range, r.cbid
        FROM {kind}_CONCURRENT_KERNEL k JOIN StringTable s ON s._id_ = k.name
        JOIN {kind}_RUNTIME r USING (correlationId)
        JOIN {kind}_MARKER a ON a.flags = 2 AND a.timestamp < r.start
        JOIN {kind}_MARKER b ON b.flags = 4 AND b.id = a.id AND b.timestamp > r.end
        JOIN StringTable t ON t._id_ = a.name WHERE k.deviceId = 0 ORDER BY a.timestamp"""
    assert [tuple(row.values()) for row in nvprof.query(sql, "run.nvvp")] == [
        ("_Z5scalePfPKfi", 650_000, name, 211) for name in ("step", "inner")
    ]
    sql = f"SELECT value FROM {kind}_NAME JOIN StringTable s ON s._id_ = name"
    assert nvprof.query(sql, "run.nvvp") == [{"value": "rank3"}]


def test_a_recording_imports_like_an_export(nvprof, shell):
    shell.run("time", "-o", nvprof.folder / "run.wm", *nvprof.app("annotated(app)"), env=nvprof.env)
    nvprof.profile("annotated(app)", "-o run.nvvp")
    for options in ([], ["--print-gpu-trace", "--print-api-trace"]):
        text = nvprof.run("-i", "run.wm", *options).stderr
        assert text == nvprof.run("-i", "run.nvvp", *options).stderr
        assert text.startswith("======== Profiling result:\n")
        assert "[CUDA memcpy PtoP]" in text


def test_damaged_files(nvprof):
    nvprof.profile("annotated(app)", "-o run.nvvp")
    whole = (nvprof.folder / "run.nvvp").read_bytes()
    for name, content in {"empty": b"", "text": b"hello", "cut": whole[: len(whole) // 2]}.items():
        (nvprof.folder / name).write_bytes(content)
        assert nvprof.run("-i", name, code=20).stderr.startswith("======== Error: ")
    with closing(sqlite3.connect(nvprof.folder / "run.nvvp")) as database, database:
        database.execute("UPDATE CUPTI_ACTIVITY_KIND_MEMSET SET end = 0, memoryKind = 99")
        database.execute("UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET copyKind = -1, srcKind = 99")
        database.execute("DELETE FROM CUPTI_ACTIVITY_KIND_DEVICE")
    lines = nvprof.run("-i", "run.nvvp", "--print-gpu-trace").stderr.splitlines()
    assert warnings(lines) == ["Records without valid times are left out: 1"]
    copy = tables(lines)[1]
    assert " ".join(copy.split()[9:13]) == "Unknown Device Unknown (0)"
    assert copy.endswith("  [CUDA memcpy]")
