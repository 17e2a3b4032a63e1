"""Two runs, or one that does some of each, and the rates that they give together."""

import csv
import io
import signal
import textwrap

import pytest
from cli_harness import ROOT

# With these slots a launch does 5,000 x work FP32 operations, and DRAM reads 3,200 bytes.
PRELUDE = """
settings = read_settings()
timing = settings['mode'] == 'time'
CODE = [
    ('FFMA', (0, 1, 1), 'class_fp32', [('ffma', 1, 1)]),
    access('LDG', global_loads=0, global_load_sectors=2, model_dram_read=2),
]

def kernel(a, name='k', **more):
    return a.kernel(name, code=None if not settings['tallies'] else CODE + [
        ('EXIT', (2, 2, 2), 'class_control', [])], **more)

def launch(a, k, work=1, ns=1000, thread=1, counted=not timing, **more):
    if counted:
        return a.run(k, [8, 2500 * work, 100], **more)
    call = a.call('cuLaunchKernel', 0, 10, thread=thread)
    number = a.launch(k, TIMED, call=call, **more)
    a.time(number, 100000 * number, ns)
    if settings['residence']:
        a.residence(number, ns * 66 * 16, ns * 66)
"""
ONE = "with Agent() as a: a.speeds(); launch(a, kernel(a))"
PEAK_FP32 = 132 * 128 * 2 * 1.98e9
PEAK_DRAM = 2 * 2.619e9 * 5120 / 8


def program(body):
    return PRELUDE + textwrap.dedent(body)


def rates(rows):
    return [row["metrics"].get("flop_sp_rate") for row in rows]


def words(text):
    return " ".join(text.split())


def test_two_runs_make_one_recording(shell):
    run = shell.analyze(program(ONE))
    assert "run 1 of 2" in run.stderr and "run 2 of 2" in run.stderr
    assert shell.files() == ["run.wm"] and not list(shell.temporary.iterdir())
    assert [row["mode"] for row in shell.query("SELECT mode FROM runs")] == ["time", "count"]
    assert shell.query(
        "SELECT status, duration_ns, busy_ns, flop_count_sp FROM launches"
        " JOIN launch_metrics USING (launch)"
    ) == [{"status": "joined", "duration_ns": 1000, "busy_ns": 66000, "flop_count_sp": 5000}]
    assert "1.000 us 5.000 G fp32 <0.1% ~3.200 GB/s" in words(run.stderr)
    assert "fp32 66.91 TFLOP/s, DRAM 3.352 TB/s" in words(run.stderr)


def test_rates_and_the_roofline(shell):
    shell.analyze(program(ONE))
    report = shell.report()
    expected = {
        "flop_sp_rate": 5e9,
        "flop_sp_efficiency": 100 * 5e9 / PEAK_FP32,
        "gld_throughput": 3.2e9,
        "dram_read_throughput": 3.2e9,
        "dram_efficiency": 100 * 3.2e9 / PEAK_DRAM,
        "arithmetic_intensity": 5000 / 3200,
        "achieved_occupancy": 0.25,
        "sm_efficiency": 50,
    }
    for row in report["kernels"] + report["launches"]:
        assert {name: row["metrics"][name] for name in expected} == pytest.approx(expected)
    kinds = [report["metrics"][name]["kind"] for name in expected]
    assert kinds == ["timed"] * 3 + ["modelled"] * 3 + ["timed"] * 2
    (kernel,) = report["kernels"]
    assert (kernel["roofline_pipe"], kernel["roofline_modelled_bound"]) == ("fp32", "memory")
    ceilings = report["recordings"][0]["devices"][0]["ceilings"]
    assert (ceilings["fp32"], ceilings["dram"]) == pytest.approx((PEAK_FP32, PEAK_DRAM))


