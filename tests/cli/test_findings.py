"""Findings in real recordings, made on an H200 by `tests/gpu/run.py --findings --keep`."""

import importlib.util
import shlex
import shutil

import pytest
from cli_harness import ROOT

RECORDINGS = ROOT / "examples" / "recordings"
spec = importlib.util.spec_from_file_location("examples", ROOT / "tests/gpu/finding_examples.py")
examples = importlib.util.module_from_spec(spec)
spec.loader.exec_module(examples)


def recording(name):
    return RECORDINGS / "faults" / f"{name}.wm"


def words_of(shell, *words):
    return " ".join(shell.run("report", *words).stdout.split())


@pytest.mark.parametrize("name", examples.FAULTS)
def test_a_fault_is_found_at_its_line_and_its_fix_has_none(shell, name):
    faulty = shell.report(recording(name))
    assert list(examples.fault_problems(name, faulty)) == []
    assert list(examples.no_findings(shell.report(recording(f"{name}-fixed")))) == []
    (finding,) = faulty["findings"]
    table = words_of(shell, recording(name))
    assert finding["evidence"] in table and finding["fix"] in table and "estimates" in table
    if name not in examples.HOST_FAULTS:
        assert finding["text"].endswith("// fault") and finding["source_state"] == "matches"
        assert f"{name}.cu:{finding['line']}" in table


def test_cublas_gets_no_false_alarm(shell):
    report = shell.report(recording("gemm"))
    assert [launch["status"] for launch in report["launches"]] == ["joined"] * 8
    assert report["findings"] == []


def test_an_inlined_line_names_its_caller(shell):
    (finding,) = shell.report(recording("uncoalesced_access"))["findings"]
    assert [call["text"].strip()[:13] for call in finding["inlined_at"]] == ["scale(matrix,"]


def altered(shell, name, *statements):
    shutil.copy(recording(name), shell.folder / "run.wm")
    for statement in statements:
        shell.query(statement)
    return shell.report()


COUNTS_ALONE = (
    "DELETE FROM wm_run WHERE id = 1",
    "UPDATE wm_run SET mode = 'count'",
    "UPDATE wm_launch SET start_ns = NULL, duration_ns = NULL, warp_ns = NULL, busy_ns = NULL",
)
TIMES_ALONE = ("DELETE FROM wm_run WHERE id = 1", "UPDATE wm_launch SET counts = NULL")


@pytest.mark.parametrize("name", [*examples.FAULTS, "gemm"])
def test_counts_or_times_alone_give_what_they_can(shell, name):
    counted, timed = altered(shell, name, *COUNTS_ALONE), altered(shell, name, *TIMES_ALONE)
    by_counts = name not in ("low_occupancy", "gemm", *examples.HOST_FAULTS)
    by_times = name in ("small_grid", *examples.HOST_FAULTS)
    assert [finding["kind"] for finding in counted["findings"]] == [name] * by_counts
    assert [finding["kind"] for finding in timed["findings"]] == [name] * by_times
    assert all(finding["estimated_saving_ns"] is None for finding in counted["findings"])
    assert "counts alone" in counted["findings_caveat"]
    assert "times alone" in timed["findings_caveat"]


def test_without_lines_a_finding_names_the_instruction_and_the_flag(shell):
    (finding,) = altered(shell, "bank_conflicts", "DELETE FROM wm_line")["findings"]
    assert (finding["line"], finding["opcode"]) == (None, "LDS")
    assert f"LDS at 0x{finding['address']:04x}; build with -lineinfo" in words_of(shell, "run.wm")


def test_idle_time_is_not_judged_where_launches_are_left_out(shell):
    report = altered(shell, "launch_bound", "UPDATE wm_launch SET duration_ns = NULL WHERE id = 5")
    assert report["findings"] == [] and "not looked for" in report["findings_caveat"]


def test_small_grids_that_run_side_by_side_are_no_fault(shell):
    together = "UPDATE wm_launch SET start_ns = 1000, duration_ns = 250000"
    assert altered(shell, "small_grid", together)["findings"] == []


def test_the_tutorial_shows_what_its_commands_print(shell):
    sessions = (ROOT / "docs" / "tutorial.md").read_text().split("```console\n")[1:]
    shown = [text.split("```")[0].splitlines() for text in sessions]
    assert len(shown) >= 3
    for command, *lines in shown:
        words = [
            RECORDINGS / word if word.endswith(".wm") else word for word in shlex.split(command)[2:]
        ]
        printed = shell.run(*words, env={"COLUMNS": "100"}).stdout.splitlines()
        assert [line for line in lines if line not in printed] == []
