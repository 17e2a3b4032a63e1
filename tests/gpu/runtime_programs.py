"""Builds runtimes/ against each real CUDA runtime. The older ones come from conda-forge."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import programs
from programs import FOLDER, HERE, SM_90

ROOT = HERE.parents[1]
FETCHED = ROOT / ".deps" / "cudart"
PACKAGES = {
    "10.2": "cudatoolkit",
    "11.2": "cudatoolkit",
    "11.8": "cudatoolkit",
    "12.6": "cuda-cudart",
}
PLUGINS = ("plugin_1.so", "plugin_2.so")
OLD_DRIVER = "runtime-10.2/driver/libcuda.so.1"

# Launches and compression as older compilers made them.
FLAGS = (*SM_90, "-legacy-launch-seq", "-Xfatbin=-compress-all", "--compress-mode=speed")
FLAGS += ("-Xcompiler=-fPIC,-fno-gnu-unique",)
UNITS = {
    "program": [("main", ()), ("second", ()), *(("namesake", (f"-DVARIANT={n}",)) for n in (1, 2))],
    **{name: [("plugin", (f"-DVARIANT={n}",))] for n, name in enumerate(PLUGINS, 1)},
}


def toolkit_version() -> str:
    return programs.compiler_version().rsplit(".", 1)[0]


def versions() -> list[str]:
    return list(dict.fromkeys([*PACKAGES, toolkit_version()]))


def folder_name(version: str) -> str:
    return f"runtime-{version}"


def library_in(*folders: Path) -> Path | None:
    """By its soname, which is the shortest name with a version."""
    found = [path for folder in folders for path in folder.glob("libcudart.so.*")]
    return min(found, key=lambda path: len(path.name), default=None)


def fetch(version: str) -> None:
    """Keeps one small file of a package that may take gigabytes."""
    if not shutil.which("micromamba"):
        return
    with tempfile.TemporaryDirectory(prefix="warpmeter-cudart-") as root:
        command = ["micromamba", "create", "--yes", "--root-prefix", root, "--name", "cuda"]
        command += ["--override-channels", "--channel", "conda-forge"]
        subprocess.run(
            [*command, f"{PACKAGES[version]}={version}"],
            env=os.environ | {"CONDA_OVERRIDE_CUDA": version},
            capture_output=True,
            timeout=1800,
            check=False,
        )
        if library := library_in(Path(root) / "envs" / "cuda" / "lib"):
            (FETCHED / version).mkdir(parents=True, exist_ok=True)
            shutil.copy(library, FETCHED / version)


def provide(version: str) -> Path | None:
    """The runtime's library, copied into the build, so that it travels with it."""
    folder = FOLDER / folder_name(version)
    sources = programs.toolkit_libraries() if version == toolkit_version() else [FETCHED / version]
    if not library_in(folder, *sources) and version in PACKAGES:
        fetch(version)
    if not library_in(folder) and (library := library_in(*sources)):
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, folder)
    return library_in(folder)


def link(name: str, library: Path) -> None:
    units = [(f"runtimes/{unit}.cu", FLAGS + flags) for unit, flags in UNITS[name]]
    flags = ["-cudart=none", "-cudadevrt=none", "--no-device-link", "-ldl", "-Xlinker=-s"]
    flags += ["-shared"] if name in PLUGINS else []
    wanted = programs.digest(*flags, *(programs.recipe((source,), own) for source, own in units))
    target = library.with_name(name)
    if programs.is_fresh(target, wanted):
        return
    for unit in units:
        programs.compile_source(*unit)
    objects = [str(programs.object_path(*unit)) for unit in units]
    programs.make(target, wanted, [*objects, *flags, f"-L{library.parent}", f"-l:{library.name}"])


def build_old_driver(runtime: Path) -> None:
    """Today's driver, seen through only the entry points that CUDA 10.2 has."""
    symbol = r"\bcu[A-Z]\w+"
    later = re.findall(symbol, (ROOT / "tests/fake_driver/later_entry_points.txt").read_text())
    declared = re.findall(rf"X[(,] ?({symbol})", (ROOT / "src/cuda/driver.h").read_text())
    sought = re.findall(rf"(?<=\0){symbol}(?=\0)", runtime.read_bytes().decode("latin-1"))
    names = sorted({*sought, *declared} - {*later})
    header, source = FOLDER / "runtime-10.2" / "names.h", "../e2e/program/forwarder.c"
    text = "#define NAMES(X) " + " ".join(f"X({name})" for name in names) + "\n"
    header.write_text(text)
    flags = ["-shared", "-cudart=none", "-cudadevrt=none", "--no-device-link", "-Xcompiler=-fPIC"]
    flags += ["-Xlinker=-s,-soname,libcuda.so.1", "-ldl", f"--pre-include={header}"]
    programs.make(
        FOLDER / OLD_DRIVER, programs.digest(text, (HERE / source).read_text()), [source, *flags]
    )


def build() -> None:
    for version in versions():
        if library := provide(version):
            for name in UNITS:
                link(name, library)
            if version == "10.2":
                build_old_driver(library)
