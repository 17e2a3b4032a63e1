"""Plays the agent of `warpmeter trace`."""

import os
import struct
import subprocess
import textwrap
from collections import namedtuple
from pathlib import Path

from fake_agent import NONE, Agent, text

ROOT = Path(__file__).resolve().parents[2]
PACKER = Path(os.environ.get("WARPMETER_BUILD", ROOT / "build")) / "tests" / "pack_accesses"
SITES, TICKET, ACCESSES, TRACE_END = range(18, 22)
TRACED = 5
SPACES = ("global", "local", "shared", "unseen")
KINDS = ("load", "store", "atomic", "reduction")
ALL_LANES = 0xFFFFFFFF
FULL_BLOCK = 65536
# The GPU's timer at the agent's epoch.
TIMER = 1_700_000_000_000_000_000

Site = namedtuple("Site", "opcode kind width file line function", defaults=(None, None, 0))
# `address` is a list for each active lane, or else lane 0's.
Access = namedtuple(
    "Access",
    "site address stride mask space time block warp sm latency",
    defaults=(4, ALL_LANES, "global", 0, 0, 0, 0, 0),
)
SAXPY_SITES = [
    Site("LDG", "load", 4, "/src/saxpy.cu", 12),
    Site("LDG", "load", 4, "/src/saxpy.cu", 12),
    Site("STG", "store", 4, "/src/saxpy.cu", 13),
]


def run_tracing(shell, source, *words, output="run.wm", **options):
    program = shell.program("from fake_tracer import *\n" + textwrap.dedent(source))
    return shell.run("trace", "-o", output, *words, *program, **options)


def trace_settings():
    data = (Path(os.environ["WARPMETER_SESSION"]) / "settings").read_bytes()
    *numbers, count = struct.unpack_from("2Q4I", data, 56)
    names = ("max_bytes", "buffer_bytes", "spaces", "sample", "latency")
    return {**dict(zip(names, numbers)), "allocations": struct.unpack_from(f"{count}I", data, 88)}


def pack(accesses):
    rows, lanes = [struct.pack("Q", len(accesses))], []
    for a in accesses:
        listed = isinstance(a.address, list)
        lanes += a.address if listed else []
        place = (0, 0) if listed else (a.address % 2**64, a.stride)
        facts = (a.site, a.mask, a.latency, a.sm, a.warp, SPACES.index(a.space), listed)
        rows.append(struct.pack("3Qi3IH2B?3x", TIMER + a.time, a.block, *place, *facts))
    stdin = b"".join(rows) + struct.pack(f"{len(lanes)}Q", *lanes)
    return subprocess.run([PACKER], input=stdin, capture_output=True, check=True).stdout


def simulated_blocks(simulation, count):
    command = [PACKER, str(simulation), str(count)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as packer:
        for _ in range(count):
            yield packer.stdout.read(int.from_bytes(packer.stdout.read(8), "little"))


class Tracer(Agent):
    """A launch's ticket is its number plus 100, unless one is given."""

    def traced_kernel(self, name, sites=SAXPY_SITES, callees=()):
        kernel = self.kernel(name, code=None)
        files = sorted({site.file for site in sites if site.file})
        rows = [
            struct.pack(
                "6I16s",
                site.function,
                16 * (index + 1),
                *((files.index(site.file), site.line) if site.file else (NONE, NONE)),
                KINDS.index(site.kind),
                site.width,
                site.opcode.encode(),
            )
            for index, site in enumerate(sites)
        ]
        header = struct.pack("4I", kernel, len(sites), 1 + len(callees), len(files))
        self.send(SITES, header, *rows, text(name, *callees, *files))
        return kernel

    def begin(self, kernel, ticket=None, timer=TIMER, **launch):
        launch = self.launch(kernel, TRACED, **launch)
        ticket = launch + 100 if ticket is None else ticket
        self.send(TICKET, struct.pack("Qq2I", launch, self.epoch - timer, ticket, 0))
        return launch

    def packed(self, ticket, block, count=FULL_BLOCK):
        self.send(ACCESSES, struct.pack("2I", ticket, count), block)

    def block(self, ticket, accesses):
        self.packed(ticket, pack(accesses), len(accesses))

    def end(self, launch, requests, start=0, duration=8000, cycles=(1000, 750), cut=False):
        fields = (launch, self.epoch + start, duration, requests, *cycles, cut, 0)
        self.send(TRACE_END, struct.pack("6Q2I", *fields))

    def trace(self, kernel, accesses, start=0, duration=8000, cycles=(1000, 750), **launch):
        launch = self.begin(kernel, **launch)
        if accesses:
            self.block(launch + 100, accesses)
        self.end(launch, len(accesses), start, duration, cycles)
