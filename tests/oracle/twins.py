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


@dataclass
class Twin:
    kernel: str
    original: Cubin
    cubin: Cubin = None
    refusal: str = None
    functions: list = field(default_factory=list)


def make_twins(original, kernels, folder, style=None):
    env = {name: value for name, value in os.environ.items() if name != "WARPMETER_PROBES"}
    for word in (style or "").split():
        env |= {"MAKE_STAMPS": "1"} if word == "stamps" else {"WARPMETER_PROBES": word}
    folder.mkdir()
    listing = output_of(SUPPORT / "make_twins", original.path, folder, *kernels, env=env)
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
            twins[-1].functions.append(Function(name, old, new, moves[::2], moves[1::2]))
    assert len(twins) == len(kernels)
    return twins
