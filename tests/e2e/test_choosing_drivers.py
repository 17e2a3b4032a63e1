"""The agent binds to the libcuda that the program chose, and leaves that choice alone."""

import shutil

import pytest
from harness import FAKE_DRIVER, PROGRAMS

MODES = ["count", "time"]


@pytest.fixture
def compatible(machine, tmp_path):
    """A newer driver, outside the search path, which leads to an older one."""
    machine.driver = FAKE_DRIVER / "11040"
    return shutil.copy(FAKE_DRIVER / "libcuda.so.1", tmp_path / "libcuda.so")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("how", ["probing_in_children", "unloading_the_system_driver"])
def test_as_julia_does(machine, compatible, how, mode):
    run = machine.client(
        f"loading.after_{how}",
        compatible,
        machine.images["cubin"],
        mode=mode,
        options=["--profile-from-start", "off"],
    )
    assert run.stdout.endswith("total 109\ndriver 13000\n")
    assert run.twins == [False, True, False]
    assert run.measured_grids == [2]
    assert "two CUDA drivers" not in run.stderr


def test_a_second_driver_runs_unprofiled_and_is_named(machine, compatible):
    run = machine.client("loading.with_both", compatible, machine.images["cubin"], mode="count")
    assert run.twins == [True, True, False] + [False] * 3
    assert "two CUDA drivers" in " ".join(run.stderr.split())


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("way", ["dlsym", "dlsym-default", "proc-address-v2"])
def test_as_under_wsl2(machine, way, mode):
    machine.driver = PROGRAMS / "forwarder"
    env = {"FORWARDED_LIBCUDA": str(FAKE_DRIVER / "libcuda.so.1")}
    steps = [machine.load(), "function=add_to_total", "launches=2", "show=total"]
    run = machine.profile(*steps, way=way, mode=mode, env=env)
    assert run.twins == [True, True]
    assert len(run.counted) == 2
    if mode == "time":
        assert run.column("SELECT count(*) FROM calls WHERE name = 'cuLaunchKernel'") == [2]
