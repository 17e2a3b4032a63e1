"""Building twins, and reading back where their instructions went."""

import os
from dataclasses import dataclass, field

from commands import SUPPORT, output_of
from elf import Cubin


@dataclass
class Function:
    """A code section before and after. Positions count words."""

    name: str
    old: list
    new: list
    starts: list  # of each instruction's probes
    places: list  # of each instruction
    first: int  # the first instruction after any preamble


@dataclass
class Twin:
    kernel: str
    original: Cubin
    cubin: Cubin = None
    refusal: str = None
    functions: list = field(default_factory=list)


def run_make_twins(original, kernels, folder, style):
    env = {name: value for name, value in os.environ.items() if name != "WARPMETER_PROBES"}
    for word in (style or "").split():
        is_kind = word in ("stamps", "memory", "trace")
        env |= {f"MAKE_{word.upper()}": "1"} if is_kind else {"WARPMETER_PROBES": word}
    folder.mkdir()
    return output_of(SUPPORT / "make_twins", original.path, folder, *kernels, env=env)


def make_twins(original, kernels, folder, style=None):
    listing = run_make_twins(original, kernels, folder, style)
    twins = []
    for line in listing.splitlines():
        kind, rest = line.split(" ", 1)
        if kind == "refused":
            twins.append(Twin(kernels[len(twins)], original, refusal=rest))
        elif kind == "twin":
            twins.append(Twin(kernels[len(twins)], original, Cubin(folder / rest)))
        else:
            name, *numbers = rest.split()
            moves = list(map(int, numbers))
            old, new = original.words(name), twins[-1].cubin.words(name)
            kept = list(range(len(old) - len(moves) // 2))  # a preamble stays where it is
            function = Function(name, old, new, kept + moves[::2], kept + moves[1::2], len(kept))
            twins[-1].functions.append(function)
    assert len(twins) == len(kernels)
    return twins
