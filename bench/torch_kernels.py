"""Times PyTorch's, cuBLAS's and cuDNN's kernels. Arguments and output are as in kernels.cu."""

import statistics
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

Operation = Callable[[], object]


def random(*shape: int, dtype: Any = torch.float32) -> Any:
    return torch.randn(shape, dtype=dtype, device="cuda")


def product(size: int, dtype: Any) -> Operation:
    return partial(torch.mm, random(size, size, dtype=dtype), random(size, size, dtype=dtype))


def attention(backend: Any) -> Operation:
    query, key, value = random(3, 8, 12, 2048, 64, dtype=torch.bfloat16)

    def attend() -> object:
        with sdpa_kernel(backend):
            return functional.scaled_dot_product_attention(query, key, value, is_causal=True)

    return attend


def convolution() -> Operation:
    images, filters = (
        random(*shape, dtype=torch.bfloat16).contiguous(memory_format=torch.channels_last)
        for shape in ((128, 128, 56, 56), (128, 128, 3, 3))
    )
    return partial(functional.conv2d, images, filters, padding=1)


WORKLOADS: dict[str, Callable[[], Operation]] = {
    "torch_add": lambda: partial(torch.add, random(1 << 26), random(1 << 26)),
    "torch_gelu_bf16": lambda: partial(functional.gelu, random(1 << 26, dtype=torch.bfloat16)),
    "torch_transpose": lambda: random(8192, 4096).t().contiguous,
    "torch_softmax": lambda: partial(torch.softmax, random(32768, 1024), 1),
    "torch_layer_norm": lambda: partial(functional.layer_norm, random(32768, 1024), (1024,)),
    "torch_sum": lambda: random(1 << 26).sum,
    "torch_sort": lambda: random(1 << 22).sort,
    "gemm_fp32": lambda: product(2048, torch.float32),
    "gemm_fp64": lambda: product(2048, torch.float64),
    "gemm_bf16": lambda: product(4096, torch.bfloat16),
    "attention_flash": lambda: attention(SDPBackend.FLASH_ATTENTION),
    "attention_cudnn": lambda: attention(SDPBackend.CUDNN_ATTENTION),
    "convolution_bf16": convolution,
}


def mark() -> None:
    """Launches spin_kernel, which marks the ends of the timed launches in a recording."""
    torch.cuda._sleep(1)


def time_operation(operation: Operation, warm_ups: int, batches: int, launches: int) -> float:
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    operation()  # The libraries set themselves up on first use.
    mark()
    torch.cuda.profiler.start()
    for _ in range(warm_ups):
        operation()
    times: list[float] = []
    for _ in range(batches):
        start.record()
        for _ in range(launches):
            operation()
        stop.record()
        stop.synchronize()
        times.append(start.elapsed_time(stop))
    torch.cuda.profiler.stop()
    mark()
    return statistics.median(times) / launches


def main() -> None:
    warm_ups, batches, launches = map(int, sys.argv[1:4])
    torch.manual_seed(0)
    for name, prepare in WORKLOADS.items():
        if name in (sys.argv[4:] or WORKLOADS):
            milliseconds = time_operation(prepare(), warm_ups, batches, launches)
            print(f"time {name} {milliseconds:.6f}", flush=True)
            torch.cuda.empty_cache()  # Nsight Compute saves all device memory for each replay.
    torch.cuda.synchronize()


if __name__ == "__main__":
    main()
