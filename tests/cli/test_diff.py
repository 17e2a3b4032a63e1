"""Comparing two recordings, and the rules that fail a build."""

import csv
import io
import json
import shutil

import pytest
from cli_harness import Shell

# A launch of `steady` has 53 warp instructions, and one of `grown` 4 x its first slot.
COUNTS = """
    with Agent() as a:
        a.run(a.kernel('steady'))
        a.run(a.kernel('grown', registers={registers}), [{warps}, 256, 56, 2, 0, 0, 0, 0])
        {more}
"""
TIMES = "with Agent() as a: a.timed(a.kernel('k', code=None), 0, {})"
NEWER = {
    "new": "",
    "extra": "a.run(a.kernel('=added\"'))",
    "skipped": "a.launch(a.kernel('steady'), SKIPPED, 'too odd')",
    "filtered": "a.launch(a.kernel('unwanted'), NOT_SELECTED, 'not selected by -k')",
    "partial": "os._exit(0)",
}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("diff"))
    shell.count(COUNTS.format(registers=32, warps=1000, more=""), "-m", "all", output="old")
    for name, more in NEWER.items():
        shell.count(COUNTS.format(registers=40, warps=1020, more=more), "-m", "all", output=name)
    shell.time(TIMES.format(10000), output="fast")
    shell.time(TIMES.format(12500), output="slow")
    return shell


def check(shell, files, *rules, code, options=()):
    words = [word for rule in rules for word in ("--fail-if", rule)]
    run = shell.run("diff", *files.split(), *words, *options, code=code)
    return " ".join((run.stdout + run.stderr).split())


def test_the_table_shows_what_differs(recorded):
    text = check(recorded, "old new", code=0)
    assert (
        "grown registers 32 40 +25.00% exact grown inst_executed 4,000 4,080 +2.00% exact" in text
    )
    assert "steady" not in text and "1 of 2 kernels are the same" in text
    named = check(recorded, "old new", code=0, options=["-m", "inst_executed,launches"])
    assert "steady inst_executed 53 53 0 exact steady launches 1 1 0" in named


@pytest.mark.parametrize(
    ("files", "rule", "code"),
    [
        ("old new", "inst_executed>+2%", 0),
        ("old new", "inst_executed>=+2%", 1),
        ("old new", "inst_executed > +1.99 %", 1),
        ("old new", "inst_executed>+80", 0),
        ("old new", "inst_executed>+79", 1),
        ("old new", "inst_executed<-0%", 0),
        ("new old", "inst_executed>+0%", 0),
        ("new old", "inst_executed<-1.9%", 1),
        ("new old", "inst_executed<-2%", 0),
        ("old new", "inst_executed!=+0", 1),
        ("old old", "inst_executed!=+0", 0),
        ("old new", "inst_executed>4.08k", 0),
        ("old new", "inst_executed>4k", 1),
        ("old new", "smsp__sass_inst_executed.sum>+1%", 1),
        ("old new", "flop_count_sp>+0%", 0),
        ("old new", "gst_efficiency<-1", 0),
        ("old new", "warp_execution_efficiency<50%", 1),
        ("old new", "registers>+7", 1),
        ("old filtered", "inst_executed>+2%", 0),
        ("fast slow", "time>+25%", 0),
        ("fast slow", "time>+20%", 1),
        ("fast slow", "average_time>+2.4us", 1),
        ("fast slow", "time>0.013ms", 0),
    ],
)
def test_rules(recorded, files, rule, code):
    text = check(recorded, files, rule, code=code)
    assert ("Tripped" if code else "No rule was tripped") in text


def test_growth_from_zero_trips_any_percentage(shell):
    for name, slot in (("old", 0), ("new", 1)):
        source = f"with Agent() as a: a.run(a.kernel('k'), [8, 256, 56, 2, 7, {slot}, 0, 0])"
        shell.count(source, output=name)
    assert "0 to 5 (from 0)" in check(shell, "old new", "flop_count_sp>+1e6%", code=1)


@pytest.mark.parametrize(
    ("files", "doubt"),
    [
        ("old extra", "only in the new recording"),
        ("extra new", "only in the old recording"),
        ("old skipped", "new figure leaves some launches out"),
        ("partial new", "old recording is partial"),
    ],
)
def test_what_cannot_be_checked_fails(recorded, files, doubt):
    assert doubt in check(recorded, files, "inst_executed>+50%", code=1)
    check(recorded, files, code=0)


def test_a_filter_narrows_the_rules_but_not_to_nothing(recorded):
    check(recorded, "old extra", "inst_executed>+0%", code=0, options=["-k", "steady"])
    text = check(recorded, "old extra", "inst_executed>+0%", code=1, options=["-k", "stedy"])
    assert "no kernel to compare" in text


@pytest.mark.parametrize(
    ("files", "rule", "message"),
    [
        ("old new", "inst_executed", "needs one of >"),
        ("old new", "inst_executed>", "no number"),
        ("old new", "inst_executed>+nan", "no number"),
        ("old new", ">+2%", "names no metric"),
        ("old new", "inst_executed>2%", "needs a sign"),
        ("old new", "inst_executed>+2us", "can end only in"),
        ("old new", "inst_exected>+2%", "did you mean 'inst_executed'"),
        ("fast slow", "time>+10", "ends in ns"),
        ("old new", "time>+1%", "'old' has no time"),
        ("old new", "flop_sp_rate<-1%", "warpmeter analyze"),
        ("fast slow", "inst_executed>+1%", "has no inst_executed"),
        ("old slow", "launches>+0", "nothing to compare"),
        ("old", "launches>+0", "two recordings"),
        ("old missing", "launches>+0", "cannot read"),
    ],
)
def test_bad_input(recorded, files, rule, message):
    assert message in check(recorded, files, rule, code=2)


def test_json_and_csv(recorded):
    words = ["diff", "old", "extra", "-m", "inst_executed", "--fail-if", "inst_executed>+1%"]
    run = recorded.run(*words, "--format", "json", code=1)
    result = json.loads(run.stdout)
    assert result["failed"] and "Tripped inst_executed>+1% for grown" in run.stderr
    assert {(f["kernel"], f["unchecked"] is None) for f in result["failures"]} == {
        ("grown", True),
        ('=added"', False),
    }
    kernels = {row["kernel"]: row for row in result["kernels"]}
    expected = {"old": 4000, "new": 4080, "change": 80, "percent": 2, "partial": False}
    assert kernels["grown"]["metrics"] == {"inst_executed": expected}
    assert kernels['=added"']["metrics"]["inst_executed"]["old"] is None
    text = recorded.run(*words, "--format", "csv", code=1).stdout
    rows = {row["kernel"]: row for row in csv.DictReader(io.StringIO(text))}
    assert [rows["grown"][key] for key in ("in", "change", "kind")] == ["both", "80", "exact"]
    assert (rows["'=added\""]["in"], rows["'=added\""]["old"]) == ("new", "")


def test_a_recording_of_analyze_compares_with_either_kind(recorded, shell):
    source = f"""
        if read_settings()['mode'] == 'time':
            {TIMES.format(20000)}
        else:
            with Agent() as a: a.run(a.kernel('k'))
    """
    shell.analyze(source, output="both")
    shutil.copy(recorded.folder / "fast", shell.folder)
    assert "10.00 us to 20.00 us" in check(shell, "fast both", "time>+50%", code=1)
    check(shell, "both both", "flop_sp_rate!=+0", "inst_executed!=+0", "launches!=1", code=0)
