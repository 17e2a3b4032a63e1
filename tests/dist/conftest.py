import os
import runpy
import shlex

import pytest
from releases import CPUS, DIST, ROOT, VERSION, output_of, release_build

import harness  # isort: skip


@pytest.fixture(scope="session")
def releases(tmp_path_factory):
    """Each tarball, unpacked and then moved to a folder whose name LD_PRELOAD cannot hold."""
    if "WARPMETER_SHELLS" not in os.environ:
        pytest.skip("these tests need `make test-dist`")
    folder = tmp_path_factory.mktemp("releases")
    prefixes = {}
    for cpu in CPUS:
        stem = f"warpmeter-{VERSION}-linux-{cpu}"
        output_of("tar", "-C", folder, "-xzf", DIST / f"{stem}.tar.gz")
        prefixes[cpu] = (folder / stem).rename(folder / f"my {cpu}: tools")
    return prefixes


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    images = runpy.run_path(ROOT / "tests" / "e2e" / "conftest.py")["Images"]
    return images(tmp_path_factory.mktemp("images"))


@pytest.fixture(scope="session")
def runnable(tmp_path_factory):
    """Gives a path that runs a CPU's program: for aarch64, a script that starts qemu."""

    def script_for(cpu, program):
        if cpu == "x86_64":
            return program
        sysroot = f"{os.environ['WARPMETER_TOOLCHAINS']}/gcc-{cpu}/{cpu}-conda-linux-gnu/sysroot"
        script = tmp_path_factory.mktemp(cpu) / program.name
        command = shlex.join([f"qemu-{cpu}", "-L", sysroot, str(program)])
        script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        script.chmod(0o755)
        return script

    return script_for


@pytest.fixture
def machine_with(releases, runnable, images, tmp_path_factory, monkeypatch):
    """Gives the end-to-end tests' machine, with the warpmeter of that prefix and CPU."""

    def machine_for(prefix, cpu="x86_64"):
        built, programs = release_build(cpu) / "tests" / "dist", tmp_path_factory.mktemp(cpu)
        for name in ("awkward_calls", "linked_program", "program", "symbols"):
            (programs / name).symlink_to(runnable(cpu, built / "e2e" / name))
        monkeypatch.setattr(harness, "PROGRAMS", programs)
        monkeypatch.setattr(harness, "WARPMETER", runnable(cpu, prefix / "bin" / "warpmeter"))
        monkeypatch.setattr(harness, "FAKE_DRIVER", built / "fake_driver")
        return harness.Machine(tmp_path_factory.mktemp("runs"), images)

    return machine_for
