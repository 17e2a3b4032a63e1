"""Where the releases are, and what every installation has in common."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "tests" / "e2e"))

from harness import BUILD, WARPMETER, output_of  # noqa: E402

DIST = Path(os.environ.get("WARPMETER_DIST", ROOT / "dist"))
VERSION = output_of(WARPMETER, "--version").split()[1]
CPUS = ["x86_64", "aarch64"]
BINARIES = ["bin/warpmeter", "lib/libwarpmeter-agent.so"]
MAN_PAGE = "share/man/man1/warpmeter.1"
COMPLETIONS = {
    "bash": "share/bash-completion/completions/warpmeter",
    "zsh": "share/zsh/site-functions/_warpmeter",
    "fish": "share/fish/vendor_completions.d/warpmeter.fish",
}
INSTALLED = {*BINARIES, MAN_PAGE, *COMPLETIONS.values(), "share/doc/warpmeter/LICENSE"}


def release_build(cpu):
    return BUILD / "release" / cpu


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)
