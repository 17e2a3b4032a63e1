"""Source lines, from the wire to the report."""

import csv
import io
import os
import shutil

import pytest

HOSTILE = '=cmd("</script>") \x1b[31m'
TEXT = [f"filler {number}" for number in range(1, 41)]
TEXT[2], TEXT[9], TEXT[19], TEXT[29] = "\tload(i);", "a = helper();", "b = helper();", HOSTILE

# S2R and LDG are on line 3, inlined at lines 10 and 20. BRA is in a header of the toolkit, the
# arithmetic is on line 30, and EXIT has no line.
PROGRAM = """
    import struct
    places = [(0, 10, NONE), (0, 3, 0), (0, 20, NONE), (0, 3, 2), (1, 5, NONE), (0, 30, NONE)]
    runs = [(0, 1, 1), (1, 1, 3), (2, 1, 4), {last_run}]
    lines = struct.pack('3I', 2, len(places), len(runs))
    lines += struct.pack('2Q2I', *{facts}, 0, 0) + struct.pack('2Q2I', *{facts}, 1, 0)
    lines += b''.join(struct.pack('3I', *row) for row in places + runs)
    lines += text({path!r}, {path!r} + '.h')
    with Agent() as a:
        send = a.send
        a.send = lambda event, *parts: send(event, *parts, lines if event == CODE else b'')
        a.run(a.kernel('k'))
"""


@pytest.fixture
def source(shell):
    path = shell.folder / "k.cu"
    path.write_text("\r\n".join(TEXT))
    os.utime(path, (1000, 1000))
    shutil.copy2(path, f"{path}.h")
    return path


def program(source, last_run=(3, 4, 5)):
    facts = (1000, source.stat().st_size)
    return PROGRAM.format(facts=facts, path=str(source), last_run=last_run)


def own_file(shell):
    return shell.report("run.wm", "--source")["kernels"][0]["source"]["files"][0]


def test_counts_are_summed_by_line_and_by_the_calls_that_it_was_inlined_at(shell, source):
    shell.count(program(source))
    whole = shell.report("run.wm", "--source")["kernels"][0]["source"]
    lines = {line["line"]: line for line in whole["files"][0]["lines"]}
    assert lines[3]["costs"] == {"warps": 16, "threads": 512}
    assert [(at["line"], at["warps"]) for at in lines[3]["inlined_at"]] == [(10, 8), (20, 8)]
    assert (lines[10]["costs"], lines[10]["inlined_warps"]) == ({}, 8)
    assert (lines[30]["costs"]["warps"], lines[30]["text"]) == (21, HOSTILE)
    assert lines[31]["costs"] is None
    assert whole["files"][1]["lines"][0]["costs"]["divergent_branches"] == 2
    assert [row["opcode"] for row in whole["instructions"]] == ["EXIT"]
    assert "excess_sectors" not in whole["known"]
    assert shell.query("SELECT line, warps FROM kernel_lines ORDER BY line") == [
        {"line": 3, "warps": 16},
        {"line": 5, "warps": 8},
        {"line": 30, "warps": 21},
    ]
    chain = shell.query("SELECT line FROM instruction_lines WHERE address = 16 ORDER BY depth")
    assert chain == [{"line": 3}, {"line": 20}]


def test_a_recording_holds_only_the_lines_near_code_and_shows_them_anywhere(shell, source):
    shell.count(program(source))
    source.unlink()
    kept = shell.query("SELECT file, line, text FROM source_text ORDER BY line")
    assert {row["file"] for row in kept} == {str(source)}
    assert [row["line"] for row in kept] == [n + d for n in (3, 10, 20, 30) for d in range(-2, 3)]
    assert all(row["text"] == TEXT[row["line"] - 1] for row in kept)
    table = shell.run("report", "run.wm", "--source").stdout
    assert "     3      load(i);" in table and "inlined at line 10 (15.1%), line 20" in table
    assert "\x1b" not in table and "toolkit's headers" in table
    rows = csv.DictReader(
        io.StringIO(shell.run("report", "run.wm", "--source", "--format", "csv").stdout)
    )
    row = next(row for row in rows if row["line"] == "30")
    assert (row["text"], row["warps"], row["excess_sectors"]) == (
        "'" + HOSTILE.replace("\x1b", "\\x1b"),
        "21",
        "",
    )


def test_a_file_that_has_changed_is_not_shown(shell, source):
    built = program(source)
    source.write_text("// new\n" + source.read_text())
    shell.count(built)
    assert own_file(shell)["state"] == "changed"
    table = shell.run("report", "run.wm", "--source").stdout
    assert "has changed since the build" in table and "load(i)" not in table


def test_a_file_that_may_have_changed_is_shown_with_a_warning(shell, source):
    source.touch()
    shell.count(program(source))
    table = shell.run("report", "run.wm", "--source").stdout
    assert "may have changed" in table and "load(i)" in table


def test_a_report_takes_missing_text_only_from_the_very_file(shell, source):
    built, away = program(source), source.with_name("away")
    source.rename(away)
    shell.count(built)
    recorded = (shell.folder / "run.wm").read_bytes()
    shutil.copy(away, source)
    assert own_file(shell)["state"] == "missing"
    away.rename(source)
    found = own_file(shell)
    assert (found["state"], found["lines"][2]["text"]) == ("matches", "\tload(i);")
    assert (shell.folder / "run.wm").read_bytes() == recorded


def test_without_lines_it_lists_instructions_and_names_the_flag(shell):
    shell.count("with Agent() as a: a.run(a.kernel('k'))")
    table = shell.run("report", "run.wm", "--source").stdout
    assert "-lineinfo" in table and "0x0010 LDG" in table and "HMMA" not in table


def test_invalid_lines_are_refused(shell, source):
    assert (
        "source lines are invalid"
        in shell.count(program(source, last_run=(3, 6, 5)), code=125).stderr
    )
    shell.count(program(source), "-f")
    shell.query("UPDATE wm_place SET caller = place")
    assert "source lines are invalid" in shell.run("report", "run.wm", "--source", code=2).stderr


def test_options_that_do_not_fit_are_refused(shell):
    shell.time("with Agent() as a: a.timed(a.kernel('k', code=None), 0, 100)")
    for words, cause in [
        (["--source"], "holds only times"),
        (["--source", "--findings"], "one at a time"),
        (["--findings", "--by", "launch"], "takes no --by"),
        (["--findings", "--format", "csv"], "--format table or json"),
    ]:
        assert cause in shell.run("report", "run.wm", *words, code=2).stderr
