"""Plays the agent, for the recordings of scaling.py. It needs tests/cli on its path."""

import importlib
import sys

import page_program

fake = importlib.import_module("fake_tracer")
base = importlib.import_module("fake_agent")

KERNELS = 200


def launches(count: int) -> None:
    """No two have the same counts, as when they depend on the data."""
    if base.read_settings()["mode"] == "time":
        page_program.launches(count)
        return
    with fake.Agent() as agent:
        kernels = [agent.kernel(f"kernel_{i}") for i in range(KERNELS)]
        for launch in range(1, count + 1):
            slots = [8, 256, 56, 2, launch, 32 * launch, 0, 0]
            agent.run(kernels[launch * 7 % KERNELS], slots, stream=7 + launch % 2)


def traced_launches(count: int) -> None:
    """Each has one small block of accesses."""
    accesses = [fake.Access(i % 3, (1 << 40) + 128 * i, time=32 * i) for i in range(12)]
    block = fake.pack(accesses)
    with fake.Tracer() as agent:
        agent.allocate(4096, 0, address=1 << 40)
        kernel = agent.traced_kernel("saxpy")
        for start in range(1000, 1000 * (count + 1), 1000):
            launch = agent.begin(kernel, timer=fake.TIMER - start)
            agent.packed(launch + 100, block, len(accesses))
            agent.end(launch, len(accesses), start, 500)


if __name__ == "__main__":
    programs = {
        "launches": launches,
        "traced_launches": traced_launches,
        "accesses": page_program.accesses,
    }
    programs[sys.argv[1]](int(sys.argv[2]))
