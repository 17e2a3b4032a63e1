"""Naming the processes of a parallel job."""

import shutil
from pathlib import Path

import pytest

RANKS = "SELECT launcher, rank, rank_count FROM processes ORDER BY rank"
SLURM = {"SLURM_PROCID": "5", "SLURM_NTASKS": "8"}
TORCHRUN = {"RANK": "3", "WORLD_SIZE": "4", "LOCAL_RANK": "1"}
NONE = (None, None, None)


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({**SLURM, "SLURM_STEP_ID": "0"}, ("srun", 5, 8)),
        ({**SLURM, "SLURM_STEP_ID": "0", **TORCHRUN}, ("torchrun", 3, 4)),
        ({"PMI_RANK": "1", "PMI_SIZE": "2"}, ("PMI", 1, 2)),
        ({"PMIX_RANK": "6"}, ("PMIx", 6, None)),
        (SLURM, NONE),
        ({"RANK": "2"}, NONE),
        ({"PMI_RANK": "-1"}, NONE),
        ({"PMI_RANK": "99999999999"}, NONE),
    ],
)
def test_ranks_come_from_the_environment(machine, env, expected):
    assert machine.profile(env=env, mode="time").query(RANKS) == [expected]


@pytest.mark.parametrize("mode", ["time", "count"])
@pytest.mark.unsanitized
def test_open_mpi(machine, mode):
    mpirun = shutil.which("mpirun.openmpi") or pytest.skip("Open MPI is not on PATH")
    prefix = Path(mpirun).parents[1]
    env = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    if prefix not in (Path("/usr"), Path("/")):
        env |= {"OPAL_PREFIX": str(prefix), "PMIX_INSTALL_PREFIX": str(prefix)}
    loopback = ["--mca", "plm", "isolated", "--mca", "oob_tcp_if_include", "lo"]
    program = machine.program(machine.load(), "function=fill", "launch", "show")
    command = [mpirun, "--oversubscribe", "--bind-to", "none", *loopback, "-n", "3", *program]
    run = machine.run(command, [], env, mode=mode)
    assert (run.code, run.stdout) == (0, "out 3 5\n" * 3), run.stderr
    assert run.query(RANKS) == [("mpirun", rank, 3) for rank in range(3)]
    measured = "SELECT rank FROM launches JOIN processes USING (process) WHERE skipped IS NULL"
    assert sorted(run.column(measured)) == [0, 1, 2]
