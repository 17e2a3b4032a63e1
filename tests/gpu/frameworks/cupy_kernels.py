"""CuPy's kernels, which NVRTC compiles at run time: raw, elementwise and a reduction."""

import cupy
import numpy

from report import print_hash

COLLATZ = """
extern "C" __global__ void collatz(int *steps) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (long long x = i + 1; x != 1; x = x % 2 ? 3 * x + 1 : x / 2)
        steps[i]++;
}
"""


def main() -> None:
    steps = cupy.zeros(4096, cupy.int32)
    cupy.RawKernel(COLLATZ, "collatz")((32,), (128,), (steps,))
    print_hash("raw", steps.get())

    values = cupy.asarray(numpy.random.default_rng(0).random((256, 1000), numpy.float32))
    wave = cupy.ElementwiseKernel("float32 x", "float32 y", "y = sinf(x) * x", "wave")(values)
    print_hash("elementwise", wave.get())
    print_hash("reduction", wave.sum(axis=0).get())


if __name__ == "__main__":
    main()
