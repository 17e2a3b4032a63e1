"""What a tarball holds, and what its binaries ask of a machine."""

import re

import pytest
from releases import BINARIES, BUILD, CPUS, INSTALLED, files_under, output_of

pytestmark = pytest.mark.parametrize("cpu", CPUS)


def test_it_has_every_file_and_a_build_for_the_other_cpu(releases, cpu):
    [other] = set(CPUS) - {cpu}
    assert files_under(releases[cpu]) >= INSTALLED
    for name in BINARIES:
        own = (releases[cpu] / name).read_bytes()
        assert (releases[other] / "lib/warpmeter" / cpu / name).read_bytes() == own
        assert (BUILD / "lib/warpmeter" / cpu / name).read_bytes() == own


def test_any_user_can_read_it_and_run_it(releases, cpu):
    for path in releases[cpu].rglob("*"):
        if path.is_file():
            runs = path.parent.name == "bin"
            assert path.stat().st_mode & 0o7777 == (0o755 if runs else 0o644), path


@pytest.mark.parametrize("name", BINARIES)
def test_a_binary_needs_only_an_old_glibc(releases, cpu, name):
    listing = output_of("readelf", "--wide", "-hldV", releases[cpu] / name)
    assert {"x86_64": "X86-64", "aarch64": "AArch64"}[cpu] in listing
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", listing)
    assert "libc.so.6" in needed
    assert all(re.fullmatch(r"(lib(c|m|dl|rt|pthread)|ld-linux[\w-]*)\.so\.\d", n) for n in needed)
    assert max(map(int, re.findall(r"Name: GLIBC_2\.(\d+)", listing))) <= 17
    assert not re.search(r"RPATH|RUNPATH|TEXTREL", listing)
    # Loading an agent that asked for an executable stack would give the program one.
    assert re.search(r"GNU_STACK.* RW  ", listing)
    if cpu == "aarch64":  # Some kernels have pages of 64 KB.
        assert set(re.findall(r"LOAD .* (0x\w+)\n", listing)) == {"0x10000"}


def test_the_agent_exports_what_a_plain_build_does(releases, cpu):
    def exports(prefix):
        listing = output_of("readelf", "--wide", "--dyn-syms", prefix / BINARIES[1])
        return set(re.findall(r"(?:GLOBAL|WEAK) +DEFAULT +\d+ (\S+)", listing))

    assert "dlsym" in exports(BUILD)
    assert exports(releases[cpu]) == exports(BUILD)


def test_the_notices_cover_what_is_linked(releases, cpu):
    notices = (releases[cpu] / "share/doc/warpmeter/NOTICES").read_text()
    assert "BSD License\n\nFor Zstandard software" in notices
    assert "LZ4 Library\nCopyright" in notices
    assert "The author disclaims copyright" in notices
    assert "GCC RUNTIME LIBRARY EXCEPTION" in notices
