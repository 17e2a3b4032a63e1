"""The PyTorch side of `run.py --time`. Its last line of output is JSON.

timed_workloads.py kernels LIBRARY [TRACE]   runs each kernel; with TRACE, under CUPTI
timed_workloads.py step [cupti]              times the GPT-2 step; with cupti, also under it
"""

from __future__ import annotations

import ctypes
import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch_kernels

CALLS = 21
# With the short sequence the host's launches set the pace, and with the long one the GPU does.
LENGTHS = (128, 1024)
WARM_UP_STEPS, STEPS = 4, 21


def cupti() -> Any:
    return torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])


def run_kernels(library: str) -> dict[str, Any]:
    torch.manual_seed(0)
    for prepare in torch_kernels.WORKLOADS.values():
        operation = prepare()
        operation()  # The libraries set themselves up on first use.
        torch_kernels.mark()
        for _ in range(CALLS):
            operation()
        torch_kernels.mark()
        torch.cuda.synchronize()
    # kernels.cu runs in this process so that PyTorch's profiler sees it.
    words = [b"kernels", b"0", b"1", str(CALLS).encode()]
    if ctypes.CDLL(library).main(len(words), (ctypes.c_char_p * len(words))(*words)) != 0:
        sys.exit(f"{library} failed")
    return {"operations": list(torch_kernels.WORKLOADS), "calls": CALLS}


def kernels(library: str, trace: str | None = None) -> dict[str, Any]:
    torch.cuda.init()
    if trace is None:
        return run_kernels(library)
    with cupti() as profile:
        result = run_kernels(library)
    profile.export_chrome_trace(trace)
    return result


def step_ms(train: Callable[[], object]) -> float:
    times = []
    for _ in range(WARM_UP_STEPS + STEPS):
        start = time.perf_counter()
        train()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[WARM_UP_STEPS:])


def step(with_cupti: bool) -> dict[str, Any]:
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "gpu" / "frameworks"))
    training = importlib.import_module("gpt2_step").training
    trainers = {length: training(length)[1] for length in LENGTHS}
    # CUPTI comes last, since it may stay attached.
    result: dict[str, Any] = {
        "steps": STEPS,
        "ms": {length: step_ms(train) for length, train in trainers.items()},
    }
    if with_cupti:
        with cupti() as profile:
            result["cupti_ms"] = {length: step_ms(train) for length, train in trainers.items()}
        events = profile.profiler.kineto_results.events()
        if all(event.device_type() != torch.autograd.DeviceType.CUDA for event in events):
            sys.exit("CUPTI recorded nothing on the GPU")
    return result


def main() -> None:
    part, *arguments = sys.argv[1:]
    result = kernels(*arguments) if part == "kernels" else step(arguments == ["cupti"])
    print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
