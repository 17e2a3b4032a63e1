"""A softmax and a pipelined matrix product in Triton."""

import torch
import triton
import triton.language as tl

from report import print_hash


@triton.jit
def softmax(out, values, columns, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    at = tl.program_id(0) * columns + column
    row = tl.load(values + at, mask=column < columns, other=float("-inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(out + at, weights / tl.sum(weights), mask=column < columns)


@triton.jit
def matrix_product(out, left, right, SIZE: tl.constexpr, TILE: tl.constexpr):
    along = tl.arange(0, TILE)
    rows = tl.program_id(0) * TILE + along[:, None]
    columns = tl.program_id(1) * TILE + along[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, SIZE, TILE):
        a = tl.load(left + rows * SIZE + start + along[None, :])
        b = tl.load(right + (start + along[:, None]) * SIZE + columns)
        total = tl.dot(a, b, total)
    tl.store(out + rows * SIZE + columns, total)


def main() -> None:
    torch.manual_seed(0)
    values = torch.randn(300, 781).cuda()
    out = torch.empty_like(values)
    softmax[(300,)](out, values, 781, BLOCK=1024)
    print_hash("softmax", out.cpu().numpy())

    left, right = torch.randn(2, 512, 512).half().cuda()
    out = torch.empty(512, 512, device="cuda")
    matrix_product[(8, 8)](out, left, right, SIZE=512, TILE=64)
    print_hash("matrix_product", out.cpu().numpy())


if __name__ == "__main__":
    main()
