"""The hooks by which pip builds from source (PEP 517). They run `make`, like any other build."""

from __future__ import annotations

import os
import platform
import re
import subprocess
from pathlib import Path

import archives
import layout
from help_text import read_help
from layout import ROOT

SOURCES = """CMakeLists.txt LICENSE Makefile README.md pyproject.toml
    docs examples packaging src tools web"""


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    subprocess.run(["make", "all"], cwd=ROOT, check=True)
    build = ROOT / os.environ.get("BUILD", "build")
    text = read_help(build / layout.PROGRAM)
    files = layout.installation(build, text)
    # It needs this machine's glibc, so it is no manylinux wheel.
    platforms = [f"linux_{platform.machine()}"]
    return archives.write_wheel(files, Path(wheel_directory), text.version, platforms).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    files = {
        str(path.relative_to(ROOT)): path.read_bytes()
        for name in SOURCES.split()
        for path in [ROOT / name, *ROOT.glob(f"{name}/**/*")]
        if path.is_file() and "__pycache__" not in path.parts
    }
    [version] = re.findall(r"project\(warpmeter VERSION (\S+)", files["CMakeLists.txt"].decode())
    files["PKG-INFO"] = archives.metadata(version)
    return archives.write_tarball(files, Path(sdist_directory), f"warpmeter-{version}").name
