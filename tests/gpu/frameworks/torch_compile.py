"""torch.compile(mode="reduce-overhead"), which replays Triton's and cuBLAS's kernels in a graph."""

import os

from report import print_hash

# A pool of compilers takes longer to start than these few kernels take to compile.
os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"


def main() -> None:
    import torch  # Reads the environment as it loads.

    @torch.compile(mode="reduce-overhead")
    def layers(x, weights):
        return torch.sin(torch.tanh(x @ weights) @ weights) + x

    torch.manual_seed(0)
    weights = (torch.randn(256, 256) / 16).cuda()
    # The first call warms up, the second records the graph, and the others only replay it.
    for call in range(6):
        print_hash(f"call_{call}", layers(torch.randn(64, 256).cuda(), weights).cpu().numpy())


if __name__ == "__main__":
    main()
