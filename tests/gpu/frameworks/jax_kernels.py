"""Kernels that XLA generates for JAX. It puts the longer function into a CUDA graph."""

import os

import numpy

from report import print_hash

# Autotuning picks kernels by their speed, which would let two runs round differently.
os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["JAX_PLATFORMS"] = "cuda"


def main() -> None:
    import jax  # Reads the environment as it loads.

    def loss(weights, x):
        for _ in range(3):
            x = jax.numpy.tanh(x @ weights)
        return jax.nn.logsumexp(x, axis=1).mean()

    weights, x = numpy.random.default_rng(0).standard_normal((2, 256, 256), numpy.float32) / 16
    print_hash("elementwise", numpy.asarray(jax.jit(lambda x: jax.numpy.sin(x) * x + 1)(x)))
    print_hash("softmax", numpy.asarray(jax.jit(jax.nn.softmax)(x)))
    gradient = jax.jit(jax.grad(loss))
    # New buffers make XLA update its graph between replays.
    for step in range(4):
        print_hash(f"gradient_{step}", numpy.asarray(gradient(weights, x + step / 16)))


if __name__ == "__main__":
    main()
