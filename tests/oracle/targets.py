"""The architectures under test, and the tools that know each of them."""

import os

import pytest

EVERY_TARGET = (70, 72, 75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121)
# Every target gets the checks that need no disassembler, and those of the probes' instructions.
# The slower ones run on Hopper and on one target of each other encoding, unless asked for.
THOROUGH = os.environ.get("WARPMETER_TARGETS") == "all"
DEEP_TARGETS = EVERY_TARGET if THOROUGH else (72, 87, 90, 120)
FIRST_OF_CUDA_13 = 75


def from_environment(name):
    if not os.environ.get(name):
        pytest.skip(f"{name} is not set; `make test` provides it")
    return os.environ[name]


def nvdisasm_for(sm, old_layout=False):
    is_known = sm >= FIRST_OF_CUDA_13 and not old_layout
    return "nvdisasm" if is_known else from_environment("NVIDIA_NVDISASM_12")


def ptxas_for(sm):
    """CUDA 11, which relocates globals in code, for Volta and for Orin, whose users have it."""
    return from_environment("NVIDIA_PTXAS_11") if sm in (70, 72, 87) else "ptxas"


def name_of(sm):
    return f"{sm}a" if sm >= 90 else str(sm)
