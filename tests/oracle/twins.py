"""Building twins, and reading back where their instructions went."""

import os
import re
import shutil
import subprocess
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
        is_kind = word in ("stamps", "residence", "memory", "trace")
        env |= {f"MAKE_{word.upper()}": "1"} if is_kind else {"WARPMETER_PROBES": word}
    folder.mkdir()
    return output_of(SUPPORT / "make_twins", original.path, folder, *kernels, env=env)


def hazards_in(cubins, original=None):
    """The hazard checker's findings, and how many kernels it checked."""
    command = [SUPPORT / "check_hazards", *(["--original", original] if original else []), *cubins]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode in (0, 1), result.stderr
    *found, summary = result.stdout.splitlines()
    return found, int(summary.split()[-2])


def flagged_kernels(path):
    return {line.split(": ")[0] for line in hazards_in([path])[0]}


def try_style(original, kernels, folder, style):
    """Why kernels were refused, and the hazards that the others' twins add."""
    listing = run_make_twins(original, kernels, folder, style)
    refusals, paths = re.findall(r"(?m)^refused (.*)", listing), list(folder.iterdir())
    hazards, checked = hazards_in(paths, original.path) if paths else ([], 0)
    assert checked + len(refusals) == len(kernels)
    shutil.rmtree(folder)
    if any("probe's" not in line for line in hazards):
        # NVIDIA's kernels that were written by hand break the checker's rules here and there.
        flagged = flagged_kernels(original.path)
        hazards = [
            line for line in hazards if "probe's" in line or line.split(": ")[0] not in flagged
        ]
    return refusals, hazards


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
