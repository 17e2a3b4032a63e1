"""A launch that is not counted runs unchanged, and the recording says why."""

import pytest
from harness import NOTHING


def assert_ran_uncounted(run, reason=""):
    assert run.stdout == "out 3 5\n"
    assert run.twins == [False, False]
    assert len(run.launches) == 2
    for launch in run.launches:
        assert launch["kernel"] == "fill"
        assert launch["skipped"]
        assert reason in launch["skipped"]
        assert launch["metrics"].get("inst_executed") is None


FILL_TWICE = ["function=fill", "launches=2", "show"]


@pytest.mark.parametrize(
    ("failure", "error"),
    [
        ("twin-load", "FAKE_ERROR_200"),
        ("twin-launch", "FAKE_ERROR_701"),
        ("cuMemHostRegister_v2", "FAKE_ERROR_2"),
        ("cuLinkComplete", "FAKE_ERROR_2"),
    ],
)
def test_the_original_runs_when_the_driver_refuses(machine, failure, error):
    run = machine.profile(machine.load("ptx"), *FILL_TWICE, env={"FAKE_CUDA_FAIL": failure})
    assert_ran_uncounted(run, error)
    assert error in run.stderr


def test_an_architecture_that_cannot_be_rewritten(machine):
    env = {"FAKE_CUDA_SM": "109"}  # No GPU is, but code for sm_100 runs on it.
    run = machine.profile(machine.load("fatbin-mixed"), *FILL_TWICE, env=env)
    assert_ran_uncounted(run, "sm_109")


def test_a_first_launch_does_not_spoil_another_streams_capture(machine):
    # The fake calls it a misuse to allocate or wait now, unless the thread has relaxed its mode.
    steps = [machine.load(), "function=fill", "stream=per-thread", "graph=begin"]
    run = machine.profile(*steps, "stream=new", "launch", "stream=per-thread", "graph=end")
    assert len(run.counted) == 1


SEQUENCE = ["fill", "add_factor", NOTHING, "fill", "add_to_total", "fill"]


@pytest.mark.parametrize(
    ("options", "selected"),
    [
        (["-k", "fill"], [0, 3, 5]),
        (["-k", "nothing"], [2]),
        (["-k", "quiet::nothing"], [2]),
        (["-k", NOTHING], [2]),
        (["-k", "regex:^add_"], [1, 4]),
        (["-k", "add"], []),
        (["-s", "4"], [4, 5]),
        (["-c", "2"], [0, 1]),
        (["-k", "fill", "-s", "1", "-c", "1"], [3]),
    ],
    ids=str,
)
def test_filters(machine, options, selected):
    steps = [step for name in SEQUENCE for step in (f"function={name}", "launch")]
    run = machine.profile(machine.load(), *steps, options=options)
    names = [SEQUENCE[i] for i in selected]
    assert [i for i, twin in enumerate(run.twins) if twin] == selected
    assert [launch["kernel"] for launch in run.counted] == names
    # Launches that -s passes over may be waiting for later ones, whose twins are loaded early.
    loaded = {twin["kernel"] for twin in run.events("twin")}
    assert loaded >= set(names) if "-s" in options else loaded == set(names)


@pytest.mark.parametrize("glob", ["libvendor.so", "libv*", "*/images*/libvendor.*"])
def test_a_skipped_library_is_left_untouched(machine, glob):
    steps = []
    for library in ("libvendor.so", "libours.so"):
        steps += [machine.load(library, "library-embedded"), "kernel=fill", "launch"]
    run = machine.profile(*steps, options=["--skip-library", glob])
    assert run.twins == [False, True]
    assert len(run.events("twin")) == 1
    assert "--skip-library" in run.launches[0]["skipped"]


def test_no_gpu_is_explained(machine):
    run = machine.profile(env={"FAKE_CUDA_FAIL": "cuInit"}, code=3)
    assert "GPU" in run.stderr
    assert run.launches == []


def test_no_launch_is_explained(machine):
    run = machine.profile(machine.load())
    assert "no kernel" in run.stderr.lower()
