"""Copies and memsets."""

import ctypes as c
import hashlib
import json
import time

from cuda import Kernels, in_threads, main, pair, words

SIZE = 4096
HOST, DEVICE, ARRAY, UNIFIED = 1, 2, 3, 4
FLOAT = 0x20


class Memory:
    def __init__(self, cu):
        self.other_context = cu.enter(1)
        self.peer = cu.make("cuMemAlloc_v2", SIZE)
        self.context = cu.enter(0)
        self.buffer = c.create_string_buffer(bytes(i % 251 for i in range(SIZE)), SIZE)
        self.pageable = c.addressof(self.buffer)
        self.pinned = cu.make("cuMemAllocHost_v2", SIZE)
        self.device, self.device2 = (cu.make("cuMemAlloc_v2", SIZE) for _ in range(2))
        self.managed = cu.make("cuMemAllocManaged", SIZE, 1)
        shape = words(16, 16, pair(FLOAT, 4))
        self.array, self.array2 = (cu.make("cuArrayCreate_v2", shape) for _ in range(2))

    def digest(self):
        """Device memory is the host's in the fake."""
        places = [self.pageable, self.pinned, self.device, self.device2, self.managed, self.peer]
        return hashlib.sha256(b"".join(c.string_at(at, SIZE) for at in places)).hexdigest()


def end_2d(kind, at):
    return [0, 0, kind, at * (kind == HOST), at * (kind in (DEVICE, UNIFIED)), at * (kind == ARRAY)]


def plane(source, target):
    return words(*end_2d(*source), 64, *end_2d(*target), 128, 48, 5)


def box(source, target, contexts=(0, 0)):
    ends = [
        [0, 0, *end_2d(*end), context, 64, 4] for end, context in zip((source, target), contexts)
    ]
    return words(*ends[0], *ends[1], 48, 3, 2)


def forms(m):
    """The blocking symbol, the asynchronous one, the arguments; the bytes, source and target."""
    peers = (m.context, m.other_context)
    yield "cuMemcpy", "cuMemcpyAsync", [m.managed, m.pageable, 11], [11, "pageable", "managed"]
    yield "cuMemcpy", "cuMemcpyAsync", [m.pinned, m.pageable + 9, 12], [12, "pageable", "pinned"]
    peer = [m.peer, m.other_context, m.device, m.context, 13]
    yield "cuMemcpyPeer", "cuMemcpyPeerAsync", peer, [13, "device", "device"]
    for name, arguments, *expected in [
        ("HtoD", [m.device, m.pageable, 900], 900, "pageable", "device"),
        ("HtoD", [m.device2, m.pinned, 15], 15, "pinned", "device"),
        ("DtoH", [m.pinned + 50, m.device, 16], 16, "device", "pinned"),
        ("DtoH", [m.pageable + 2000, m.device, 17], 17, "device", "pageable"),
        ("DtoD", [m.device2 + 30, m.device, 18], 18, "device", "device"),
        ("HtoA", [m.array, 16, m.pageable, 32], 32, "pageable", "array"),
        ("AtoH", [m.pinned + 100, m.array, 16, 48], 48, "array", "pinned"),
        ("2D", [plane((HOST, m.pageable), (ARRAY, m.array))], 240, "pageable", "array"),
        ("3D", [box((UNIFIED, m.managed), (HOST, m.pinned + 1000))], 288, "managed", "pinned"),
    ]:
        yield f"cuMemcpy{name}_v2", f"cuMemcpy{name}Async_v2", arguments, expected
    yield "cuMemcpyDtoA_v2", None, [m.array, 64, m.device, 64], [64, "device", "array"]
    yield "cuMemcpyAtoA_v2", None, [m.array2, 16, m.array, 32, 80], [80, "array", "array"]
    yield "cuMemcpyAtoD_v2", None, [m.device2 + 200, m.array2, 16, 96], [96, "array", "device"]
    rows = [plane((DEVICE, m.device), (DEVICE, m.device2 + 1000))]
    yield "cuMemcpy2DUnaligned_v2", None, rows, [240, "device", "device"]
    across = [box((DEVICE, m.device), (DEVICE, m.peer + 500), peers)]
    yield "cuMemcpy3DPeer", "cuMemcpy3DPeerAsync", across, [288, "device", "device"]
    for size in (1, 2, 4):
        for name, arguments, count in [
            (f"D{8 * size}", [m.device + 3000 + 32 * size, 0x12 + size, 7], 7),
            (f"D2D{8 * size}", [m.device2 + 3000 + 32 * size, 256, 0x34 + size, 5, 3], 15),
        ]:
            expected = [count * size, None, "device"]
            yield f"cuMemset{name}_v2", f"cuMemset{name}Async", arguments, expected
    for sources, kind in [((m.device, m.device), "device"), ((m.device, m.pinned), None)]:
        targets = words(m.managed + 2000, m.managed + 3000)
        batch = [targets, words(*sources), words(20, 30), 2, words(1, 0, 0), words(0), 1]
        yield None, "cuMemcpyBatchAsync", [*batch, words(0)], [50, kind, "managed"]
        yield None, "cuMemcpyBatchAsync_v2", batch, [50, kind, "managed"]
    copies = words(2, m.array, 0, 0, 0, 1, m.device2 + 2000, 0, 0, 0, 16, 2, 1, 1)
    yield None, "cuMemcpy3DBatchAsync", [1, copies, words(0), 0], [512, "array", "device"]
    yield None, "cuMemcpy3DBatchAsync_v2", [1, copies, 0], [512, "array", "device"]


