"""Launches of `fill` for the tests of the ring. Each prints the address that it writes to."""

import os
import signal
import time

from cuda import Kernels, main, pair, words


def start(cu, image):
    cu.enter()
    kernels = Kernels(cu, image)
    print(kernels.out)
    return kernels


def shaped(cu, image):
    """A grid of 2 x 3 x 2 blocks of 8 x 4 x 3 threads."""
    kernels = start(cu, image)
    fill = kernels.function("fill")
    cu.cuLaunchKernel(fill, 2, 3, 2, 8, 4, 3, 0, 0, kernels.arguments(3), None)


def in_streams(cu, image, count):
    kernels = start(cu, image)
    for stream in [cu.make("cuStreamCreate", 1) for _ in range(int(count))]:
        kernels.launch("fill", stream=stream)


def in_turn(cu, image, count):
    kernels = start(cu, image)
    for _ in range(int(count)):
        kernels.launch("fill")
        cu.cuCtxSynchronize()
        time.sleep(0.05)


def in_two_allocations(cu, image):
    """Allocation 0 is the usual output, 1 is freed, and 2 is a mapping."""
    kernels = start(cu, image)
    kernels.launch("fill")
    cu.cuMemFree_v2(cu.make("cuMemAlloc_v2", 100))
    handle = cu.make("cuMemCreate", 4096, words(1, pair(1, 0), 0, 0), 0)
    cu.cuMemMap(kernels.out + (1 << 30), 4096, 0, handle, 0)
    kernels.launch("fill")


def replayed(cu, image):
    """Three replays of a graph whose nodes have 1 and 2 blocks."""
    kernels = start(cu, image)
    graph, nodes = cu.make("cuGraphCreate", 0), []
    for blocks in (1, 2):
        parameters = words(*kernels.node("fill", blocks, 3))
        nodes = [cu.make("cuGraphAddKernelNode_v2", graph, words(*nodes), len(nodes), parameters)]
    executable = cu.make("cuGraphInstantiateWithFlags", graph, 0)
    for stream in (0, 0, cu.make("cuStreamCreate", 1)):
        if stream:
            cu.cuCtxSynchronize()
        cu.cuGraphLaunch(executable, stream)
    cu.cuCtxSynchronize()


def orphaned(cu, image):
    """Kills the command that started it, and goes on."""
    kernels = start(cu, image)
    kernels.launch("fill")
    os.kill(os.getppid(), signal.SIGKILL)
    for _ in range(3):
        kernels.launch("fill")
    cu.cuCtxSynchronize()
    print("finished")


main(globals())
