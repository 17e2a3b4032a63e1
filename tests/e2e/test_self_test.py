"""No twin runs on an untried architecture until the self-test has passed there.

The fake runs no probes, so it always fails. A pass is planted in the cache; tests/gpu earns one.
"""

import json
import os
import re
import shutil
import stat
import subprocess
from collections import Counter
from itertools import product

import pytest
from harness import FAKE_DRIVER, KERNEL_NS, WARPMETER, output_of

FORCED = {"WARPMETER_SELF_TEST": "always"}
ANNOUNCEMENT = "testing warpmeter's probes"


def run_fill(machine, *first, env=FORCED, mode="count"):
    steps = [*first, machine.load("fatbin-mixed"), "function=fill", "launches=2", "show"]
    run = machine.run(machine.program(*steps, way="dlsym"), [], env, mode=mode)
    assert (run.code, run.stdout) == (0, "out 3 5\n"), run.stderr
    return run


def verdicts(machine):
    return sorted(machine.cache.glob("warpmeter/self-test/*"))


def plant_pass(machine):
    (verdict,) = verdicts(machine)
    verdict.write_text(re.sub("failed: .*", "passed", verdict.read_text()))
    return verdict


def test_hopper_needs_none(machine):
    run = run_fill(machine, env={})
    assert run.twins == [True, True]
    assert not machine.cache.exists()


def test_a_program_without_cuda_needs_none(machine):
    run = machine.run(["true"], [], FORCED)
    assert run.journal == []
    assert not machine.cache.exists()


def test_a_failure_is_remembered_in_private_and_leaves_timing_by_events(machine):
    counted = run_fill(machine)
    assert ANNOUNCEMENT in counted.stderr
    assert counted.twins == [False, False]
    for launch in counted.launches:
        assert re.search("self-test.* failed .*counting: .* did not see every", launch["skipped"])
    (verdict,) = verdicts(machine)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (verdict, verdict.parent)] == [
        0o600,
        0o700,
    ]

    timed = run_fill(machine, mode="time")
    assert ANNOUNCEMENT not in timed.stderr
    assert {launch["kernel"] for launch in timed.events("launch")} == {"fill"}
    assert timed.twins == [False, False]
    for method, reason, duration in timed.query(
        "SELECT timed_by, fallback, duration_ns FROM launches"
    ):
        assert (method, reason) == ("events", counted.launches[0]["skipped"])
        assert duration >= KERNEL_NS


@pytest.mark.parametrize(
    ("twins", "reason"),
    [
        ("miscompute", "best probes changed what warpmeter_test_share computes"),
        ("fault", "warpmeter_test_share gave FAKE_ERROR_700"),
        ("hang", "it hung"),
    ],
)
def test_bad_probes_harm_only_the_tests_own_process(machine, twins, reason):
    seconds = "3" if twins == "hang" else "60"
    env = {**FORCED, "FAKE_CUDA_TWINS": twins, "WARPMETER_SELF_TEST_SECONDS": seconds}
    run = run_fill(machine, env=env)
    assert run.twins == [False, False]
    assert reason in run.launches[0]["skipped"]


def test_a_test_that_could_not_run_is_tried_again(machine):
    env = {**FORCED, "FAKE_CUDA_FAIL": "cuMemsetD32_v2"}
    assert "could not run" in run_fill(machine, env=env).launches[0]["skipped"]
    assert ANNOUNCEMENT in run_fill(machine).stderr


def test_a_pass_holds_for_one_gpu_and_driver(machine, tmp_path):
    run_fill(machine)
    plant_pass(machine)
    passed = run_fill(machine)
    assert passed.twins == [True, True]
    assert ANNOUNCEMENT not in passed.stderr

    assert run_fill(machine, "device=1").twins == [False, False]
    machine.driver = tmp_path
    shutil.copy(FAKE_DRIVER / "libcuda.so.1", tmp_path)
    assert run_fill(machine).twins == [False, False]
    assert len(verdicts(machine)) == 3


