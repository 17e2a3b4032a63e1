"""Driver calls under `time`, and cuProfilerStart."""

import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest
from clients.cuda import RUNTIME_OPENING
from harness import CLIENTS

NAMES = "SELECT name FROM calls ORDER BY call"
WAYS = ["dlsym", "proc-address"]


@pytest.mark.parametrize(
    "way", ["linked", "dlsym", "dlsym-default", "proc-address", "proc-address-v2"]
)
def test_calls_are_recorded_in_order_however_the_driver_is_reached(machine, way):
    steps = [machine.load(), "function=fill", "stream=new", "launch", "show"]
    run = machine.profile(*steps, way=way, mode="time")
    start = ["cuInit", "cuDevicePrimaryCtxRetain", "cuMemAlloc", "cuMemcpyHtoDAsync"]
    load = ["cuCtxSynchronize", "cuModuleLoadData", "cuModuleGetFunction"]
    unhooked = [] if way == "linked" else ["cuStreamCreate"]
    assert run.column(NAMES) == [*start, *load, *unhooked, "cuLaunchKernel", "cuMemcpyDtoH"]
    times = run.query("SELECT start_ns, start_ns + duration_ns FROM calls ORDER BY call")
    moments = [moment for span in times for moment in span]
    assert moments == sorted(moments)
    assert run.column("SELECT c.name FROM launches JOIN calls c USING (call)") == ["cuLaunchKernel"]


@pytest.mark.parametrize("way", WAYS)
def test_floats_structs_and_long_lists_of_arguments_pass_through(machine, way):
    run = machine.client("calls.awkward", way=way)
    assert [event["values"] for event in run.events("arguments")] == [
        [7, 1.5, -2.25],
        ["0123456789abcdef" * 4, 9],
        [*range(101, 117)],
    ]
    assert run.query("SELECT name, result FROM calls ORDER BY call")[2:] == [
        ("cuTexRefSetMipmapLevelClamp", 0),
        ("cuIpcOpenMemHandle", 0),
        ("cuTensorMapEncodeIm2colWide", 1),
    ]


@pytest.mark.parametrize("way", WAYS)
def test_bookkeeping_is_left_out(machine, way):
    run = machine.client("calls.bookkeeping", way=way)
    assert run.column(NAMES) == ["cuInit", "cuDevicePrimaryCtxRetain", "cuDevicePrimaryCtxRelease"]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("mode", "owner"), [("time", "libwarpmeter-agent"), ("count", "libcuda")])
def test_the_export_table_is_never_wrapped_and_other_calls_only_for_timing(
    machine, way, mode, owner
):
    symbols = ["cuGetExportTable", "cuStreamQuery"]
    run = machine.client("calls.owners", *symbols, way=way, mode=mode, compare=False)
    assert run.stdout == f"libcuda True\n{owner} True\n"


def test_only_a_runtimes_own_calls_get_its_names(machine):
    names = "SELECT coalesce(runtime_name, name) FROM calls ORDER BY call"
    by_runtime = machine.client("calls.both_apis", way="runtime").column(names)
    assert by_runtime[2:] == [
        *("cudaMalloc", "cudaMemcpy", "cudaStreamQuery"),
        *("cuCtxCreate", "cuMemAlloc"),
    ]
    direct = machine.client("calls.both_apis", way="proc-address")
    assert direct.column(names) == direct.column(NAMES)


def test_the_real_runtime_opens_as_the_agent_expects(machine):
    toolkit = Path(shutil.which("nvcc")).resolve().parents[1]
    runtime = min(toolkit.glob("lib*/libcudart.so.*"))
    client = [sys.executable, CLIENTS / "calls.py", "dlsym", "look_ups_of_a_real_runtime", runtime]
    run = machine.run(client, env={"FAKE_CUDA_LOOK_UPS": "1"})
    order = [event["name"] for event in run.events("look_up")]
    at = order.index(RUNTIME_OPENING[0])
    assert order[at : at + len(RUNTIME_OPENING)] == RUNTIME_OPENING
    assert at < order.index("cuCtxSynchronize") < order.index("cuMemAlloc")
    init = run.journal.index({"event": "call", "name": "cuInit"})
    assert run.journal.index({"event": "look_up", "name": "cuLaunchKernel"}) < init


def test_each_call_names_its_thread(machine):
    run = machine.client("calls.threads", compare=False)
    threads = run.column("SELECT thread FROM calls WHERE name = 'cuStreamQuery'")
    assert Counter(threads) == {int(thread): 500 for thread in run.stdout.split()}


@pytest.mark.parametrize("mode", ["time", "count"])
@pytest.mark.parametrize(("start", "turns"), [("on", [1, 2, 3, 5]), ("off", [2, 3, 5])])
def test_the_program_starts_and_stops_the_profiler(machine, mode, start, turns):
    options = ["--profile-from-start", start]
    image = machine.images["cubin"]
    run = machine.client("calls.profiler_switched", image, mode=mode, options=options)
    assert run.measured_grids == turns
    assert run.twins == [turn in turns for turn in range(1, 6)]
    if mode == "time":
        assert run.column("SELECT bytes FROM transfers WHERE bytes < 9 ORDER BY call") == turns
        assert run.column(NAMES).count("cuLaunchKernel") == len(turns)
        assert run.column("SELECT bytes FROM allocations ORDER BY time_ns") == [4096, 1, 2, 3, 4, 5]
