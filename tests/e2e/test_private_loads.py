"""Runtimes before CUDA 12 load modules unseen, and their code is found in the loaded libraries."""

import pytest
from harness import WARPS

USE = ["function=add_to_total", "launch", "function=add_factor", "factor=20", "launch"]
USE += ["show=total", "show"]


def load_among(machine, library, *others):
    held = [f"hold={machine.images[other]}" for other in others]
    return [*held, machine.load(library, "private-embedded")]


@pytest.mark.parametrize("form", ["raw", "lz4", "mixed", "ptx"])
def test_twins_share_globals_and_constants(machine, length, form):
    run = machine.profile(*load_among(machine, f"lib.fatbin-{form}.so"), *USE)
    assert run.stdout == "total 103\nout 20 0\n"
    counts = [launch["metrics"]["inst_executed"] for launch in run.launches]
    assert counts == [WARPS * length["add_to_total"], WARPS * length["add_factor"]]


@pytest.mark.parametrize("rival", ["lib.other-kernel.so", "lib.other-variable.so"])
@pytest.mark.parametrize("rival_is_loaded", [False, True])
def test_the_modules_other_symbols_tell_namesakes_apart(machine, rival, rival_is_loaded):
    true, false = (rival, "libours.so") if rival_is_loaded else ("libours.so", rival)
    run = machine.profile(
        *load_among(machine, true, false), *USE, options=["--skip-library", false]
    )
    if rival_is_loaded or "kernel" in rival:
        assert run.twins == [True, True]
    else:  # A variable that the driver does not show proves nothing.
        assert ["several fatbins" in launch["skipped"] for launch in run.launches] == [True, True]


def test_copies_of_one_fatbin_are_no_rivals(machine):
    run = machine.profile(*load_among(machine, "libours.so", "libvendor.so"), *USE)
    assert run.twins == [True, True]


def test_namesakes_that_cannot_be_told_apart_are_skipped(machine):
    run = machine.profile(*load_among(machine, "libours.so", "lib.other-code.so"), *USE)
    assert run.twins == [False, False]
    assert "several fatbins" in run.launches[0]["skipped"]


def test_code_that_no_library_holds_is_skipped(machine):
    run = machine.profile(machine.load(how="private-data"), *USE)
    assert run.twins == [False, False]
    assert "no loaded program or library" in run.launches[0]["skipped"]


def test_its_library_can_be_skipped(machine):
    steps = [*load_among(machine, "libvendor.so"), *USE]
    run = machine.profile(*steps, options=["--skip-library", "libvendor.*"])
    assert ["--skip-library" in launch["skipped"] for launch in run.launches] == [True, True]


def test_a_library_whose_file_is_gone(machine):
    run = machine.client("loading.from_a_deleted_library", machine.images["libours.so"])
    assert run.twins == [True]


def test_a_library_that_takes_anothers_place(machine):
    libraries = [machine.images[name] for name in ("libours.so", "lib.other-kernel.so")]
    run = machine.client("loading.from_one_library_after_another", *libraries, mode="count")
    assert run.stdout == "total 103\n" * 2
    assert run.twins == [True, True]
