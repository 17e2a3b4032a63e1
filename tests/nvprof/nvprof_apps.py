"""Programs under test, which tell a made-up run through the fake agent."""

import random
import struct

from fake_agent import (
    ARRAY,
    DEVICE,
    MANAGED,
    MARK,
    MEMORY_CODE,
    MEMORY_SLOTS,
    ON_DEVICE,
    PAGEABLE,
    PINNED,
    SAMPLE_CODE,
    Agent,
    read_settings,
    text,
)

SCALE = "_Z5scalePfPKfi"
REDUCE = "_ZN2ns6reduceIfLi256ELb1EEEvPKT_Py"


class App(Agent):
    """Has two GPUs. Work belongs to the latest call."""

    def __init__(self):
        super().__init__()
        facts = struct.pack("8I", 1, 87, 16, 1536, 16, 65536, 167936, 1024)
        self.send(DEVICE, facts, text("A GPU with a long name"))
        self.known = {}

    def named(self, name, device=0, shared=0, registers=32, code=None):
        key = (name, device, shared, registers)
        if key not in self.known:
            self.known[key] = self.kernel(name, registers, shared, code=code, device=device)
        return self.known[key]

    def timed_kernel(self, start, duration, name, device=0, shared=(0, 0), **more):
        kernel = self.named(name, device, shared[0])
        self.timed(kernel, start, duration, shared=shared[1], call=self.calls, **more)

    def counted_kernel(self, name, divergent=2, times=1, device=0, **more):
        """Of 8 branches, `divergent` are; `times` multiplies every count."""
        slots = [times * count for count in (8, 256, 56, divergent, 7, 200, 0, 0)]
        self.run(self.named(name, device, code=SAMPLE_CODE), slots, **more)

    def measured_kernel(self, name):
        """In whichever way the run asks."""
        self.speeds()
        if read_settings()["mode"] == "count":
            self.counted_kernel(name)
        else:
            self.timed(self.named(name), 0, 1000)
            self.residence(self.launches - 1, 16000, 1000)

    def memory_kernel(self):
        self.run(self.named("gather", code=MEMORY_CODE), MEMORY_SLOTS)

    def move(self, start, duration, size, source, target, peer=0):
        self.transfer(source, target, size, start, duration, self.calls, peer=peer)


def simple(app):
    app.call("cuMemAlloc", 0, 1_200_000_000, "cudaMalloc")
    app.call("cuMemcpyHtoD", 2_000_000_000, 300_000, "cudaMemcpy")
    app.move(2_000_001_000, 250_000, 1 << 20, PAGEABLE, ON_DEVICE)
    app.call("cuLaunchKernel", 2_000_400_000, 9_000, "cudaLaunchKernel")
    app.timed_kernel(2_000_410_000, 650_000, SCALE, shared=(4096, 0))
    app.call("cuLaunchKernel", 2_000_500_000, 900)
    app.timed_kernel(2_001_100_000, 100_000, SCALE, shared=(4096, 0))


def annotated(app):
    simple(app)
    app.call("cuMemsetD8", 3_000_000_000, 999, "cudaMemset")
    app.move(3_000_000_010, 890, 400, None, ON_DEVICE)
    app.call("cuMemcpyPeer", 3_000_002_000, 1_500, "cudaMemcpyPeer", thread=6)
    app.move(3_000_003_000, 7_000, 1023, ON_DEVICE, ON_DEVICE, peer=1)
    app.call("cuLaunchKernelEx", 3_000_020_000, 2_500, "cudaLaunchKernelExC", thread=6)
    app.timed_kernel(3_000_030_000, 33_000, REDUCE, device=1, stream=14, shared=(0, 100))
    app.range("step", 1_999_999_995, 450_000)
    app.range("mark", 2_000_000_007, 0, MARK)
    app.range("inner", 2_000_399_000, 20_000, domain="Solver")
    app.range("step", 2_999_999_995, 45_000)
    app.range("io", 3_000_001_000, 50_000, thread=6)
    app.range("idle", 4_000_000_000, 10, thread=6)


def only_calls(app):
    app.call("cuInit", 0, 2_500_000)
    app.call("cuCtxSynchronize", 3_000_000, 700, "cudaDeviceSynchronize")


def only_kernels(app):
    app.timed_kernel(0, 2_000, "k")
    app.timed_kernel(3_000, 999, "_Z4nonev", stream=13)


def scattered(app, seed):
    """Figures of every magnitude. No two times are equal, since nvprof orders ties by chance."""
    choose, used = random.Random(seed), set()
    top = choose.choice([3, 5, 7, 10, 13])

    def figure(digits=top):
        value = int(10 ** choose.uniform(0.5, digits))
        while value in used:
            value += choose.randrange(1, 50)
        used.add(value)
        return value

    kinds = [PAGEABLE, PINNED, ON_DEVICE, ARRAY, MANAGED]
    for _ in range(40):
        start, duration = figure(), figure()
        if choose.random() < 0.5:
            app.call("cuLaunchKernel", figure(), figure(), "cudaLaunchKernel")
            shared = (figure(4), figure(5))
            app.timed_kernel(start, duration, f"kernel{figure(3)}", shared=shared)
        else:
            app.call("cuMemcpy", figure(), figure(), choose.choice(["", "cudaMemcpy"]))
            source, target = choose.choice([None, *kinds]), choose.choice(kinds)
            app.move(start, duration, figure(min(top + 1, 10)), source, target)


def branches(app):
    app.counted_kernel(SCALE, divergent=2)
    app.counted_kernel("uniform", divergent=0, stream=14)
    app.counted_kernel(SCALE, divergent=4, times=2)
    app.counted_kernel(SCALE, divergent=8, times=10**9, device=1)
