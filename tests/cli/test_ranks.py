"""The ranks of a parallel job: their names, their files and their imbalance."""

import pytest
from cli_harness import ONE_LAUNCH

# Rank r runs `work` r + 1 times, and only rank 2 runs `extra`.
JOB = """
    for rank in {ranks}:
        with Agent(rank=(rank, 3)) as a:
            work, extra = a.kernel('work'), a.kernel('extra')
            for kernel in [work] * (rank + 1) + [extra] * (rank == 2):
                if read_settings()['mode'] == 'time':
                    a.timed(kernel, 1000 * a.launches, 100)
                else:
                    a.run(kernel)
"""


@pytest.mark.parametrize("files", [[[2, 0, 1]], [[1], [2], [0]]])
@pytest.mark.parametrize(
    ("mode", "measure", "unit"), [("time", "gpu_ns", 100), ("count", "inst_executed", 53)]
)
def test_imbalance(shell, files, mode, measure, unit):
    for i, ranks in enumerate(files):
        shell.run(mode, "-o", f"{i}.wm", *shell.program(JOB.format(ranks=ranks)))
    report = shell.report(*shell.files())
    assert [(r["rank"], r["amount"]) for r in report["ranks"]] == [
        (0, unit),
        (1, 2 * unit),
        (2, 4 * unit),
    ]
    assert sorted(launch["rank"] for launch in report["launches"]) == [0, 1, 1, 2, 2, 2, 2]
    ends = {"min_rank": 0, "max_rank": 2}
    assert report["imbalance"] == {
        "measure": measure,
        "min": unit,
        "max": 4 * unit,
        "max_over_mean": pytest.approx(12 / 7),
        **ends,
        "kernels": [
            {"kernel": "work", "min": unit, "max": 3 * unit, "max_over_mean": 1.5, **ends},
            {"kernel": "extra", "min": 0, "max": unit, "max_over_mean": 3, **ends},
        ],
    }
    table = " ".join(shell.run("report", *shell.files()).stdout.replace(" ns", "").split())
    assert "Imbalance between 3 ranks" in table
    assert f"work {unit} 0 {3 * unit} 2 1.50 extra 0 0 {unit} 2 3.00" in table
    assert "rank 1" in shell.run("report", "--by=launch", *shell.files()).stdout


def test_copies_count_and_missing_work_and_ranks_are_named(shell):
    run = shell.time("""
        with Agent(rank=(0, 4)) as a, Agent(rank=(3, 4)) as b:
            a.transfer(PINNED, ON_DEVICE, 8, 0, 70)
            b.launch(b.kernel('k'), SKIPPED, 'no way')
    """)
    assert "between 2 of 4 ranks" in run.stderr
    assert [(r["amount"], r["missing_launches"]) for r in shell.report()["ranks"]] == [
        (70, 0),
        (0, 1),
    ]


def test_without_instructions_another_count_is_compared(shell):
    shell.count(JOB.format(ranks=[0, 1]), "-m", "flop_count_sp")
    imbalance = shell.report()["imbalance"]
    assert (imbalance["measure"], imbalance["max"]) == ("flop_count_sp", 2000)


def test_one_rank_is_named_and_has_no_imbalance(shell):
    assert ", rank 1 of 3" in shell.time(JOB.format(ranks=[1]), "--width=0").stderr
    assert shell.report()["imbalance"] is None
    assert shell.query("SELECT rank, rank_count, launcher FROM processes") == [
        {"rank": 1, "rank_count": 3, "launcher": "mpirun"}
    ]


@pytest.mark.parametrize(
    ("env", "suffix"),
    [
        ({"OMPI_COMM_WORLD_RANK": "3"}, "-rank3"),
        ({"RANK": "2", "LOCAL_RANK": "0", "SLURM_PROCID": "0", "SLURM_STEP_ID": "0"}, "-rank2"),
        ({"SLURM_PROCID": "0"}, ""),
        ({"PMI_RANK": "../x"}, ""),
    ],
)
def test_default_names_hold_the_rank(shell, env, suffix):
    shell.count(ONE_LAUNCH, output=None, env=env)
    assert shell.files() == [shell.program("")[0].rpartition("/")[2] + suffix + ".wm"]


def test_ranks_that_would_replace_each_other_are_warned(shell):
    env = {"OMPI_COMM_WORLD_RANK": "1"}
    assert "replace each other" in shell.count(ONE_LAUNCH, "-f", env=env).stderr
    apart = shell.count(ONE_LAUNCH, "-f", output="%q{OMPI_COMM_WORLD_RANK}.wm", env=env)
    assert "replace each other" not in apart.stderr