def test_only_the_gpu_that_needs_it_is_tested(machine):
    hopper = [machine.load(), "function=fill", "launch"]
    run = run_fill(machine, *hopper, "device=1", env={"FAKE_CUDA_SM": "90,80"})
    assert run.twins == [True, False, False]
    assert re.search("self-test.* sm_80", run.launches[1]["skipped"])
    (verdict,) = verdicts(machine)
    assert verdict.read_text().startswith("gpu: Fake GPU 1, sm_80\n")


@pytest.mark.parametrize("flaw", ["cut short", "open to others", "a link"])
def test_a_doubtful_pass_counts_for_nothing_and_is_replaced(machine, tmp_path, flaw):
    run_fill(machine)
    verdict = plant_pass(machine)
    if flaw == "cut short":
        verdict.write_bytes(verdict.read_bytes()[:-1])
    elif flaw == "open to others":
        verdict.chmod(0o666)
    else:
        verdict.symlink_to(verdict.rename(tmp_path / "elsewhere"))
    run = run_fill(machine)
    assert ANNOUNCEMENT in run.stderr
    assert run.twins == [False, False]
    assert verdict.lstat().st_mode == stat.S_IFREG | 0o600
    assert verdict.read_text().splitlines()[-1].startswith("failed: ")


def test_no_cache_is_no_error(machine):
    machine.cache.write_text("a file, where a folder should be")
    run = run_fill(machine)
    assert run.stderr.count(ANNOUNCEMENT) == 1
    assert " failed " in run.launches[0]["skipped"]


@pytest.mark.unsanitized
def test_ranks_that_start_together_share_one_test(machine):
    program = machine.program(machine.load(), "function=fill", "launch")
    script = 'for rank in 1 2 3; do "$@" & done; wait'
    run = machine.run(["sh", "-c", script, "sh", WARPMETER, "count", *program], env=FORCED)
    assert run.stderr.count(ANNOUNCEMENT) == 1
    assert run.twins == [False] * 3


def test_an_interrupted_test_leaves_nothing_behind(machine, tmp_path_factory):
    temporary = tmp_path_factory.mktemp("t")
    env = {**FORCED, "FAKE_CUDA_TWINS": "hang", "TMPDIR": str(temporary)}
    run = machine.run(machine.program(), ["--timeout", "1"], env)
    assert ANNOUNCEMENT in run.stderr
    assert [verdict.read_text() for verdict in verdicts(machine)] == [""]
    assert list(temporary.iterdir()) == []


def old_tool(name):
    return os.environ.get(f"NVIDIA_{name}") or pytest.skip(f"`make test` sets NVIDIA_{name}")


def compile_kernels(folder, sm):
    """Volta and the Jetsons before Thor have drivers with older compilers."""
    ptx, cubin = folder / "test.ptx", folder / "test.cubin"
    texts = re.findall(rb"\.version [^\0]+", WARPMETER.read_bytes())
    ptx.write_bytes(next(text for text in texts if b"warpmeter_test_share" in text))
    compiler = old_tool("PTXAS_11") if sm in (70, 72, 87) else "ptxas"
    output_of(compiler, f"-arch=sm_{sm}", ptx, "-o", cubin)
    return cubin


@pytest.mark.parametrize("sm", [70, 72, 75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121])
def test_its_kernels_take_every_probe_on_every_architecture(images, tmp_path, sm):
    cubin = compile_kernels(tmp_path, sm)
    for style, probes in product(["best", "plain", "spilling"], ["count", "memory", "trace"]):
        command = [WARPMETER, "inspect", cubin, "--format=json", "--rewrite", probes]
        env = {**os.environ, "WARPMETER_PROBES": style}
        told = json.loads(subprocess.check_output([*command, "--out", tmp_path], env=env))
        assert [kernel["skipped"] for kernel in told["kernels"]] == [None] * 3, (style, probes)


@pytest.mark.parametrize("sm", [72, 87, 120])
def test_compilers_keep_the_instructions_that_it_counts(images, tmp_path, sm):
    disassembler = "nvdisasm" if sm >= 75 else old_tool("NVDISASM_12")
    code = output_of(disassembler, "-c", compile_kernels(tmp_path, sm))
    counted = Counter(re.findall(r" (FFMA|DFMA|LDG|STG|LDS|STS)\b", code))
    assert counted == {"FFMA": 2, "DFMA": 1, "LDG": 3, "STG": 3, "LDS": 1, "STS": 1}
