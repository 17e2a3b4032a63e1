"""Usage: scan.py [--most N] FILE...

Rewrites up to N kernels of every cubin in the files, which may be libraries or cubins, with each
kind of probe. Prints a table by target, and on stderr the refusals and any hazards."""

import argparse
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from commands import evenly_spaced, extract_cubins, in_parallel
from corpus import LARGEST_TWINNED_CUBIN
from elf import Cubin
from targets import EVERY_TARGET
from twins import try_style

KINDS = {"count": "best", "time": "stamps", "memory": "memory", "trace": "trace"}
CUBINS_PER_FILE = 20


def scan_cubin(path, most):
    cubin, counts, notes = Cubin(path), Counter(), Counter()
    kernels = evenly_spaced(list(cubin.kernels), most)
    if not kernels or path.stat().st_size > LARGEST_TWINNED_CUBIN:
        return counts, notes
    counts["kernels"] = len(kernels)
    for kind, style in KINDS.items():
        refusals, added = try_style(cubin, kernels, path.with_suffix(".twins"), style)
        counts[kind], counts["hazards"] = (
            len(kernels) - len(refusals),
            counts["hazards"] + len(added),
        )
        notes.update(f"{kind}: {re.sub(r' at (offset )?0x[0-9a-f]+', '', why)}" for why in refusals)
        notes.update(f"{kind}: {line}" for line in added)
    return counts, notes


def cubins_for(sm, files, folder):
    for number, file in enumerate(files):
        yield from extract_cubins(file, CUBINS_PER_FILE, folder / str(number), sm)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--most", type=int, default=4)
    parser.add_argument("files", nargs="+")
    arguments = parser.parse_args()
    print("| Target | Kernels |", " | ".join(KINDS), "| Hazards added |")
    print("|---" * (len(KINDS) + 3) + "|")
    for sm in EVERY_TARGET:
        with tempfile.TemporaryDirectory() as folder:
            paths = list(cubins_for(sm, arguments.files, Path(folder)))
            results = in_parallel(lambda path: scan_cubin(path, arguments.most), paths)
        counts, notes = (sum((result[i] for result in results), Counter()) for i in (0, 1))
        if total := counts["kernels"]:
            shares = " | ".join(f"{1000 * counts[kind] // total / 10}%" for kind in KINDS)
            print(
                f"| sm_{sm} | {total} | {shares} | {counts['hazards']} |",
                flush=True,
            )
            for note, count in notes.most_common():
                print(f"sm_{sm}: {count} x {note}", file=sys.stderr)


if __name__ == "__main__":
    main()
