"""How long a twin takes to make, for the kernels of PyTorch's largest cubins. Needs no GPU."""

from __future__ import annotations

import importlib.util
import statistics
from pathlib import Path

import measure
from measure import BenchError

SM, LEAST_BYTES, STEP = 90, 14_000_000, 5
MOST_MS = 10


def torch_library() -> str:
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        raise BenchError("PyTorch is not installed; name a library instead: --twins LIBRARY")
    return str(Path(spec.origin).parent / "lib" / "libtorch_cuda.so")


def run(libraries: list[str]) -> list[str]:
    program = str(measure.BUILD.resolve() / "bench" / "twin_speed")
    lines = [
        line.split()
        for library in libraries or [torch_library()]
        for line in measure.output_of([program, library, str(SM), str(LEAST_BYTES), str(STEP)])
        .strip()
        .splitlines()
    ]
    if not lines:
        raise BenchError(f"there is no cubin of {LEAST_BYTES / 1e6:.0f} MB or more for sm_{SM}")
    problems = []
    print("| Cubin (MB) | Kernels | Twins made | Unpacking (ms) | Median (ms) | Slowest (ms) |")
    print("|--:" * 6 + "|")
    for size, kernels, unpacking, *results in sorted(lines, key=lambda line: int(line[0])):
        megabytes = f"{int(size) / 1e6:.1f}"
        times = [float(result) for result in results if result != "refused"]
        if not times:
            problems.append(f"no kernel in the cubin of {megabytes} MB has a twin")
            continue
        median = statistics.median(times)
        print(
            f"| {megabytes} | {int(kernels):,} | {len(times)} of {len(results)} "
            f"| {float(unpacking):.0f} | {median:.1f} | {max(times):.0f} |"
        )
        if median > MOST_MS:
            problems.append(f"a twin in the cubin of {megabytes} MB takes over {MOST_MS} ms")
    print(f"\nOne in {STEP} kernels for sm_{SM}, from the unpacked cubin to the twin's, on a core.")
    return problems
