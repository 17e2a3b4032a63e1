"""Plays the agent: a program under test imports this and speaks the wire protocol."""

import os
import re
import socket
import struct
import time
from contextlib import suppress
from pathlib import Path

WIRE = Path(__file__).resolve().parents[2] / "src" / "wire"
TALLIES = re.findall(r'X\(\w+, "(\w+)"\)', (WIRE / "tally.h").read_text())
DEFAULT_TALLIES = TALLIES[: TALLIES.index("global_load_sectors")]
VERSION = int(re.findall(r"#define WIRE_VERSION (\d+)", (WIRE / "events.h").read_text())[0])
NONE = 0xFFFFFFFF
HELLO, DEVICE, KERNEL, CODE, LAUNCH, COUNTS, LOST, NOTICE = range(1, 9)
RANK, CLOCK, TIME, TRANSFER, CALL_NAME, CALL, ALLOCATION, RANGE, GOODBYE = range(9, 18)
SPEEDS, RESIDENCE = range(22, 24)
COUNTED, NOT_SELECTED, SKIPPED, GRAPH, TIMED = range(5)
STAMPS, EVENTS = range(2)
UNKNOWN, PAGEABLE, PINNED, ON_DEVICE, ARRAY, MANAGED = range(6)
MARK, PUSHED, STARTED = range(3)
NO_TIME = 2**64 - 1

# Opcode, slots for warps, threads and threads_on, class, and terms as (tally, slot, weight).
SAMPLE_CODE = [
    ("S2R", (0, 1, 1), "class_misc", []),
    ("LDG", (0, 1, 1), "class_memory", [("global_loads", 0, 1)]),
    ("BRA", (0, 1, 2), "class_control", [("branches", 0, 1), ("divergent_branches", 3, 1)]),
    ("FFMA", (4, 5, 5), "class_fp32", [("ffma", 5, 1)]),
    ("FFMA", (4, 5, 5), "class_fp32", [("ffma", 5, 1)]),
    ("FADD", (4, 5, 5), "class_fp32", [("fadd", 5, 1)]),
    ("HMMA", (6, 7, 7), "class_fp16", [("tensor_fp16", 6, 4096)]),
    ("EXIT", (0, 1, 1), "class_control", []),
]
SAMPLE_SLOTS = [8, 256, 56, 2, 7, 200, 0, 0]


def access(opcode, **slots):
    return (opcode, (0, 1, 1), "class_memory", [(tally, slot, 1) for tally, slot in slots.items()])


# Eight warps gather words, read one word together, meet 8-way bank conflicts and store in a row.
MEMORY_CODE = [
    ("S2R", (0, 1, 1), "class_misc", []),
    access(
        "LDG",
        global_loads=0,
        global_load_sectors=1,
        global_load_bytes=2,
        model_loaded=1,
        model_l2_read=6,
        model_dram_read=7,
    ),
    access("LDG", global_loads=0, global_load_sectors=0, global_load_bytes=3),
    access(
        "LDS",
        shared_loads=0,
        shared_load_wavefronts=4,
        shared_load_conflicts=5,
        shared_load_bytes=2,
    ),
    access("STG", global_stores=0, global_store_sectors=3, global_store_bytes=2),
    ("EXIT", (0, 1, 1), "class_control", []),
]
MEMORY_SLOTS = [8, 256, 1024, 32, 64, 56, 192, 100]


def text(*strings):
    return b"".join((s if isinstance(s, bytes) else s.encode()) + b"\0" for s in strings)


def read_settings():
    data = (Path(os.environ["WARPMETER_SESSION"]) / "settings").read_bytes()
    tallies = int.from_bytes(data[8:24], "little")
    skip, limit, kernels, libraries, ranges = struct.unpack_from("2Q3I", data, 24)
    mode, waits, residence, once = data[52:56]
    strings = data[56 + 288 :].decode().split("\0")
    return {
        "mode": ("count", "time", "trace")[mode],
        "waits": bool(waits),
        "residence": bool(residence),
        "once": bool(once),
        "ranges": strings[kernels + libraries :][:ranges],
        "tallies": [name for bit, name in enumerate(TALLIES) if tallies >> bit & 1],
        "skip": skip,
        "limit": limit,
        "kernels": strings[:kernels],
        "libraries": strings[kernels : kernels + libraries],
    }


