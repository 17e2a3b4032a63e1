"""The PyTorch programs of `run.py --programs`, in a process that runs them when asked to.

It reads requests from the named pipe that is its argument, and prints "answer JSON" for each.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch_kernels import mark

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "gpu" / "frameworks"))
gpt2 = importlib.import_module("gpt2_step")
importlib.import_module("torch._dynamo")  # The optimizer would, in the middle of a measurement.

Step = Callable[[], object]
IMAGES, TOKENS = 32, 8


def training(length: int) -> Step:
    train: Step = gpt2.training(length)[1]
    # Or the optimizer's state would lie in the activations' large blocks, and keep them allocated.
    with register_optimizer_step_pre_hook(lambda *_: torch.cuda.empty_cache()):
        train()
    return train


def convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> Any:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


def resnet() -> Step:
    """ResNet-50 classifies a batch of images."""
    with torch.device("cuda"):
        stem = nn.Sequential(convolution(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        bodies, shortcuts, inputs = nn.ModuleList(), nn.ModuleList(), 64
        for width, blocks in (64, 3), (128, 4), (256, 6), (512, 3):
            for block in range(blocks):
                stride, outputs = 2 if block == 0 and width > 64 else 1, 4 * width
                layers = [convolution(inputs, width, 1), nn.ReLU()]
                layers += [convolution(width, width, 3, stride), nn.ReLU()]
                bodies.append(nn.Sequential(*layers, convolution(width, outputs, 1)))
                shortcut = nn.Identity() if block else convolution(inputs, outputs, 1, stride)
                shortcuts.append(shortcut)
                inputs = outputs
        head = nn.Linear(inputs, 1000)
        images = torch.randn(IMAGES, 3, 224, 224)
    layout = {"dtype": torch.bfloat16, "memory_format": torch.channels_last}
    nn.ModuleList([stem, bodies, shortcuts, head]).eval().to(**layout)
    images = images.to(**layout)

    def classify() -> object:
        with torch.inference_mode():
            x = stem(images)
            for body, shortcut in zip(bodies, shortcuts):
                x = functional.relu(body(x) + shortcut(x))
            return head(x.mean((2, 3))).argmax(1).tolist()

    return classify


def decoding() -> Step:
    """GPT-2 adds tokens to a sequence one by one, with a cache of keys and values."""
    length, heads = gpt2.LENGTH + TOKENS, gpt2.HEADS
    with torch.device("cuda"):
        model = gpt2.Gpt2(length).bfloat16()
        caches = torch.randn(gpt2.LAYERS, 2, 1, heads, length, gpt2.WIDTH // heads).bfloat16()
    *blocks, norm = model.blocks

    def next_token(token: int, at: int) -> int:
        x = (model.tokens[token] + model.positions[at]).view(1, 1, -1)
        for block, cache in zip(blocks, caches):
            packed = block.query_key_value(block.attention_norm(x)).view(3, 1, heads, 1, -1)
            cache[:, :, :, at : at + 1] = packed[1:]
            key, value = cache[:, :, :, : at + 1]
            attended = functional.scaled_dot_product_attention(packed[0], key, value)
            x = x + block.projection(attended.reshape(1, 1, -1))
            x = x + block.feed_forward(x)
        return int(functional.linear(norm(x), model.tokens).argmax())

    def decode() -> object:
        with torch.inference_mode(), sdpa_kernel(SDPBackend.FLASH_ATTENTION):
            return functools.reduce(next_token, range(gpt2.LENGTH, length), 0)

    return decode


PROGRAMS: dict[str, Callable[[], Step]] = {
    "gpt2_128": lambda: training(128),
    "gpt2_1024": lambda: training(1024),
    "resnet": resnet,
    "decoding": decoding,
}


@functools.lru_cache(1)
def prepared(program: str) -> Step:
    torch.manual_seed(0)
    return PROGRAMS[program]()


def step_ms(step: Step) -> float:
    start = time.perf_counter()
    step()
    torch.cuda.synchronize()
    return 1000 * (time.perf_counter() - start)


def steps(program: str, count: int, release: bool) -> list[float]:
    step = prepared(program)
    mark()
    times = [step_ms(step) for _ in range(count)]
    mark()
    if release:  # Other processes wait for their turn on this GPU.
        torch.cuda.empty_cache()
    return times


def profiled_step(program: str) -> float:
    """Nsight Compute sets itself up at its first launch, which is therefore left out."""
    torch.cuda.profiler.start()
    step_ms(mark)
    milliseconds = step_ms(prepared(program))
    torch.cuda.profiler.stop()
    return milliseconds


def script() -> dict[str, int]:
    """Runs gpt2_step.py, and gives the process's peak memory, and all that the GPU then holds."""
    gpt2.main()
    free, total = torch.cuda.mem_get_info()
    (peak_kb,) = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return {"host": 1024 * int(peak_kb), "device": total - free}


def main() -> None:
    profile = None
    with contextlib.ExitStack() as stack:
        for line in stack.enter_context(Path(sys.argv[1]).open()):
            request, *arguments = json.loads(line)
            answer = None
            if request == "cupti":
                torch.cuda.init()
                activities = [torch.profiler.ProfilerActivity.CUDA]
                profile = stack.enter_context(torch.profiler.profile(activities=activities))
            elif request != "ready":
                answer = REQUESTS[request](*arguments)
            print("answer", json.dumps(answer), flush=True)
    if profile is not None:
        events = profile.profiler.kineto_results.events()
        if all(event.device_type() != torch.autograd.DeviceType.CUDA for event in events):
            sys.exit("CUPTI recorded nothing on the GPU")


REQUESTS: dict[str, Callable[..., object]] = {
    run.__name__: run for run in (steps, profiled_step, script)
}

if __name__ == "__main__":
    main()
