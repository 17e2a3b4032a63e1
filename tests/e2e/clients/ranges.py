"""NVTX ranges and marks, through a library built from nvtx.cu."""

import ctypes as c
import os
import shutil

from cuda import Kernels, in_threads, main


def load(library):
    nvtx = c.CDLL(library)
    nvtx.start.restype = c.c_uint64
    nvtx.end.argtypes = [c.c_uint64]
    return nvtx


def every_form(cu, library):
    cu.enter()
    load(library).every_form()


def with_payloads(cu, library):
    cu.enter()
    load(library).with_payloads()


def nested(cu, library):
    """Begins before CUDA does, and in two libraries."""
    nvtx, second = load(library), load(shutil.copy(library, "./second.so"))
    nvtx.mark(b"early mark")
    nvtx.push(b"early")
    nvtx.pop()
    depths = [nvtx.push(b"outer")]
    cu.enter()
    depths += [nvtx.push_in(b"D", b"apart"), second.push(b"inner"), nvtx.pop(), second.pop()]
    depths += [nvtx.pop(), second.pop_in(b"D")]
    print(*depths)
    crossing = nvtx.start(b"crossing")
    in_threads(lambda: (nvtx.end(crossing), nvtx.push(b"left by a thread")))
    nvtx.push(b"left pushed")
    nvtx.start(b"left started")


def flood(cu, library, initialises):
    nvtx = load(library)
    for _ in range(10000):
        nvtx.mark(b"x" * 1000)
    if initialises == "yes":
        cu.enter()
        nvtx.mark(b"after")


def forked(cu, library):
    nvtx = load(library)
    nvtx.mark(b"parent")
    if os.fork():
        os.wait()
    else:
        nvtx.mark(b"child")
    cu.enter()


def filtered(cu, library, image):
    """Launches 1 block, then 2 and so on, and sets as many bytes."""
    nvtx = load(library)
    context = cu.enter()
    kernels = Kernels(cu, image)
    turns = iter(range(1, 100))

    def work():
        turn = next(turns)
        cu.cuCtxSetCurrent(context)
        kernels.launch("fill", blocks=turn)
        cu.cuMemsetD8_v2(kernels.out, 0, turn)

    work()  # 1
    nvtx.push(b"A")
    work()  # 2: A
    nvtx.push(b"B")
    work()  # 3: A/B
    nvtx.pop()
    nvtx.push(b"x/y")
    nvtx.push(b"B")
    work()  # 4: A/x/B
    in_threads(work)  # 5
    for _ in range(3):
        nvtx.pop()
    nvtx.push_in(b"Dom", b"A")
    work()  # 6: Dom@A
    nvtx.pop_in(b"Dom")
    first = nvtx.start(b"A")
    work()  # 7: A started
    nvtx.start(b"B")
    in_threads(work)  # 8: both started
    nvtx.end(first)
    work()  # 9: B started


main(globals())
