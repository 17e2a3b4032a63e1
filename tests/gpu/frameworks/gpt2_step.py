"""Two training steps of GPT-2 (124M) with random weights: cuBLAS, cuDNN attention and AdamW."""

from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from report import print_hash

VOCABULARY, WIDTH, HEADS, LAYERS, BATCH = 50304, 768, 12, 12, 8
# cuDNN sums the gradients of key blocks with atomics. A short sequence has so few blocks that
# their order cannot change the sum.
LENGTH = 128


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(WIDTH)
        self.query_key_value = nn.Linear(WIDTH, 3 * WIDTH)
        self.projection = nn.Linear(WIDTH, WIDTH)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(WIDTH),
            nn.Linear(WIDTH, 4 * WIDTH),
            nn.GELU("tanh"),
            nn.Linear(4 * WIDTH, WIDTH),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        packed = self.query_key_value(self.attention_norm(x)).unflatten(2, (3, HEADS, -1))
        query, key, value = packed.permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.projection(attended.transpose(1, 2).flatten(2))
        return x + self.feed_forward(x)


class Gpt2(nn.Module):
    def __init__(self, length: int) -> None:
        super().__init__()
        self.tokens = nn.Parameter(0.02 * torch.randn(VOCABULARY, WIDTH))
        self.positions = nn.Parameter(0.01 * torch.randn(length, WIDTH))
        self.blocks = nn.Sequential(*(Block() for _ in range(LAYERS)), nn.LayerNorm(WIDTH))

    def forward(self, text: torch.Tensor) -> torch.Tensor:
        x = self.blocks(functional.embedding(text, self.tokens) + self.positions)
        return functional.linear(x, self.tokens)


def training(length: int) -> tuple[Gpt2, Callable[[], torch.Tensor]]:
    """A model, and a function that trains it for one step and gives the loss."""
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = Gpt2(length)
        text = torch.randint(VOCABULARY, (BATCH, length + 1))
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4)

    def train() -> torch.Tensor:
        optimizer.zero_grad()
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION), torch.autocast("cuda", torch.bfloat16):
            logits = model(text[:, :-1])
            loss = functional.cross_entropy(logits.flatten(0, 1), text[:, 1:].flatten())
        loss.backward()
        optimizer.step()
        return loss

    return model, train


def main() -> None:
    model, train = training(LENGTH)
    for step in range(2):
        loss = train()
        assert loss.isfinite()
        print(f"step {step} loss {loss.item()!r}")
    print_hash("weights", *(weight.detach().cpu().numpy() for weight in model.parameters()))


if __name__ == "__main__":
    main()
