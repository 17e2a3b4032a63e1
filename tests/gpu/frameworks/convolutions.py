"""ResNet-50's convolutions, again and again: cuDNN's pipelined kernels fail only now and then."""

import torch
from torch.nn import functional

from report import print_hash

IMAGES, REPEATS = 32, 40
# Input and output channels, the input's side, the filter's side, and the stride.
LAYERS = (
    (3, 64, 224, 7, 2),
    (64, 64, 56, 3, 1),
    (64, 256, 56, 1, 1),
    (128, 128, 56, 3, 2),
    (256, 512, 56, 1, 2),
    (128, 128, 28, 3, 1),
    (256, 256, 14, 3, 1),
    (1024, 256, 14, 1, 1),
    (512, 512, 7, 3, 1),
)


def random(*shape: int) -> torch.Tensor:
    values = torch.randn(shape, dtype=torch.bfloat16, device="cuda")
    return values.contiguous(memory_format=torch.channels_last)


def main() -> None:
    torch.manual_seed(0)
    for inputs, outputs, side, size, stride in LAYERS:
        images, filters = random(IMAGES, inputs, side, side), random(outputs, inputs, size, size)
        results = (
            functional.conv2d(images, filters, None, stride, size // 2) for _ in range(REPEATS)
        )
        sums = torch.stack([result.view(torch.int16).sum((1, 2, 3)) for result in results])
        print_hash(f"{inputs}_{outputs}_{side}", sums.cpu().numpy())


if __name__ == "__main__":
    main()
