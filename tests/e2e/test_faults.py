"""The report names the kernel that faulted, or all that it may have been, and never another."""

import pytest

FAULTS = {"FAKE_CUDA_FAIL": "add_to_total"}
BLAMED = "A kernel faulted with FAKE_ERROR_700: add_to_total."

pytestmark = pytest.mark.parametrize("mode", ["count", "time"])


def notices(machine, mode, scenario, *arguments, env=None, options=()):
    run = machine.client(
        f"hard.{scenario}",
        machine.images["cubin"],
        *arguments,
        mode=mode,
        env=FAULTS | (env or {}),
        options=options,
    )
    assert run.stdout == "700\n"
    return [text for text in run.column("SELECT text FROM wm_notice") if "fault" in text]


@pytest.mark.parametrize("options", [[], ["-k", "fill"]], ids=["measured", "unmeasured"])
@pytest.mark.parametrize("wait", ["cuCtxSynchronize", "cuStreamSynchronize"])
def test_kernels_that_were_waited_for_are_cleared(machine, mode, wait, options):
    assert notices(machine, mode, "fault_after_waits", wait, options=options) == [BLAMED]


def test_kernels_behind_its_collector_are_cleared(machine, mode):
    assert notices(machine, mode, "fault_in_queue") == [BLAMED]


def test_unmeasured_kernels_are_all_suspects(machine, mode):
    (notice,) = notices(machine, mode, "fault_in_queue", options=["-k", "add_factor"])
    assert "to end: wait_for_flag, add_to_total, fill. " in notice
    assert "CUDA_LAUNCH_BLOCKING=1" in notice


def test_a_blocking_launch_names_its_kernel(machine, mode):
    blocking = {"FAKE_CUDA_BLOCKING": "1", "CUDA_LAUNCH_BLOCKING": "1"}
    assert notices(machine, mode, "fault_in_launch", env=blocking) == [BLAMED]
