"""cuFFT through PyTorch: a power of two, a prime length, real input and double precision."""

import torch

from report import print_hash


def main() -> None:
    torch.manual_seed(0)
    for label, transform, shape, kind in (
        ("complex", torch.fft.fft, (64, 4096), torch.complex64),
        ("prime", torch.fft.fft, (16, 1009), torch.complex64),
        ("real_2d", torch.fft.rfft2, (512, 384), torch.float32),
        ("double", torch.fft.ifft, (8, 1024), torch.complex128),
    ):
        print_hash(label, transform(torch.randn(shape, dtype=kind).cuda()).cpu().numpy())


if __name__ == "__main__":
    main()
