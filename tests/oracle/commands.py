"""Running NVIDIA's tools, and the programs of tests/support."""

import os
import subprocess
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from elf import bytes_of

ROOT = Path(__file__).parents[2]
SUPPORT = Path(os.environ.get("WARPMETER_BUILD", ROOT / "build")).resolve() / "tests"
JOBS = min(len(os.sched_getaffinity(0)), 8)

Decoded = namedtuple("Decoded", "name guard distance exact shape writes reads")


def output_of(*command, stdin=b"", env=None):
    result = subprocess.run(command, input=stdin, env=env, capture_output=True, check=False)
    assert result.returncode == 0, f"{command[:3]}: {result.stderr.decode()}"
    return result.stdout.decode()


def in_parallel(function, items):
    with ThreadPoolExecutor(JOBS) as pool:
        return list(pool.map(function, items))


def evenly_spaced(items, most):
    count = min(len(items), most)
    return [items[(2 * i + 1) * len(items) // (2 * count)] for i in range(count)]


def parse_decoded(line):
    if line == "unknown":
        return None
    name, guard, distance, exact, shape, writes, reads = line.split("\t")
    distance = int(distance) if distance else None
    return Decoded(name, guard, distance, bool(exact), shape, writes.split(), reads.split())


def decode(words, sm):
    """What our decoder makes of each word: None if it refuses it."""
    lines = output_of(SUPPORT / "decode_words", str(sm), stdin=bytes_of(words)).splitlines()
    assert len(lines) == len(words)
    return dict(zip(words, map(parse_decoded, lines)))


def extract_cubins(file, most, folder, sm=90):
    folder.mkdir()
    output_of(SUPPORT / "extract_cubins", file, str(sm), str(most), folder)
    return sorted(folder.iterdir(), key=lambda path: int(path.stem))
