"""Finds the GPU. The driver is loaded in a child, where it can hang or crash harmlessly."""

from __future__ import annotations

import ctypes
import subprocess
import sys

COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY_MINOR = 75, 76


def find_gpu() -> tuple[str, str] | None:
    """The first GPU's compute capability and name."""
    child = subprocess.run(
        [sys.executable, __file__], capture_output=True, text=True, timeout=120, check=False
    )
    capability, _, name = child.stdout.strip().partition(" ")
    return (capability, name) if child.returncode == 0 else None


def main() -> None:
    driver = ctypes.CDLL("libcuda.so.1")
    name, major, minor = ctypes.create_string_buffer(256), ctypes.c_int(), ctypes.c_int()
    if (
        driver.cuInit(0)
        or driver.cuDeviceGetName(name, len(name), 0)
        or driver.cuDeviceGetAttribute(ctypes.byref(major), COMPUTE_CAPABILITY_MAJOR, 0)
        or driver.cuDeviceGetAttribute(ctypes.byref(minor), COMPUTE_CAPABILITY_MINOR, 0)
    ):
        sys.exit(1)
    print(f"{major.value}.{minor.value} {name.value.decode()}")


if __name__ == "__main__":
    main()