@pytest.mark.parametrize(
    ("speeds", "unknown"),
    [
        ("pass", {"flop_sp_efficiency", "flop_dp_efficiency", "dram_efficiency"}),
        ("a.speeds(integrated=1)", {"dram_efficiency"}),
        ("a.speeds(fp64_ratio=64)", {"flop_dp_efficiency"}),
    ],
)
def test_a_ceiling_is_never_guessed(shell, speeds, unknown):
    shell.analyze(program(ONE.replace("a.speeds()", speeds)))
    (kernel,) = shell.report()["kernels"]
    names = {"flop_sp_rate", "flop_sp_efficiency", "flop_dp_efficiency", "dram_efficiency"}
    assert names - set(kernel["metrics"]) == unknown
    assert (kernel["roofline_modelled_bound"] is None) == ("dram_efficiency" in unknown)


def test_without_the_stamps_of_warps_only_occupancy_is_unknown(shell):
    shell.analyze(program("settings['residence'] = False\n" + ONE))
    report = shell.report()
    assert not report["partial"] and rates(report["launches"]) == [5e9]
    assert not {"achieved_occupancy", "sm_efficiency"} & set(report["kernels"][0]["metrics"])


def test_launches_pair_in_order_whatever_their_streams_are_called(shell):
    shell.analyze(program("""
        with Agent() as a:
            k = kernel(a)
            for work in (1, 4, 2):
                launch(a, k, work, ns=1000 * work * work, stream=work + 10 * timing)
    """))  # fmt: skip
    report = shell.report()
    assert rates(report["launches"]) == [5e9, 1.25e9, 2.5e9]
    assert rates(report["kernels"]) == pytest.approx([35000 / 21e-6])


def test_a_shape_whose_launches_differ_in_number_is_not_joined(shell):
    run = shell.analyze(program("""
        with Agent() as a:
            k = kernel(a)
            for work in (9, 1, 1) if timing else (1, 1):
                launch(a, k, work, grid=(5, 1, 1))
            launch(a, k)
            launch(a, kernel(a, 'early' if timing else 'late'))
    """))  # fmt: skip
    assert "4 of the timed one's 5 and 3 of the counted one's 4" in words(run.stderr)
    report = shell.report()
    statuses = [row["status"] for row in report["launches"]]
    assert statuses == ["timed"] * 3 + ["joined", "timed"] + ["counted"] * 3
    assert [bool(row["unjoined"]) for row in report["launches"]] == [
        s != "joined" for s in statuses
    ]
    assert [rate for rate in rates(report["launches"]) if rate] == [5e9]
    kernels = {row["kernel"]: row for row in report["kernels"]}
    assert rates(kernels[name] for name in ("k", "early", "late")) == [5e9, None, None]
    assert (kernels["late"]["total_ns"], kernels["early"]["metrics"].get("inst_executed")) == (
        None,
        None,
    )
    assert [row["launches"] for row in shell.query("SELECT * FROM kernels")] == [6, 1, 1]


RACES = {
    "threads": """
        with Agent() as a:
            k = kernel(a)
            for thread, work in list(enumerate(WORK))[:: 1 if timing else -1]:
                launch(a, k, work, 1000 * work, thread=thread)
    """,
    "processes": """
        for work in WORK[:: 1 if timing else -1]:
            with Agent() as a:
                launch(a, kernel(a), work, 1000 * work)
    """,
}


@pytest.mark.parametrize("race", RACES)
def test_launches_that_may_have_swapped_are_joined_only_as_sums(shell, race):
    run = shell.analyze(program("WORK = (1, 3)\n" + textwrap.dedent(RACES[race])))
    report = shell.report()
    assert rates(report["launches"]) == [None] * 4
    (kernel,) = report["kernels"]
    assert (kernel["metrics"]["flop_sp_rate"], kernel["joined_by_shape"]) == (5e9, 2)
    assert "Joined as sums by shape" in words(run.stderr)


@pytest.mark.parametrize("race", RACES)
def test_the_order_of_launches_with_equal_counts_does_not_matter(shell, race):
    shell.analyze(program("WORK = (3, 3)\n" + textwrap.dedent(RACES[race])))
    assert rates(shell.report()["launches"]) == [5e9, 5e9]


