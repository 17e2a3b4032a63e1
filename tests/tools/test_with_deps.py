"""tools/with-deps, with stand-ins for the programs that it asks and the one that installs."""

import os
import subprocess
from pathlib import Path

import pytest

TOOL = Path(__file__).parents[2] / "tools" / "with-deps"


@pytest.fixture
def run_with(tmp_path):
    def run(**scripts):
        scripts = {"cc": "cat", "cmake": "", "ctest": "", **scripts}
        scripts["apt-get"] = f'echo "$*" >>{tmp_path}/asked; exit 100'
        for name, script in scripts.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        (tmp_path / "asked").touch()
        env = {"PATH": f"{tmp_path}:{os.defpath}", "WARPMETER_DEPS": str(tmp_path / "deps")}
        command = [TOOL, "build", "echo", "ran"]
        result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        return result, (tmp_path / "asked").read_text()

    return run


def test_nothing_is_fetched_when_nothing_is_missing(run_with):
    result, asked = run_with()
    assert (result.returncode, result.stdout, result.stderr, asked) == (0, "ran\n", "", "")


def test_only_what_is_missing_is_asked_for_and_a_failure_names_it(run_with):
    result, asked = run_with(cmake="exit 1", cc="! grep lz4.h")
    assert asked.endswith("--no-install-recommends cmake liblz4-dev\n")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.endswith("try again: cmake liblz4-dev\n")
