"""Each release does what a plain build does; that for aarch64 runs under qemu, on glibc 2.17."""

import pytest
from releases import BUILD, CPUS, ROOT, WARPMETER, output_of

import harness  # isort: skip

WAYS = ["linked", "dlsym", "dlsym-default", "proc-address", "proc-address-v2"]
FORMS = ["arguments", "extra", "ex", "ex-extra", "cooperative"]

pytestmark = pytest.mark.parametrize("cpu", CPUS)


@pytest.fixture
def machine(machine_with, releases, cpu):
    return machine_with(releases[cpu], cpu)


@pytest.fixture
def warpmeter(runnable, releases, cpu):
    return runnable(cpu, releases[cpu] / "bin" / "warpmeter")


@pytest.mark.parametrize("way", WAYS)
def test_launches_are_counted_however_the_driver_is_reached(machine, way):
    launches = [f"launch={form}" for form in FORMS]
    run = machine.profile(machine.load(), "function=fill", *launches, "show", way=way)
    assert run.stdout == "out 3 5\n"
    assert run.twins == [True] * len(FORMS)
    flops = [launch["metrics"]["flop_count_sp"] for launch in run.launches]
    assert flops == [2 * harness.THREADS] * len(FORMS)


@pytest.mark.parametrize("image", ["fatbin-lz4", "fatbin-zstd"])
def test_compressed_code_gives_a_plain_builds_counts(machine_with, releases, cpu, image):
    def counts(machine):
        steps = ["function=add_to_total", "launch", "show=total", "function=fill", "threads=2"]
        run = machine.profile(machine.load(image), *steps, "fork")
        assert set(run.twins) == {True}
        return [(launch["kernel"], launch["metrics"]) for launch in run.launches]

    assert counts(machine_with(releases[cpu], cpu)) == counts(machine_with(BUILD))


def test_launches_are_timed(machine):
    run = machine.profile(machine.load(), "function=fill", "launches=3", "show", mode="time")
    assert [launch["duration_ns"] >= harness.KERNEL_NS for launch in run.launches] == [True] * 3
    assert run.column("SELECT count(*) FROM calls WHERE name = 'cuLaunchKernel'") == [3]


@pytest.mark.parametrize("way", ["dlsym", "proc-address-v2"])
def test_thunks_hand_on_floats_structs_and_long_lists_of_arguments(machine, way):
    run = machine.run([harness.PROGRAMS / "awkward_calls", way], options=[], mode="time")
    assert (run.code, run.stdout) == (0, "0\n0\n1\n")
    assert [event["values"] for event in run.events("arguments")] == [
        [7, 1.5, -2.25],
        ["0123456789abcdef" * 4, 9],
        [*range(101, 117)],
    ]
    assert run.query("SELECT name, result FROM calls ORDER BY call")[-3:] == [
        ("cuTexRefSetMipmapLevelClamp", 0),
        ("cuIpcOpenMemHandle", 0),
        ("cuTensorMapEncodeIm2colWide", 1),
    ]


def test_dlsym_answers_as_it_would_have(machine):
    symbols = [harness.PROGRAMS / "symbols"]
    alone, profiled = machine.run(symbols), machine.run(symbols, options=[])
    assert alone.stdout.startswith("next is libc's\n")
    assert profiled.stdout == alone.stdout


@pytest.mark.parametrize("form", ["table", "json"])
def test_real_recordings_give_a_plain_builds_reports(warpmeter, form):
    recordings = sorted(ROOT.glob("examples/recordings/*.wm"))
    assert recordings
    for recording in recordings:
        arguments = ["report", recording, "--format", form]
        assert output_of(warpmeter, *arguments) == output_of(WARPMETER, *arguments)


def test_twins_are_a_plain_builds_to_the_byte(warpmeter, images, tmp_path):
    def twins(program, folder):
        output_of(program, "inspect", images["fatbin-mixed"], "--rewrite", "count", "--out", folder)
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    expected = twins(WARPMETER, tmp_path / "plain")
    assert expected
    assert twins(warpmeter, tmp_path / "release") == expected
