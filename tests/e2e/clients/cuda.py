"""The driver through ctypes, for test programs that would be long in C.

A client is run as `python CLIENT.py WAY SCENARIO ARGUMENT...`. WAY is dlsym, proc-address, or
runtime, which looks entry points up as a CUDA runtime does.
"""

import ctypes as c
import sys
import threading

word = c.c_uint64
LEGACY, PER_THREAD = 1, 2
RUNTIME_OPENING = ["cuDriverGetVersion", "cuDeviceGetByPCIBusId", "cuDeviceGetPCIBusId"]
RUNTIME_SYMBOLS = ["cuMemAlloc_v2", "cuMemcpyHtoD_v2", "cuCtxSynchronize", "cuStreamQuery"]
RUNTIME_SYMBOLS += ["cuCtxCreate_v2"]


def version_of(symbol):
    if "Batch" in symbol:
        return 13000 if "_v2" in symbol else 12080
    if symbol in ("cuGraphInstantiate", "cuGraphExecUpdate", "cuGraphExecKernelNodeSetParams"):
        return 10020
    return 13000 if symbol == "cuCtxSynchronize_v2" else 12020


class Driver:
    """`driver.cuX(...)` fails unless the call succeeds; `driver.result("cuX", ...)` tells."""

    def __init__(self, way, path="libcuda.so.1"):
        self.library = c.CDLL(path)
        self.way = way
        self.entries = {}
        if way == "runtime":
            for symbol in [*RUNTIME_OPENING, *RUNTIME_SYMBOLS]:
                self.entries[symbol] = self.look_up(symbol)

    def look_up(self, symbol):
        if self.way == "dlsym":
            return c.cast(self.library[symbol], c.c_void_p).value
        entry = c.c_void_p()
        stream = word(PER_THREAD if "_pt" in symbol else LEGACY)
        name = symbol.split("_")[0].encode()
        self.library.cuGetProcAddress_v2(name, c.byref(entry), version_of(symbol), stream, None)
        return entry.value

    def newest(self, name):
        return f"{name}_v2" if hasattr(self.library, f"{name}_v2") else name

    def result(self, symbol, *arguments):
        if symbol not in self.entries:
            self.entries[symbol] = self.look_up(symbol)
        passed = [word(a) if isinstance(a, int) else a for a in arguments]
        return c.CFUNCTYPE(c.c_int)(self.entries[symbol])(*passed)

    def __getattr__(self, symbol):
        def call(*arguments):
            result = self.result(symbol, *arguments)
            assert result == 0, f"{symbol} failed with {result}"

        return call

    def make(self, symbol, *arguments):
        """For entry points whose first parameter takes what they make."""
        made = word()
        getattr(self, symbol)(c.byref(made), *arguments)
        return made.value

    def enter(self, device=0):
        self.cuInit(0)
        context = self.make("cuDevicePrimaryCtxRetain", device)
        self.cuCtxSetCurrent(context)
        return context

    def read(self, address, size):
        data = c.create_string_buffer(size)
        self.cuMemcpyDtoH_v2(data, address, size)
        return data.raw


def words(*values):
    """An array, or a struct in which each member or pair of ints fills 64 bits."""
    return (word * len(values))(*values)


def pair(low, high):
    return low | high << 32


class Kernels:
    """Those of kernels.cu, in the current context."""

    def __init__(self, driver, image, private=None):
        """`private` is an image in memory, to load unseen."""
        self.driver = driver
        load = ["fakeModuleLoad", private] if private else ["cuModuleLoad", image.encode()]
        self.module = driver.make(*load)
        self.out = driver.make("cuMemAlloc_v2", 4096)
        driver.cuMemsetD8_v2(self.out, 0, 4096)
        driver.cuCtxSynchronize()
        self.kept = []

    def function(self, name):
        return self.driver.make("cuModuleGetFunction", self.module, name.encode())

    def arguments(self, offset):
        values = [word(self.out), c.c_float(2.5), c.c_byte(offset)]
        pointers = words(*map(c.addressof, values))
        self.kept.append((values, pointers))
        return pointers

    def launch(self, name, blocks=1, stream=0):
        shape = [blocks, 1, 1, 64, 1, 1, 0, stream]
        self.driver.cuLaunchKernel(self.function(name), *shape, self.arguments(3), None)

    def node(self, name, blocks, offset):
        """CUDA_KERNEL_NODE_PARAMS"""
        shape = [pair(blocks, 1), pair(1, 64), pair(1, 1), 0]
        return [self.function(name), *shape, c.addressof(self.arguments(offset)), 0, 0, 0]

    def show_total(self):
        address = self.driver.make("cuModuleGetGlobal_v2", None, self.module, b"total")
        print("total", int.from_bytes(self.driver.read(address, 4), "little"))


def in_threads(*jobs):
    failures = []
    threading.excepthook = failures.append
    threads = [threading.Thread(target=job) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not failures, failures


def main(scenarios):
    way, scenario, *arguments = sys.argv[1:]
    scenarios[scenario](Driver(way), *arguments)
