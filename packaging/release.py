"""`make dist`: builds for each CPU with what `tools/with-deps dist` provides, and packs them."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import archives
import layout
from help_text import read_help

CPUS = ["x86_64", "aarch64"]
HOST_CPU = "x86_64"
# What would bring this machine's headers, libraries or instruction set into a release.
HOST_VARIABLES = {"CFLAGS", "CPATH", "CPPFLAGS", "C_INCLUDE_PATH", "LDFLAGS", "LIBRARY_PATH"}
LIBRARIES = {
    "libzstd": ("Zstandard", "LICENSE"),
    "lz4": ("LZ4", "lib/LICENSE"),
    "sqlite3": ("SQLite", "LICENSE.md"),
}
GCC_NOTICE = """\
GCC's runtime libraries (libgcc, and the demangler of libsupc++)

Copyright (C) Free Software Foundation, Inc. They are under the GNU General Public License, version
3, with this exception:

"""


def toolchain(cpu: str) -> Path:
    return Path(os.environ["WARPMETER_TOOLCHAINS"], f"gcc-{cpu}")


def compile_for(cpu: str, arguments: argparse.Namespace) -> Path:
    build: Path = arguments.build / "release" / cpu
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": cpu,
        "CMAKE_C_COMPILER": toolchain(cpu) / "bin" / f"{cpu}-conda-linux-gnu-gcc",
        "CMAKE_BUILD_TYPE": "Release",
        "WARPMETER_SOURCES": os.environ["WARPMETER_SOURCES"],
        "WARPMETER_TOOLCHAIN": toolchain(cpu),
        "WARPMETER_WERROR": arguments.werror,
        "WARPMETER_TESTS": arguments.tests,
    }
    defines = [f"-D{name}={value}" for name, value in settings.items()]
    environment = {name: value for name, value in os.environ.items() if name not in HOST_VARIABLES}
    for command in (
        ["cmake", "-S", str(layout.ROOT), "-B", str(build), "-Wno-dev", *defines],
        ["cmake", "--build", str(build), "--parallel", arguments.jobs],
    ):
        if subprocess.run(
            command, env=environment, stdout=subprocess.DEVNULL, check=False
        ).returncode:
            sys.exit(f"the release for {cpu} did not build")
    return build


def notices() -> bytes:
    parts = [
        "warpmeter is under the MIT licence, in LICENSE. A release also holds this software.\n"
    ]
    for package, (name, licence) in LIBRARIES.items():
        source = Path(os.environ["WARPMETER_SOURCES"], package)
        # The changelog starts with "PACKAGE (VERSION)".
        version = (source / "debian/changelog").read_text("utf-8").split()[1].strip("()")
        title = f"{name}, from the source package {package} {version}"
        parts.append(f"{title}\n\n{(source / licence).read_text('utf-8')}")
    exception = toolchain("aarch64") / "share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION"
    parts.append(GCC_NOTICE + exception.read_text("utf-8"))
    return f"\n{'=' * 79}\n".join(parts).encode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--jobs", default="1")
    parser.add_argument("--werror", default="OFF")
    parser.add_argument("--tests", default="OFF", help="also build the programs of tests/dist")
    arguments = parser.parse_args()

    print(f"Building the releases for {' and '.join(CPUS)}", flush=True)
    with ThreadPoolExecutor() as pool:
        builds = dict(zip(CPUS, pool.map(lambda cpu: compile_for(cpu, arguments), CPUS)))
    carried = {cpu: layout.binaries(builds[cpu], f"{layout.CARRIED}/{cpu}") for cpu in CPUS}
    text = read_help(builds[HOST_CPU] / layout.PROGRAM)
    licences = notices()

    shutil.rmtree(arguments.build / layout.CARRIED, ignore_errors=True)
    layout.write_files({f"{layout.CARRIED}/NOTICES": licences}, arguments.build)
    arguments.out.mkdir(parents=True, exist_ok=True)
    for cpu in CPUS:
        layout.write_files(carried[cpu], arguments.build)
        files = {**layout.binaries(builds[cpu]), **layout.documents(text)}
        files[f"{layout.DOCUMENTS}/NOTICES"] = licences
        for other in CPUS:
            if other != cpu:
                files.update(carried[other])
        platforms = [f"manylinux2014_{cpu}", f"manylinux_2_17_{cpu}"]
        print(archives.write_tarball(files, arguments.out, f"warpmeter-{text.version}-linux-{cpu}"))
        print(archives.write_wheel(files, arguments.out, text.version, platforms))


if __name__ == "__main__":
    main()