def test_a_thread_that_changes_its_order_is_not_trusted(shell):
    run = shell.analyze(program("""
        with Agent() as a:
            k, other = kernel(a), kernel(a, 'other')
            for which, work in [(other, 1), (k, 1), (k, 3)][:: 1 if timing else -1]:
                launch(a, which, work, 1000 * work)
    """))  # fmt: skip
    assert "in another order" in words(run.stderr)
    assert rates(shell.report()["launches"]) == [5e9] + [None] * 4


def test_ranks_are_joined_each_with_itself(shell):
    shell.analyze(program("""
        for rank in (0, 1)[:: 1 if timing else -1]:
            with Agent(rank=(rank, 2)) as a:
                launch(a, kernel(a), work=1 + rank)
    """))  # fmt: skip
    report = shell.report()
    assert rates(report["launches"]) == [5e9, 10e9]
    assert report["imbalance"]["measure"] == "gpu_ns"


def test_a_launch_that_could_not_be_counted_keeps_its_time(shell):
    run = shell.analyze(program("""
        with Agent() as a:
            launch(a, kernel(a)) if timing else a.launch(kernel(a), SKIPPED, 'too odd')
    """))  # fmt: skip
    (launch,) = shell.report()["launches"]
    assert (launch["duration_ns"], launch["skipped"]) == (1000, "too odd")
    assert set(launch["metrics"]) == {"achieved_occupancy", "sm_efficiency"}
    assert "1 launch: too odd" in run.stderr


def test_a_first_run_that_fails_is_kept_and_is_the_last(shell):
    run = shell.analyze(program(f"print('ran')\n{ONE}\nsys.exit(3)"), "--by", "opcode", code=3)
    assert run.stdout == "ran\n" and "there is no second" in run.stderr
    assert "run 2 of 2" not in run.stderr
    assert shell.query("SELECT mode, exit_code FROM runs") == [{"mode": "time", "exit_code": 3}]


def test_an_interrupt_that_the_program_survives_stops_the_second_run_too(shell):
    source = f"""
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        {ONE}
        print('ready', flush=True)
        signal.sigwait([signal.SIGTERM])
    """
    process = shell.start("analyze", "-o", "run.wm", *shell.program(program(source)))
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.SIGTERM)
    assert "was interrupted" in process.communicate(timeout=60)[1]
    assert [row["mode"] for row in shell.query("SELECT mode FROM runs")] == ["time"]


def test_a_second_run_that_fails_is_reported(shell):
    run = shell.analyze(program(f"{ONE}\nsys.exit(0 if timing else 4)"), code=4)
    assert "ended with exit code 0, and the counted one with exit code 4" in words(run.stderr)
    assert shell.report()["recordings"][0]["counted_run"]["exit_code"] == 4


def test_both_runs_read_a_file_and_start_alike_and_one_writes(shell):
    source = f"""
        {ONE}
        print('out')
        print('got', sys.stdin.read(), signal.pthread_sigmask(0, []), file=sys.stderr)
    """
    (shell.folder / "in").write_text("skipped input")
    with (shell.folder / "in").open("rb", buffering=0) as stdin:
        stdin.seek(8)
        process = shell.start("analyze", *shell.program(program(source)), stdin=stdin)
        stdout, stderr = process.communicate(timeout=60)
    assert (stdout, stderr.count("got input set()")) == ("out\n", 2)


def test_a_drained_pipe_is_explained(shell):
    run = shell.analyze(program(f"input()\n{ONE}"), stdin="5\n", code=1)
    assert "redirect from a file" in run.stderr


def test_report_joins_a_time_and_a_count_recording(shell):
    source = program(ONE)
    shell.time(source, output="t.wm")
    shell.count(source, "-m", "all", output="c.wm")
    for files in (["t.wm", "c.wm"], ["c.wm", "t.wm"]):
        report = shell.report(*files)
        assert rates(report["launches"]) == [5e9]
        assert report["recordings"][0]["notices"] == []
    assert "cannot tell which" in shell.run("report", "t.wm", "c.wm", "c.wm", code=2).stderr
    refusal = shell.run("report", "c.wm", "-m", "flop_sp_rate", code=2).stderr
    assert "warpmeter analyze" in refusal


