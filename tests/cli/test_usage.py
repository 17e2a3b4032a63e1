"""Help, the list of metrics, and command lines that make no sense."""

import json
import re
import shlex

import pytest
from cli_harness import ROOT

COMMANDS = ["count", "time", "trace", "report", "metrics", "inspect", "doctor", "fetch"]


def test_version(shell):
    assert re.fullmatch(r"warpmeter \d+\.\d+\.\d+\n", shell.run("--version").stdout)


def test_help_lists_the_commands_and_goes_to_stderr_when_not_asked_for(shell):
    text = shell.run("--help").stdout
    assert all(f"\n  {command} " in text for command in COMMANDS)
    assert shell.run(code=2).stderr == text


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_a_terminal_and_its_options_are_documented(shell, command):
    text = shell.run(command, "--help", env={"COLUMNS": "80"}).stdout
    assert text == shell.run("help", command, env={"COLUMNS": "80"}).stdout
    assert f"\n  warpmeter {command} " in text.split("Examples:")[1]
    assert max(map(len, text.splitlines())) <= 80
    manual = (ROOT / "docs" / "commands.md").read_text()
    assert [option for option in re.findall(r"--[a-z-]+", text) if option not in manual] == []


def test_the_examples_of_count_are_accepted(shell):
    text = shell.run("--help").stdout + shell.run("count", "--help").stdout
    examples = re.findall(r"^  .*warpmeter count (.*)", text, re.MULTILINE)
    assert len(examples) >= 4
    for example in examples:
        shell.run("count", "--dry-run", *shlex.split(example), env={"OMPI_COMM_WORLD_RANK": "0"})


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("cuont", 2, "did you mean 'count'?"),
        ("./app", 2, "warpmeter count ./app"),
        ("count", 125, "no program given"),
        ("count --metric ipc true", 125, "did you mean '--metrics'?"),
        ("count -metrics all true", 125, "did you mean '--metrics'?"),
        ("count -o", 125, "needs a value"),
        ("count --force=yes true", 125, "takes no value"),
        ("count -s -1 true", 125, "whole number"),
        ("count -c 99999999999999999999 true", 125, "whole number"),
        ("count -c 0 true", 125, "would count nothing"),
        ("count -k 'regex:(' true", 125, "regular expression"),
        ("count --nvtx-include A//B true", 125, "lacks a range's name"),
        ("count " + "-k a " * 65 + "true", 125, "at most 64"),
        ("count -m , true", 125, "is empty"),
        ("count -m inst_excuted true", 125, "did you mean 'inst_executed'?"),
        ("count -m smsp__inst_executed true", 125, "did you mean 'smsp__inst_executed.sum'?"),
        ("count -m stall_sync true", 125, "hardware counters"),
        ("count -m smsp__warp_issue_stalled_wait_per_warp_active.pct true", 125, "hardware"),
        ("count -m ipc true", 125, "cycles that passed"),
        ("count -o a%x true", 125, "'%x' means nothing"),
        ("count -o a% true", 125, "means nothing"),
        ("count -o %q{NO_SUCH_VARIABLE} true", 125, "is not set"),
        ("count -o %q{A true", 125, "braces"),
        ("count -fo . true", 125, "not a file's name"),
        ("count -o missing/a.wm true", 125, "No such file"),
        ("report", 2, "no recording given"),
        ("report absent.wm", 2, "No such file"),
        ("report a.wm --format xml", 2, "table|csv|json"),
        ("metrics extra", 2, "unexpected argument"),
        ("inspect", 2, "give one file"),
        ("inspect a --sm hopper", 2, "such as 90"),
        ("inspect a --rewrite count", 2, "go together"),
    ],
)
def test_bad_input_is_explained(shell, line, code, message):
    run = shell.run(*shlex.split(line), code=code)
    assert message in run.stderr
    assert (run.stdout, shell.files(), list(shell.temporary.iterdir())) == ("", [], [])


def test_every_listed_metric_is_accepted_or_refused_as_its_kind_says(shell):
    metrics = json.loads(shell.run("metrics", "--format", "json").stdout)["metrics"]
    available = [m for m in metrics if m["kind"] != "unavailable"]
    names = [name for m in available for name in (m["name"], *m["other_names"])]
    shell.run("analyze", "--dry-run", "-m", ",".join(names), "true")
    table = shell.run("metrics").stdout
    for metric in metrics:
        assert metric["name"] in table
        if metric not in available:
            run = shell.run("count", "-m", metric["name"], "true", code=125)
            assert metric["kind"] == "unavailable"
            assert metric["reason"] in run.stderr


def test_the_page_of_metrics_is_fresh(shell):
    generated = shell.run("metrics", "--format", "markdown").stdout
    remedy = "run: warpmeter metrics --format markdown > docs/metrics.md"
    assert (ROOT / "docs" / "metrics.md").read_text() == generated, remedy


def test_output_that_cannot_be_written_is_a_failure(shell):
    with open("/dev/full", "w") as full:
        assert "cannot write" in shell.run("metrics", stdout=full, code=2).stderr
