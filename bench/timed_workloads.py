"""The PyTorch side of `run.py --time`. Its last line of output is JSON.

timed_workloads.py LIBRARY [TRACE]   runs each kernel; with TRACE, under CUPTI
"""

from __future__ import annotations

import ctypes
import json
import sys
from typing import Any

import torch
import torch_kernels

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


if __name__ == "__main__":
    print(json.dumps(kernels(*sys.argv[1:])), flush=True)