def test_report_joins_the_files_of_each_rank(shell):
    source = program("""
        rank = int(os.environ['RANK'])
        with Agent(rank=(rank, 2)) as a:
            launch(a, kernel(a), work=1 + rank)
    """)
    for rank in "01":
        shell.time(source, output=f"t{rank}", env={"RANK": rank})
        shell.count(source, output=f"c{rank}", env={"RANK": rank})
    assert rates(shell.report("t0", "t1", "c1", "c0")["launches"]) == [5e9, 10e9]


def test_the_bundled_recordings_of_the_demo_join(shell):
    folder = ROOT / "examples" / "recordings"
    launches = shell.report(folder / "demo.wm", folder / "demo-timeline.wm")["launches"]
    assert [launch["status"] for launch in launches] == ["joined"] * 3
    assert all("flop_sp_rate" in launch["metrics"] for launch in launches)


def test_count_refuses_a_timed_metric(shell):
    run = shell.count(program(ONE), "-m", "achieved_occupancy", code=125)
    assert "warpmeter analyze" in run.stderr


def test_csv_and_the_other_rows(shell):
    run = shell.analyze(program(ONE), "-m", "gld_throughput,dram_read_throughput", "--by", "call")
    assert "cuLaunchKernel" in run.stderr
    for rows, time in (("launch", "duration_ns"), ("kernel", "total_ns")):
        text = shell.run("report", "run.wm", "--format", "csv", "--by", rows).stdout
        (row,) = csv.DictReader(io.StringIO(text))
        assert (row[time], row["gld_throughput"]) == ("1000", "3200000000")
        assert row["kind"] == (
            "exact; timed: gld_throughput dram_read_throughput; modelled: dram_read_throughput"
        )


def test_once_estimates_rates_by_shape(shell):
    run = shell.analyze(program("""
        print('ran')
        assert settings['once'] and timing
        with Agent() as a:
            steady, single, node, moody = (kernel(a, n) for n in 'steady single node moody'.split())
            launch(a, steady, counted=True)
            launch(a, steady, ns=400)
            launch(a, steady, ns=600)
            launch(a, single, counted=True)
            launch(a, node, graph=1)
            for work in (1, 2):
                launch(a, moody, work, counted=True)
                launch(a, moody, work)
    """), "--once")  # fmt: skip
    assert run.stdout == "ran\n" and "of 2" not in run.stderr
    kernels = {row["kernel"]: row for row in shell.report()["kernels"]}
    found = rates(kernels[name] for name in ("steady", "single", "node", "moody"))
    assert found == [10e9, None, None, None]
    assert kernels["steady"]["metrics"]["flop_count_sp"] == 5000
    for label in (
        "rates are estimates",
        "only launch of its shape",
        "CUDA graph",
        "differ in their",
    ):
        assert label in words(run.stderr)


def nvprof(shell, *options):
    run = shell.run("nvprof", "--csv", *options, *shell.program(program("print('ran')\n" + ONE)))
    rows = csv.reader(line for line in run.stderr.splitlines() if line.startswith('"Test GPU'))
    return run, {row[3]: row[-1] for row in rows}


def test_nvprof_runs_twice_only_for_a_metric_that_needs_it(shell):
    run, values = nvprof(shell, "--metrics", "gld_throughput,flop_count_sp,sm_efficiency")
    assert run.stdout == "ran\n" and "run 2 of 2" in run.stderr
    assert values == {
        "gld_throughput": "2.980232GB/s",
        "flop_count_sp": "5000",
        "sm_efficiency": "50.000000%",
    }
    run, values = nvprof(shell, "--metrics", "achieved_occupancy")
    assert values == {"achieved_occupancy": "0.250000"} and "of 2" not in run.stderr
    run, values = nvprof(shell, "--metrics", "all")
    assert "flop_count_sp" in values and "of 2" not in run.stderr
