"""Recordings that are large, partial or past a limit."""

import csv
import io

import pytest
from cli_harness import ONE_LAUNCH, TIMELINE
from fake_tracer import run_tracing


@pytest.mark.parametrize(
    ("change", "limit"),
    [
        ("UPDATE wm_launch SET id = 4000000000", "4,000,000,000 launches"),
        ("UPDATE wm_kernel SET id = 50000000", "50,000,000 kernels"),
        ("UPDATE wm_setup SET id = 50000000", "50,000,000 shapes of launches"),
        ("UPDATE wm_code SET slot_count = 16777217", "16,777,216 counts for one kernel"),
    ],
)
def test_a_recording_past_a_limit_is_refused_by_name(shell, change, limit):
    shell.count(ONE_LAUNCH)
    shell.query(change)
    run = shell.run("report", "run.wm", "--by", "instruction", code=2)
    assert f"'run.wm' is over the limit of {limit};" in run.stderr


def test_a_kernel_with_too_many_counts_is_refused_by_name(shell):
    code = "a.code(a.kernel('k', code=None), 'k', SAMPLE_CODE, slot_count=2**24 + 1)"
    assert "limit of 16777216 counts" in shell.count(f"with Agent() as a: {code}", code=125).stderr


def test_a_cut_export_of_nvprof_is_called_cut(shell):
    shell.run("nvprof", "-o", "run.nvvp", *shell.program(TIMELINE))
    export = shell.folder / "run.nvvp"
    export.write_bytes(export.read_bytes()[:30000])
    assert "'run.nvvp' is cut short" in shell.run("nvprof", "-i", "run.nvvp", code=20).stderr


def test_more_kinds_of_counts_than_memory_holds_are_summed(shell):
    launches = 50_000
    shell.count(f"""
        with Agent() as a:
            kernels = [a.kernel(name, code=[("NOP", (0, 0, 0), "class_misc", [])]) for name in "ab"]
            for launch in range({launches}):
                a.run(kernels[launch % 2], [launch + 1])
    """)
    sheet = shell.run("report", "run.wm", "--format", "csv", "--by", "opcode").stdout
    warps = sorted(int(row["warps"]) for row in csv.DictReader(io.StringIO(sheet)))
    assert warps == [sum(range(1 + odd, launches + 1, 2)) for odd in (0, 1)]
    assert not list(shell.temporary.iterdir())


def test_a_baseline_follows_launches_across_a_gap_in_their_ids(shell):
    launches = "a.timed(a.kernel(name, code=None), 0, 100 * len(name))"
    shell.time(f"with Agent() as a: [{launches} for name in ('a', 'bb', 'ccc')]", output="times.wm")
    traces = "a.trace(a.traced_kernel(name), [])"
    run_tracing(shell, f"with Tracer() as a: [{traces} for name in ('a', 'bb', 'ccc')]")
    shell.query("DELETE FROM wm_launch WHERE id = 0")
    report = shell.report("run.wm", "--baseline", "times.wm")
    assert [launch["trace"]["baseline_ns"] for launch in report["launches"]] == [200, 300]
