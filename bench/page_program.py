"""Plays the agent, for the synthetic recordings of page.py. It needs tests/cli on its path."""

import importlib
import random
import sys

fake = importlib.import_module("fake_tracer")

KERNELS, LAUNCHES_OF_STEP, LAUNCHES_OF_LAYER = 200, 1000, 50
TRACED_LAUNCHES, ARRAYS, ARRAY_BYTES, COALESCED = 16, 3, 1 << 35, 0


def launches(count: int) -> None:
    """Steps of a training run: each launch has its call, and lies in two NVTX ranges."""
    rng = random.Random(1)
    with fake.Agent() as agent:
        agent.clock(32)
        kernels = [agent.kernel(f"kernel_{i}", code=None) for i in range(KERNELS)]
        lengths = [2000 + int(rng.expovariate(1 / 30000)) for _ in kernels]
        host = gpu = step_start = layer_start = 0
        for launch in range(1, count + 1):
            kernel, took = kernels[launch * 7 % KERNELS], rng.randrange(3000, 6000)
            call = agent.call("cuLaunchKernel", host, took, "cudaLaunchKernel")
            start, duration = max(gpu, host + took), lengths[kernel] + rng.randrange(500)
            agent.timed(kernel, start, duration, call=call, stream=7 + launch % 2)
            host += took + rng.randrange(1000, 40000)
            gpu = start + duration + rng.randrange(800, 1500)
            if launch % LAUNCHES_OF_LAYER == 0:
                name = f"layer {(launch - 1) % LAUNCHES_OF_STEP // LAUNCHES_OF_LAYER}"
                agent.range(name, layer_start, host - layer_start, depth=1)
                layer_start = host
            if launch % LAUNCHES_OF_STEP == 0:
                wait = max(gpu - host, 2000)
                agent.call("cuCtxSynchronize", host, wait, "cudaDeviceSynchronize")
                agent.range(f"step {launch // LAUNCHES_OF_STEP}", step_start, host - step_start)
                host = step_start = layer_start = host + wait


def accesses(count: int) -> None:
    """Launches of a simulated grid that reads two arrays and writes a third."""
    block_count = -(-count // (TRACED_LAUNCHES * fake.FULL_BLOCK))
    blocks = list(fake.simulated_blocks(COALESCED, block_count))
    requests = block_count * fake.FULL_BLOCK
    duration = 4 * requests + 2048
    with fake.Tracer() as agent:
        for array in range(ARRAYS):
            agent.allocate(ARRAY_BYTES, array, address=0x7F0000000000 + (array << 36))
        kernel = agent.traced_kernel("saxpy")
        for start in range(0, TRACED_LAUNCHES * duration, duration):
            launch = agent.begin(kernel, timer=-start)
            for block in blocks:
                agent.packed(launch + 100, block)
            agent.end(launch, requests, start, duration)


if __name__ == "__main__":
    {"launches": launches, "accesses": accesses}[sys.argv[1]](int(sys.argv[2]))
