"""The PyTorch side of `run.py --time`. Its last line of output is JSON.

timed_workloads.py kernels LIBRARY [TRACE]   runs each kernel; with TRACE, under CUPTI
timed_workloads.py steps [cupti]             for each line "LENGTH COUNT" of its input, prints the
                                             milliseconds of so many GPT-2 steps
"""

from __future__ import annotations

import ctypes
import functools
import importlib
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch_kernels
from torch.optim.optimizer import register_optimizer_step_pre_hook

CALLS = 21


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
    start = time.perf_counter()
    train()
    torch.cuda.synchronize()
    return 1000 * (time.perf_counter() - start)


@functools.lru_cache(1)
def training(length: int) -> tuple[Any, Callable[[], object]]:
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "gpu" / "frameworks"))
    model, train = importlib.import_module("gpt2_step").training(length)
    # Or the optimizer's state would lie in the activations' large blocks, and keep them allocated.
    with register_optimizer_step_pre_hook(lambda *_: torch.cuda.empty_cache()):
        train()
    return model, train


def serve_steps() -> None:
    for request in sys.stdin:
        length, count = map(int, request.split())
        model, train = training(length)
        times = [step_ms(train) for _ in range(count)]
        model.zero_grad()
        torch.cuda.empty_cache()  # Other processes wait for their turn on this GPU.
        print(json.dumps(times), flush=True)


def serve_steps_under_cupti() -> None:
    torch.cuda.init()
    with cupti() as profile:
        serve_steps()
    events = profile.profiler.kineto_results.events()
    if all(event.device_type() != torch.autograd.DeviceType.CUDA for event in events):
        sys.exit("CUPTI recorded nothing on the GPU")


def main() -> None:
    part, *arguments = sys.argv[1:]
    if part == "kernels":
        print(json.dumps(kernels(*arguments)), flush=True)
    elif arguments == ["cupti"]:
        serve_steps_under_cupti()
    else:
        serve_steps()


if __name__ == "__main__":
    main()