class Agent:
    """Greets at once and announces an H100. As a context manager, it also says goodbye.

    The times that its methods take count from `epoch`.
    """

    def __init__(self, init_result=0, version=VERSION, rank=None):
        self.socket = socket.socket(socket.AF_UNIX)
        with suppress(ConnectionError):  # as the real one, it goes on without the command
            self.socket.connect(os.environ["WARPMETER_SESSION"] + "/events")
        self.kernels = self.launches = self.calls = 0
        self.call_names = {}
        self.epoch = time.monotonic_ns()
        self.send(HELLO, struct.pack("2I2i", version, os.getpid(), 13000, init_result), text("app"))
        if rank:
            self.send(RANK, struct.pack("2I", *rank), text("mpirun"))
        if not init_result:
            self.device(0)

    def device(self, ordinal):
        facts = struct.pack("8I", ordinal, 90, 132, 2048, 32, 65536, 233472, 1024)
        self.send(DEVICE, facts, text("Test GPU"))

    def speeds(self, clock_khz=1980000, memory_khz=2619000, fp64_ratio=2, integrated=0, device=0):
        facts = (device, clock_khz, memory_khz, 5120, 50 << 20, fp64_ratio, integrated)
        self.send(SPEEDS, struct.pack("7I", *facts))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.send(GOODBYE)
        self.socket.close()

    def send(self, event, *parts):
        payload = b"".join(parts)
        with suppress(OSError):
            self.socket.sendall(struct.pack("2I", event, len(payload)) + payload)

    def kernel(self, name, registers=32, shared=0, library="/opt/app", code=SAMPLE_CODE, device=0):
        kernel, self.kernels = self.kernels, self.kernels + 1
        self.send(
            KERNEL, struct.pack("5I", kernel, device, registers, shared, 0), text(name, library)
        )
        if code:
            self.code(kernel, name, code)
        return kernel

    def code(self, kernel, name, code, slot_count=None, lacking=()):
        """The tallies whose names start with `lacking` stay unknown."""
        instructions, terms = [], []
        for index, (opcode, slots, thread_class, adds) in enumerate(code):
            fields = (0, 16 * index, *slots, TALLIES.index(thread_class), opcode.encode())
            instructions.append(struct.pack("6I16s", *fields))
            terms += [struct.pack("4I", index, TALLIES.index(t), s, w) for t, s, w in adds]
        if slot_count is None:
            slot_count = 1 + max(slot for row in code for slot in row[1] if slot != NONE)
            if code is MEMORY_CODE:
                slot_count = len(MEMORY_SLOTS)
        known = [tally for tally in read_settings()["tallies"] if not tally.startswith(lacking)]
        tallies = sum(1 << TALLIES.index(tally) for tally in known)
        header = struct.pack("6I", kernel, slot_count, len(code), len(terms), 1, 90)
        self.send(CODE, tallies.to_bytes(16, "little"), header, *instructions, *terms, text(name))

    def launch(self, kernel, outcome=COUNTED, reason="", grid=(2, 1, 1), block=(128, 1, 1), **more):
        launch, self.launches = self.launches, self.launches + 1
        origin = (more.get("stream", 7), more.get("call", 0), more.get("graph", 0))
        fields = (launch, more.get("time", time.monotonic_ns()), *origin, kernel, outcome)
        sizes = (*grid, *block, more.get("shared", 0), -1)
        self.send(LAUNCH, struct.pack("5Q9Ii", *fields, *sizes), text(reason))
        return launch

    def counts(self, launch, slots=SAMPLE_SLOTS):
        self.send(COUNTS, struct.pack(f"{1 + len(slots)}Q", launch, *slots))

    def run(self, kernel, slots=SAMPLE_SLOTS, **launch):
        self.counts(self.launch(kernel, **launch), slots)

    def lost(self, launch, reason):
        self.send(LOST, struct.pack("Q", launch), text(reason))

    def clock(self, step, device=0):
        self.send(CLOCK, struct.pack("2I", device, step))

    def time(self, launch, start, duration, method=STAMPS):
        self.send(TIME, struct.pack("3Q2I", launch, self.epoch + start, duration, method, 0))

    def timed(self, kernel, start, duration, method=STAMPS, **launch):
        self.time(self.launch(kernel, TIMED, **launch), start, duration, method)

    def residence(self, launch, warp_ns, busy_ns):
        self.send(RESIDENCE, struct.pack("3Q", launch, warp_ns, busy_ns))

    def transfer(self, source, target, size, start, duration, call=0, stream=7, peer=0):
        """A source of None makes it a memset."""
        ends = [NONE if end in (None, PAGEABLE, PINNED) else 0 for end in (source, target)]
        ends[1] = peer or ends[1]
        times = (self.epoch + start, duration)
        memories = (source is None, source or UNKNOWN, target)
        self.send(TRANSFER, struct.pack("5Q6I", call, stream, size, *times, 0, *memories, *ends))

    def call(self, name, start, duration, runtime="", thread=1, result=0):
        if (name, runtime) not in self.call_names:
            self.send(CALL_NAME, struct.pack("I", len(self.call_names)), text(name, runtime))
        number = self.call_names.setdefault((name, runtime), len(self.call_names))
        self.calls += 1
        fields = (self.calls, self.epoch + start, duration, number, thread, result, 0)
        self.send(CALL, struct.pack("3Q2IiI", *fields))
        return self.calls

    def allocate(self, size, at, memory=ON_DEVICE, address=0x7F00):
        device = NONE if memory == PINNED else 0
        self.send(
            ALLOCATION, struct.pack("3Qq2I", 0, self.epoch + at, address, size, memory, device)
        )

    def range(self, label, start, duration, kind=PUSHED, domain="", thread=1, depth=0, cut=False):
        fields = (self.epoch + start, duration, kind, thread, depth, cut)
        self.send(RANGE, struct.pack("2Q4I", *fields), text(domain, label))
