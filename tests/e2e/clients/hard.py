"""Programs whose kernels fault, and that use the driver in rarer ways."""

import ctypes as c
import os
import signal
import time
from pathlib import Path

from cuda import Kernels, main, pair, words


def start(cu, image):
    cu.enter()
    return Kernels(cu, image)


def raise_flag_from_host(kernels):
    """The fake's device memory is the host's."""
    c.c_int.from_address(kernels.out + 4).value = 1


def fault_after_waits(cu, image, wait):
    kernels = start(cu, image)
    for _ in range(10):
        kernels.launch("fill")
        getattr(cu, wait)(0)
    kernels.launch("add_to_total")
    print(cu.result(wait, 0))


def fault_in_queue(cu, image):
    kernels = start(cu, image)
    for name in ("add_to_total", "fill"):
        kernels.function(name)
    for name in ("wait_for_flag", "add_to_total", "fill"):
        kernels.launch(name)
    raise_flag_from_host(kernels)
    print(cu.result("cuCtxSynchronize"))


def fault_in_launch(cu, image):
    kernels = start(cu, image)
    kernels.launch("fill")
    for name in ("add_to_total", "fill"):
        shape = [1, 1, 1, 64, 1, 1, 0, 0]
        result = cu.result(
            "cuLaunchKernel", kernels.function(name), *shape, kernels.arguments(3), 0
        )
    print(result)


def launch_behind_waiter(cu, image):
    kernels = start(cu, image)
    for name in ("wait_for_flag", "add_to_total", "add_to_total"):
        kernels.launch(name)
    raise_flag_from_host(kernels)
    cu.cuCtxSynchronize()
    kernels.launch("add_to_total")
    kernels.show_total()


def detached_context(cu, image):
    cu.cuInit(0)
    context = cu.make("cuCtxCreate_v2", 0, 0)
    kernels = Kernels(cu, image)
    for _ in range(20):
        kernels.launch("fill")
    cu.cuCtxDetach(context)


def only_green_contexts(cu, image):
    cu.cuInit(0)
    for _ in range(2):
        green = cu.make("cuGreenCtxCreate", 0, 0, 1)
        cu.cuCtxSetCurrent(green)
        kernels = Kernels(cu, image)
        for _ in range(20):
            kernels.launch("fill")
        cu.cuCtxSetCurrent(0)
        cu.cuGreenCtxDestroy(green)


def deprecated_launches(cu, image):
    kernels = start(cu, image)
    nothing, stream = kernels.function("_ZN5quiet7nothingEv"), cu.make("cuStreamCreate", 1)
    cu.cuLaunch(nothing)
    cu.cuLaunchGrid(nothing, 2, 1)
    cu.cuLaunchGridAsync(nothing, 3, 1, stream)
    launch = [nothing, pair(4, 1), pair(1, 32), pair(1, 1), 0, stream, 0]
    cu.cuLaunchCooperativeKernelMultiDevice(words(*launch), 1, 0)
    cu.cuCtxSynchronize()


def graph_of(kernels, name):
    cu = kernels.driver
    graph = cu.make("cuGraphCreate", 0)
    node = cu.make("cuGraphAddKernelNode_v2", graph, 0, 0, words(*kernels.node(name, 1, 0)))
    return graph, node


def constant_behind_host_node(cu, image):
    kernels = start(cu, image)
    graph, node = graph_of(kernels, "add_factor")
    cu.make("cuGraphAddHostNode", graph, words(node), 1, words(0, 1))
    cu.cuGraphLaunch(cu.make("cuGraphInstantiate_v2", graph, 0, 0, 0), 0)
    cu.cuCtxSynchronize()


def constant_behind_kernel(cu, image):
    """The first kernel writes 9 to the constant."""
    kernels = start(cu, image)
    out = kernels.out
    kernels.out = cu.make("cuModuleGetGlobal_v2", None, kernels.module, b"factor")
    writer = kernels.node("fill", 1, 9)
    writer[2] = pair(1, 1)
    kernels.out = out
    graph = cu.make("cuGraphCreate", 0)
    for node in (writer, kernels.node("add_factor", 1, 0)):
        cu.make("cuGraphAddKernelNode_v2", graph, 0, 0, words(*node))
    cu.cuGraphLaunch(cu.make("cuGraphInstantiate_v2", graph, 0, 0, 0), 0)
    print(int.from_bytes(cu.read(out, 4), "little"))


def graph_outlives_warpmeter(cu, image):
    """Its parent is the warpmeter that the test started for it."""
    kernels = start(cu, image)
    executable = cu.make("cuGraphInstantiate_v2", graph_of(kernels, "add_factor")[0], 0, 0, 0)
    cu.cuGraphLaunch(executable, 0)
    cu.cuCtxSynchronize()
    assert Path(f"/proc/{os.getppid()}/comm").read_text() == "warpmeter\n"
    os.kill(os.getppid(), signal.SIGKILL)
    time.sleep(0.3)
    factor = cu.make("cuModuleGetGlobal_v2", None, kernels.module, b"factor")
    for value in (20, 300):
        cu.cuMemsetD32_v2(factor, value, 1)
        cu.cuGraphLaunch(executable, 0)
        cu.cuCtxSynchronize()
        time.sleep(0.1)
    print(int.from_bytes(cu.read(kernels.out, 4), "little"))


main(globals())
