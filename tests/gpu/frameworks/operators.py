"""Runs tables of PyTorch operators, forward and backward, and prints a hash for each and each type.

An operator takes a function that makes its inputs from their shapes. Where the GPU adds with
atomics, their order would change the last bits, so those tables have one of two remedies.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import torch

from report import print_hash

DEVICE = "cuda"
HALVES = (torch.float16, torch.bfloat16)
FLOATS = (torch.float32, torch.float64, *HALVES)
INTEGERS = (torch.uint8, torch.int32, torch.int64)


@dataclass(frozen=True)
class Table:
    types: tuple[torch.dtype, ...]
    operators: dict[str, Callable]
    whole_numbers: bool = False  # Small ones, whose sums are exact in any order.
    rounded: bool = False  # To six decimals, of double precision's sixteen.


class Inputs:
    def __init__(self, kind: torch.dtype, whole_numbers: bool) -> None:
        self.kind = kind
        self.whole_numbers = whole_numbers
        self.leaves: list[torch.Tensor] = []

    def values(self, shape, kind: torch.dtype) -> torch.Tensor:
        if self.whole_numbers:
            values = torch.randint(-1, 3, shape)
        elif kind.is_floating_point or kind.is_complex:
            values = torch.randn(shape, dtype=kind if kind.is_complex else torch.float64)
        else:
            values = torch.randint(1, 100, shape)
        return values.to(kind).to(DEVICE)

    def __call__(self, *shape: int) -> torch.Tensor:
        tensor = self.values(shape, self.kind)
        if tensor.is_floating_point() or tensor.is_complex():
            self.leaves.append(tensor.requires_grad_())
        return tensor

    def indices(self, below: int, *shape: int) -> torch.Tensor:
        return torch.randint(below, shape).to(DEVICE)


def results_of(operator: Callable, inputs: Inputs) -> list[torch.Tensor]:
    result = operator(inputs)
    results = list(result) if isinstance(result, (tuple, list)) else [result]
    if outputs := [each for each in results if each.requires_grad]:
        weights = [inputs.values(each.shape, each.dtype) for each in outputs]
        results += torch.autograd.grad(outputs, inputs.leaves, weights, materialize_grads=True)
    return results


def bytes_of(tensor: torch.Tensor, rounded: bool):
    tensor = tensor.detach().cpu().resolve_conj()
    if rounded:
        tensor = (tensor * 1e6).round().long()
    return tensor.flatten().clone(memory_format=torch.contiguous_format).view(torch.uint8).numpy()


def run(*tables: Table) -> None:
    torch.set_num_threads(1)
    # Or the program aborts when autograd's thread frees its last tensor while Python shuts down.
    torch.autograd.set_multithreading_enabled(False)
    for table in tables:
        for name, operator in table.operators.items():
            for kind in table.types:
                torch.manual_seed(0)
                results = results_of(operator, Inputs(kind, table.whole_numbers))
                print_hash(f"{name} {kind}", *(bytes_of(each, table.rounded) for each in results))
