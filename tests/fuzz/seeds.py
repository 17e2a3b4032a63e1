"""Sound inputs for the fuzzers to start from, made of our own kernels and recordings.

Each function yields those of one target. What takes long to make is kept in the folder.
"""

import os
import shutil
import sqlite3
import struct
import sys
from contextlib import closing
from pathlib import Path

from commands import ROOT, output_of
from corpus import KERNELS, NVCC, assemble, ptx_of
from elf import WORD, Cubin
from fake_tracer import Access, pack
from seed_program import ACCESSES

WARPMETER = Path(os.environ.get("WARPMETER_BUILD", ROOT / "build")).resolve() / "bin" / "warpmeter"
SMALL_SOURCE = ROOT / "tests" / "e2e" / "kernels.cu"
PTX = ROOT / "examples" / "kernels.ptx"
# Sources and architectures. A long run takes all, and a short one the first of each.
SASS_SOURCES = ("memory", "control", "calls", "mma", "zoo_memory", "zoo_warp")
SASS_TARGETS = (90, 72, 87, 120)
HOPPER_SOURCES = ("wgmma", "bulk_copy", "limits")
MOST_INSTRUCTIONS = 400
KINDS_OF_TWIN = 15
# In the order of Mode, in src/wire/settings.h.
MODES = (["count", "--metrics", "all"], ["time"], ["trace"], ["analyze", "--once"])
BUNDLED = ("demo", "patterns-trace", "faults/spills", "faults/needless_synchronising")
COMMAND_LINES = (Path(__file__).with_name("reports.h")).read_text().count('" INPUT')


def compiled(folder, name, *words):
    path = folder / name
    if not path.exists():
        output_of(*NVCC, *words, "-o", path)
    return path


def small_cubins(folder, thorough):
    linked = [KERNELS / f"linked_{part}.cu" for part in ("caller", "callee")]
    yield compiled(folder, "lines.cubin", "-cubin", "-lineinfo", SMALL_SOURCE)
    yield compiled(folder, "linked.cubin", "-dlink", "-cubin", "-rdc=true", "-lineinfo", *linked)
    if thorough:
        yield compiled(folder, "debug.cubin", "-cubin", "-G", SMALL_SOURCE)
        yield compiled(folder, "calls.cubin", "-cubin", "-lineinfo", KERNELS / "calls.cu")
        yield compiled(folder, "state.cubin", "-cubin", "-lineinfo", KERNELS / "state.cu")
        for sm in SASS_TARGETS[1:]:
            ptx = ptx_of(SMALL_SOURCE, "-lineinfo")
            yield assemble(ptx, sm, folder / f"small-{sm}.cubin").path


def fatbin(folder, thorough):
    linked = list(small_cubins(folder, False))[-1]
    yield linked.read_bytes()
    yield PTX.read_bytes()[:4000]
    for packing in ("none", "speed", "size"):
        path = folder / f"{packing}.fatbin"
        images = (f"--image3=kind=elf,sm=90a,file={linked}", f"--image3=kind=ptx,sm=75,file={PTX}")
        options = ("--compress-all", f"--compress-mode={packing}", "--cmdline=-O2")
        output_of("fatbinary", f"--create={path}", *options, *images)
        yield path.read_bytes()
    source, member, archive = folder / "host.s", folder / "host.o", folder / "host.a"
    source.write_text(f'.section .nv_fatbin\n.incbin "{path}"\n.zero 8\n.incbin "{path}"\n')
    output_of("cc", "-c", source, "-o", member)
    output_of("ar", "rc", archive, member)
    yield from (member.read_bytes(), archive.read_bytes())


def cubin(folder, thorough):
    for path in small_cubins(folder, thorough):
        data = path.read_bytes()
        for kernel in range(len(Cubin(path).kernels)):
            for kind in range(kernel % 3, KINDS_OF_TWIN, 3):
                yield data[:14] + bytes([kernel, kind]) + data[16:]


def lines(folder, thorough):
    return (path.read_bytes() for path in small_cubins(folder, thorough))


def sass(folder, thorough):
    most = None if thorough else 1
    cubins = [
        Cubin(path) if path.exists() else assemble(ptx_of(KERNELS / f"{name}.cu"), sm, path)
        for sm in SASS_TARGETS[:most]
        for name in SASS_SOURCES[:most]
        for path in [folder / f"{name}-{sm}.cubin"]
    ]
    for name in HOPPER_SOURCES if thorough else ():
        cubins.append(Cubin(compiled(folder, f"{name}.cubin", "-cubin", KERNELS / f"{name}.cu")))
    functions = [(each.sm, code) for each in cubins for code in each.code.values()]
    for number, (sm, code) in enumerate(functions):
        if len(code) <= MOST_INSTRUCTIONS * WORD:
            for kind in range(number % 3, KINDS_OF_TWIN, 3):
                yield struct.pack("3B13x", sm, 255 if number % 4 == 0 else 128, kind) + code


def blocks(folder, thorough):
    yield from (pack(ACCESSES[:count]) for count in (0, 1, len(ACCESSES)))
    yield pack(ACCESSES * 20)
    yield pack([Access(site << 9, 1 << site, site, 1 << site) for site in range(20)])


def record(folder, name, *words):
    """Gives what the agent sent."""
    program = (sys.executable, Path(__file__).with_name("seed_program.py"), folder / "sent")
    output_of(WARPMETER, *words, "-f", "-o", folder / name, *program)
    return (folder / "sent").read_bytes()


def events(folder, thorough):
    for mode, words in enumerate(MODES):
        sent = record(folder, "run.wm", *words)
        yield struct.pack("2BH", mode, 0, 777) + sent


def leave_only_tables(path):
    """No report reads a view, and parsing them takes time."""
    views = "SELECT name FROM sqlite_master WHERE type = 'view'"
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        for (view,) in database.execute(views).fetchall():
            database.execute(f"DROP VIEW {view}")
        database.execute("VACUUM")


def recording(folder, thorough):
    files = folder / "recordings"
    shutil.rmtree(files, ignore_errors=True)
    files.mkdir()
    for number, words in enumerate([*MODES, ["analyze"]]):
        record(folder, f"recordings/{number}.wm", *words)
    program = (sys.executable, Path(__file__).with_name("seed_program.py"), folder / "sent")
    output_of(WARPMETER, "nvprof", "-o", files / "export.nvprof", *program)
    for name in BUNDLED if thorough else BUNDLED[:1]:
        shutil.copy(ROOT / "examples" / "recordings" / f"{name}.wm", files)
    for number, path in enumerate(sorted(files.iterdir())):
        leave_only_tables(path)
        # The first three can go with each other: as times and counts, or as a trace's baseline.
        for line in range(0, COMMAND_LINES, 1 if thorough else 3):
            yield bytes([number, line % 3 if number < 3 else number, line])
