"""However a program reaches the driver, loads its code and launches it, the launch is counted."""

import pytest
from harness import NOTHING, THREADS, WARPS

WAYS = ["linked", "dlsym", "dlsym-default", "proc-address", "proc-address-v2"]
FORMS = ["arguments", "extra", "ex", "ex-extra", "cooperative"]


def assert_fill_counted(run, length, times=1):
    assert [launch["skipped"] for launch in run.launches] == [None] * times
    assert run.twins == [True] * times
    for launch in run.launches:
        assert launch["kernel"] == "fill"
        assert launch["metrics"]["inst_executed"] == WARPS * length["fill"]
        assert launch["metrics"]["flop_count_sp"] == 2 * THREADS


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("stream", [[], ["stream=new"], ["stream=per-thread"]], ids="".join)
def test_every_form_of_launch(machine, length, way, stream):
    launches = [f"launch={form}" for form in FORMS]
    run = machine.profile(machine.load(), "function=fill", *stream, *launches, "show", way=way)
    assert run.stdout == "out 3 5\n"
    assert_fill_counted(run, length, len(FORMS))


@pytest.mark.parametrize("way", ["linked", "dlsym", "proc-address-v2"])
@pytest.mark.parametrize(
    "how",
    [
        "module-file",
        "module-data",
        "module-data-ex",
        "module-fatbin",
        "library-file",
        "library-data",
        "library-wrapper",
    ],
)
def test_every_call_that_loads(machine, length, way, how):
    run = machine.profile(machine.load("fatbin-zstd", how), "function=fill", "launch", way=way)
    assert_fill_counted(run, length)


@pytest.mark.parametrize("how", ["module-file", "module-data", "library-data"])
@pytest.mark.parametrize(
    "image", ["cubin", "cubin-90a", "fatbin-raw", "fatbin-lz4", "fatbin-zstd", "fatbin-mixed"]
)
def test_every_kind_of_machine_code(machine, length, image, how):
    run = machine.profile(machine.load(image, how), "function=fill", "launch")
    assert_fill_counted(run, length)


def linked_inputs(run):
    return sum(call["name"] == "cuLinkAddData_v2" for call in run.events("call"))


@pytest.mark.parametrize("how", ["module-file", "module-data", "library-data"])
@pytest.mark.parametrize("image", ["ptx", "fatbin-ptx"])
def test_ptx_goes_through_the_linker_once(machine, length, image, how):
    run = machine.profile(machine.load(image, how), "function=fill", "launches=2")
    assert_fill_counted(run, length, 2)
    assert linked_inputs(run) == 1


def test_ptx_is_compiled_with_the_programs_options(machine):
    run = machine.profile(machine.load("ptx", "module-data-ex"), "function=fill", "launch")
    max_registers = {"event": "link_option", "option": 0, "value": 40}
    assert max_registers in run.events("link_option")


@pytest.mark.parametrize(("env", "inputs"), [({}, 0), ({"CUDA_FORCE_PTX_JIT": "1"}, 1)])
def test_the_twin_comes_from_the_entry_that_the_driver_takes(machine, length, env, inputs):
    run = machine.profile(machine.load("fatbin-mixed"), "function=fill", "launch", env=env)
    assert_fill_counted(run, length)
    assert linked_inputs(run) == inputs


@pytest.mark.parametrize(
    ("how", "look_up"),
    [
        ("library-data", "kernel"),
        ("library-data", "kernel-function"),
        ("library-data", "unseen-function"),
        ("module-data", "unseen-function"),
    ],
)
def test_every_kind_of_handle(machine, length, how, look_up):
    run = machine.profile(machine.load(how=how), f"{look_up}=fill", "launch", "launch=ex")
    assert_fill_counted(run, length, 2)


def test_a_kernel_without_parameters(machine, length):
    run = machine.profile(machine.load(), f"function={NOTHING}", "launch=bare")
    assert [launch["metrics"]["inst_executed"] for launch in run.counted] == [
        WARPS * length[NOTHING]
    ]
