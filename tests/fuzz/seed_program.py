"""Plays an agent that sends every kind of event, and keeps a copy in the file that is named."""

import struct
import sys
from pathlib import Path

from fake_agent import (
    ARRAY,
    CODE,
    EVENTS,
    GRAPH,
    MARK,
    MEMORY_CODE,
    MEMORY_SLOTS,
    NO_TIME,
    NONE,
    NOT_SELECTED,
    NOTICE,
    ON_DEVICE,
    PAGEABLE,
    PINNED,
    SKIPPED,
    STARTED,
    TIMED,
    read_settings,
    text,
)
from fake_tracer import SAXPY_SITES, SITES, Access, Site, Tracer

SAXPY, REDUCE = "_Z5saxpyifPKfPf", "_ZN2ns6reduceIfLi256ELb1EEEvPKT_Py"
ARRAY_AT = 0x7F0000000000
SITE_LIST = [*SAXPY_SITES, Site("ATOMS", "atomic", 8, function=1), Site("TEX", "load", 0)]
ACCESSES = [
    *(
        Access(i % 3, ARRAY_AT + 128 * i, time=32 * i, block=i // 6, warp=i % 4, sm=i // 6)
        for i in range(12)
    ),
    Access(0, [ARRAY_AT + 4096 * lane for lane in range(3)], mask=0x103, time=400, latency=300),
    Access(3, 64, stride=128, space="shared", time=500),
    Access(2, 16, stride=0, space="local", time=600),
    Access(4, 0, stride=0, space="unseen", time=700),
]


def source_lines():
    """Of this file, so that there is text to keep."""
    facts = Path(__file__).stat()
    rows = [(0, 10, NONE), (0, 3, 0), (1, 5, NONE), (0, 1, 1), (1, 1, 2), (2, 2, 0)]
    files = struct.pack("2Q2I2Q2I", int(facts.st_mtime), facts.st_size, 0, 0, 0, 0, 1, 0)
    places_and_runs = b"".join(struct.pack("3I", *row) for row in rows)
    return struct.pack("3I", 2, 3, 3) + files + places_and_runs + text(__file__, "/usr/include/a.h")


class CopyingAgent(Tracer):
    sent = b""

    def send(self, event, *parts):
        payload = b"".join(parts) + (source_lines() if event in (CODE, SITES) else b"")
        self.sent += struct.pack("2I", event, len(payload)) + payload
        super().send(event, payload)


def count(agent):
    saxpy = agent.kernel(SAXPY)
    agent.run(saxpy)
    agent.run(saxpy, grid=(1000, 2, 1))
    agent.run(agent.kernel(REDUCE, shared=1024, code=MEMORY_CODE), MEMORY_SLOTS)
    agent.lost(agent.launch(saxpy), "it faulted")


def time(agent):
    agent.clock(32)
    saxpy, reduce = agent.kernel(SAXPY, code=None), agent.kernel(REDUCE, shared=1024, code=None)
    copy = agent.call("cuMemcpyHtoD", 1000, 900, "cudaMemcpy")
    agent.transfer(PAGEABLE, ON_DEVICE, 50000, 10000, 10000, copy)
    agent.transfer(None, ON_DEVICE, 64, 100000, NO_TIME, agent.call("cuMemsetD8", 6000, 300))
    graph = agent.call("cuGraphLaunch", 3000, 500)
    for start, grid in ((30000, (2, 1, 1)), (40000, (1000, 2, 1))):
        agent.timed(saxpy, start, 20000, call=graph, graph=1, grid=grid)
        if read_settings()["residence"]:
            agent.residence(agent.launches - 1, 160000, 20000)
    call = agent.call("cuLaunchKernel", 3200, 100, thread=2)
    agent.timed(reduce, 45000, 5000, EVENTS, reason="it is too old", call=call, stream=9)
    agent.call("cuCtxSynchronize", 7000, 90000, result=1)
    agent.lost(agent.launch(saxpy, TIMED), "it faulted")
    agent.range("inner", 2500, 1500, depth=1)
    agent.range("step", 500, 4500)
    agent.range("epoch", 2000, 9000, STARTED, domain="train", cut=True)
    agent.range("here", 5500, 0, MARK)


def trace(agent):
    saxpy = agent.traced_kernel(SAXPY, SITE_LIST, ["callee"])
    agent.trace(saxpy, ACCESSES, start=1000)
    agent.block(agent.launches + 100, ACCESSES[:2])
    agent.end(agent.begin(saxpy), 9, start=20000, cut=True)
    agent.block(agent.begin(saxpy) + 100, ACCESSES[3:])


def main():
    settings = read_settings()
    with CopyingAgent(rank=(1, 2)) as agent:
        agent.speeds()
        agent.send(NOTICE, text("a notice"))
        agent.allocate(8192, 100, address=ARRAY_AT)
        agent.allocate(500, 200, PINNED)
        agent.allocate(1000, 300, ARRAY)
        {"count": count, "time": time, "trace": trace}[settings["mode"]](agent)
        if settings["once"]:
            count(agent)
        other = agent.kernel("other", code=None)
        for outcome in (NOT_SELECTED, SKIPPED, GRAPH):
            agent.launch(other, outcome, "a reason")
        agent.allocate(-8192, 200000, address=ARRAY_AT)
    Path(sys.argv[1]).write_bytes(agent.sent)


if __name__ == "__main__":
    main()
