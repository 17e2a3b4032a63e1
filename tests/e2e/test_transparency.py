"""The program cannot tell that twins run. Machine.profile compares it with a run on its own."""

import re

import pytest
from harness import AGENT, WARPMETER, hooked_symbols, output_of

LOADS = ["module-data", "library-data"]


@pytest.mark.parametrize("how", LOADS)
@pytest.mark.parametrize("image", ["cubin", "ptx"])
def test_twins_and_originals_share_globals(machine, image, how):
    steps = [machine.load(image, how), "function=add_to_total", "launches=4", "show=total"]
    run = machine.profile(*steps, options=["-s", "1", "-c", "2"])
    assert run.twins == [False, True, True, False]
    assert run.stdout == "total 112\n"


def test_two_loads_of_one_image_keep_their_own_globals(machine):
    once = [machine.load(), "function=add_to_total", "launch", "show=total"]
    run = machine.profile(*once, *once)
    assert run.twins == [True, True]
    assert run.stdout == "total 103\ntotal 103\n"


# As CUDA asks of a program whose kernels wait for each other.
PRELOAD = ["function=add_factor", "function=raise_flag"]


@pytest.mark.parametrize("how", LOADS)
@pytest.mark.parametrize("stream", [[], ["stream=new"], ["stream=per-thread"]], ids="".join)
def test_constants_are_copied_in_stream_order(machine, how, stream):
    # The stream is held up until all is queued, so a copy made at launch time would be stale.
    hold_up = [machine.load(how=how), *PRELOAD, "function=wait_for_flag", *stream, "launch"]
    add = ["function=add_factor", "launch", "factor=20", "launch", "factor=300", "launch"]
    release = ["stream=new", "function=raise_flag", "launch", "show"]
    run = machine.profile(*hold_up, *add, *release)
    assert run.twins == [True] * 5
    assert run.stdout == "out 327 1\n"


def test_kernels_that_wait_for_each_other_run_side_by_side(machine):
    waiters = ["function=wait_for_flag", "stream=new", "launch", "stream=new", "launch"]
    release = ["stream=new", "function=raise_flag", "launch", "show"]
    run = machine.profile(machine.load(), *PRELOAD, *waiters, *release)
    assert run.twins == [True] * 3
    last_load = max(i for i, event in enumerate(run.journal) if event in run.events("twin"))
    assert last_load < run.journal.index(run.driver_launches[0])


def test_no_twin_is_loaded_while_another_stream_may_be_waiting_for_its_kernel(machine):
    waiter = ["function=wait_for_flag", "stream=new", "launch"]
    release = ["stream=new", "function=raise_flag", "launch", "show", "launch"]
    run = machine.profile(machine.load(), *waiter, *release)
    assert run.twins == [True, False, True]
    assert "another stream" in run.launches[1]["skipped"]


def test_nothing_waits_between_launches(machine):
    run = machine.profile(machine.load(), "function=fill", "launches=50")
    first = run.journal.index(run.driver_launches[0])
    last = max(i for i, event in enumerate(run.journal) if event.get("kernel") == "fill")
    assert run.twins == [True] * 50
    assert [event for event in run.journal[first:last] if event["event"] == "wait"] == []


def test_attributes_reach_the_twin_even_when_they_change(machine):
    first = ["carveout=25", "cache-config=1", "launch"]
    second = ["allow-shared=100000", "shared=100000", "carveout=75", "cache-config=2", "launch"]
    run = machine.profile(machine.load(), "function=fill", *first, *second)
    assert run.twins == [True, True]
    assert [launch["carveout"] for launch in run.driver_launches] == [25, 75]


@pytest.mark.parametrize("mistake", ["block=2048", "shared=100000"])
def test_a_bad_launch_fails_as_it_would_have(machine, mistake):
    run = machine.profile(machine.load(), "function=fill", "launch", mistake, "launch", code=3)
    assert run.stdout == "cuLaunchKernel failed with 1\n"
    assert len(run.counted) == 1


@pytest.mark.parametrize("code", [0, 1, 42])
def test_the_exit_code_is_the_programs(machine, code):
    run = machine.profile(machine.load(), "function=fill", "launch", f"exit={code}", code=code)
    assert run.stdout == ""
    assert "fill" in run.stderr


def test_stdin_and_stdout_are_the_programs(machine):
    program = machine.program(machine.load(), "function=fill", "launch", "show")
    run = machine.run(["sh", "-c", 'cat; "$@"', "sh", *program], options=[], stdin="typed\n")
    assert run.stdout == "typed\nout 3 5\n"
    assert len(run.counted) == 1


def test_the_agent_exports_only_its_hooks():
    others = {
        "dlsym",
        "_exit",
        "_Exit",
        "InitializeInjectionNvtx2",
        "InitializeInjectionNvtxExtension",
    }
    listing = output_of("nm", "--dynamic", "--defined-only", AGENT)
    assert {line.split()[-1] for line in listing.splitlines()} == hooked_symbols() | others


@pytest.mark.parametrize("binary", [AGENT, WARPMETER], ids=lambda path: path.name)
@pytest.mark.unsanitized
def test_only_glibc_is_needed_to_run(binary):
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", output_of("readelf", "--dynamic", binary))
    glibc = r"(lib(c|m|dl|rt|pthread)|ld-linux[\w-]*)\.so\.\d"
    assert "libc.so.6" in needed
    assert [name for name in needed if not re.fullmatch(glibc, name)] == []


def test_no_library_of_nvidias_but_the_driver_is_sought(machine):
    run = machine.profile(machine.load(), "function=fill", "launch", env={"LD_DEBUG": "files"})
    sought = set(re.findall(r"file=(?:\S*/)?(lib(?:cu|nv|pcs)\w*)", run.stderr))
    assert run.twins == [True]
    assert sought == {"libcuda"}