def every_form(cu, streams):
    """Prints each call with what a profiler should say of it, and a digest of the results."""
    memory = Memory(cu)
    suffixes = ("_ptds", "_ptsz") if streams == "per-thread" else ("", "")
    stream = cu.make("cuStreamCreate", 1) if streams == "new" else 0
    made = []
    for *symbols, arguments, expected in forms(memory):
        for symbol, suffix, more in zip(symbols, suffixes, ([], [stream])):
            if symbol:
                getattr(cu, symbol + suffix)(*arguments, *more)
                cu.cuCtxSynchronize()
                made.append([symbol + suffix, *expected])
    print(json.dumps({"made": made, "digest": memory.digest()}))


def mistakes(cu):
    memory = Memory(cu)
    print(cu.result("cuMemcpyHtoD_v2", 0, memory.pageable, 8))
    print(cu.result("cuMemcpyHtoD_v2", memory.device, memory.pageable, 0))
    cu.cuMemcpyHtoD_v2(memory.device, memory.pageable, 24)


def captured(cu):
    """Our events are being harvested while the capture lasts."""
    memory = Memory(cu)
    capturing, other = (cu.make("cuStreamCreate", 1) for _ in range(2))
    cu.cuStreamBeginCapture_v2(capturing, 0)
    cu.cuMemsetD8Async(memory.device, 7, 100, capturing)
    cu.cuMemsetD8Async(memory.device2, 8, 200, other)
    time.sleep(0.2)
    graph = words(0)
    cu.cuStreamEndCapture(capturing, graph)
    cu.cuGraphLaunch(cu.make("cuGraphInstantiateWithFlags", graph[0], 0), capturing)
    cu.cuCtxSynchronize()
    print(memory.digest())


def held_up(cu, image):
    """Only this thread can let the first stream go on, so nothing may wait for it."""
    cu.enter()
    kernels = Kernels(cu, image)
    kernels.function("raise_flag")
    first, second = (cu.make("cuStreamCreate", 1) for _ in range(2))
    kernels.launch("wait_for_flag", stream=first)
    for size in range(1, 201):
        cu.cuMemsetD8Async(kernels.out + 1000, 1, size, first)
    cu.cuMemsetD8Async(kernels.out + 2000, 1, 1000, second)
    cu.cuStreamSynchronize(second)
    kernels.launch("raise_flag", stream=second)


def threads_and_devices(cu):
    def work(device):
        context = cu.make("cuCtxCreate_v2", 0, device)
        address, stream = cu.make("cuMemAlloc_v2", SIZE), cu.make("cuStreamCreate", 1)
        for _ in range(100):
            cu.cuMemsetD8Async(address, 1, 100 + device, stream)
        if device:
            cu.cuStreamDestroy_v2(stream)
            cu.cuCtxDestroy_v2(context)

    cu.cuInit(0)
    for _ in range(2):
        in_threads(lambda: work(0), lambda: work(1))


def far_apart(cu):
    cu.enter()
    address = cu.make("cuMemAlloc_v2", SIZE)
    for pause in (0, 1, 1):
        time.sleep(pause)
        cu.cuMemsetD8_v2(address, 1, 8)
        cu.cuCtxSynchronize()


def many(cu):
    cu.enter()
    address = cu.make("cuMemAlloc_v2", SIZE)
    for _ in range(20):
        for _ in range(50):
            cu.cuMemsetD8_v2(address, 1, 8)
        cu.cuCtxSynchronize()
        time.sleep(0.02)


main(globals())
