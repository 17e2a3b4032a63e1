"""Driver calls of many kinds."""

import ctypes as c
import os
import threading

from cuda import Kernels, in_threads, main, words


class IpcHandle(c.Structure):
    _fields_ = (("bytes", c.c_char * 64),)


def awkward(cu):
    cu.enter()
    cu.cuTexRefSetMipmapLevelClamp(7, c.c_float(1.5), c.c_float(-2.25))
    print(cu.make("cuIpcOpenMemHandle_v2", IpcHandle(b"0123456789abcdef" * 4), 9))
    print(cu.result("cuTensorMapEncodeIm2colWide", *range(101, 117)))


def bookkeeping(cu):
    cu.enter()
    cu.make("cuCtxGetCurrent")
    cu.make("cuCtxGetDevice")
    cu.cuStreamIsCapturing(0, words(0))
    cu.make("cuDeviceGetAttribute", 16, 0)
    cu.cuDevicePrimaryCtxRelease(0)


def owners(cu, *symbols):
    """Prints the library that holds each look-up's answer, and whether a second is the same."""
    for symbol in symbols:
        found = words(0, 0, 0, 0)
        c.CDLL(None).dladdr(c.c_void_p(cu.look_up(symbol)), found)
        library = os.path.basename(c.string_at(found[0]).decode())
        print(library.split(".")[0], cu.look_up(symbol) == cu.look_up(symbol))


def both_apis(cu):
    cu.enter()
    address = cu.make("cuMemAlloc_v2", 8)
    cu.cuMemcpyHtoD_v2(address, words(1), 8)
    cu.cuStreamQuery(0)
    cu.make("cuCtxCreate_v2", 0, 0)
    del cu.entries["cuMemAlloc_v2"]  # as if by cudaGetDriverEntryPoint
    cu.make("cuMemAlloc_v2", 8)


def threads(cu):
    context = cu.enter()
    ids = []

    def work():
        ids.append(threading.get_native_id())
        cu.cuCtxSetCurrent(context)
        for _ in range(500):
            cu.cuStreamQuery(0)

    in_threads(work, work)
    print(*ids)


def profiler_switched(cu, image):
    """Everything is done once more at each turn, with a size that tells the turn."""
    cu.enter()
    kernels = Kernels(cu, image)
    switches = [cu.cuProfilerStart, cu.cuProfilerStart, cu.cuProfilerStop, cu.cuProfilerStart]
    for turn, switch in enumerate([*switches, cu.cuCtxSynchronize], 1):
        cu.cuMemsetD8_v2(cu.make("cuMemAlloc_v2", turn), 0, turn)
        kernels.launch("fill", blocks=turn)
        switch()


def look_ups_of_a_real_runtime(_, runtime):
    c.CDLL(runtime).cudaFree(None)


main(globals())
