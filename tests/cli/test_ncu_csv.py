"""The layout of Nsight Compute's --csv --page raw."""

import csv

from cli_harness import ONE_LAUNCH, TIMELINE

LEADING = (
    "ID,Process ID,Process Name,Host Name,Kernel Name,Context,Stream,Block Size,Grid Size,Device,CC"
)


def export(shell, *options):
    run = shell.run("report", "run.wm", "--format", "ncu-csv", *options)
    lines = run.stdout.splitlines()
    rows = list(csv.reader(lines))
    assert lines == [",".join(f'"{cell}"' for cell in row) for row in rows]
    assert ",".join(rows[0][:11]) == LEADING
    assert rows[0][11:] == sorted(set(rows[0][11:]))
    assert {len(row) for row in rows} == {len(rows[0])}
    units, *launches = csv.DictReader(lines)
    return units, launches, run.stderr


def test_counts_have_nsight_compute_s_names(shell):
    shell.count(ONE_LAUNCH + "; a.launch(0, SKIPPED, 'no way')")
    units, [launch], messages = export(shell)
    assert "were not counted" in messages
    assert "gpu__time_duration.sum" not in units
    for name, value, unit in [
        ("Block Size", "(128, 1, 1)", ""),
        ("CC", "9.0", ""),
        ("smsp__inst_executed.sum", "53", "inst"),
        ("smsp__sass_thread_inst_executed_op_ffma_pred_on.sum", "400", "inst"),
        ("smsp__sass_average_branch_targets_threads_uniform.pct", "75", "%"),
        ("smsp__sass_average_branch_targets_threads_uniform.ratio", "0.75", ""),
        ("launch__thread_count", "256", "thread"),
        ("flop_count_sp", "1000", ""),
    ]:
        assert (launch[name], units[name]) == (value, unit)
    _, [launch], _ = export(shell, "-m", "sm__inst_executed.sum")
    assert [name for name in launch if "inst" in name] == ["sm__inst_executed.sum"]


def test_times(shell):
    shell.time(TIMELINE)
    units, launches, messages = export(shell)
    assert units["gpu__time_duration.sum"] == "nsecond"
    durations = [(launch["ID"], launch["gpu__time_duration.sum"]) for launch in launches]
    assert durations == [("0", "30000"), ("1", "20000"), ("2", "5000")]
    assert "timed by events" in messages
