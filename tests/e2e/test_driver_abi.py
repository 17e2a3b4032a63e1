"""src/cuda declares the driver's ABI by itself, and the fake shares it: check it with NVIDIA's."""

import re

from harness import ROOT, output_of


def compile_against_toolkit(folder, lines):
    source = folder / "abi.cpp"
    source.write_text("\n".join(["#include <cudaTypedefs.h>", *lines, ""]))
    # The macro reveals superseded entry points.
    output_of("nvcc", "-D__CUDA_API_VERSION_INTERNAL", "-c", source, "-o", folder / "abi.o")


def toolkit_name(name):
    for prefix in ("CU_DEVICE_", "CU_FUNC_"):
        name = name.replace(prefix, f"{prefix}ATTRIBUTE_")
    return f"{name}_AS_INT" if name.startswith("CU_LAUNCH_PARAM_") else name


def test_constants_have_nvidias_values(images, tmp_path):
    constants = re.findall(r"\b(CU\w+) = (\d+)", (ROOT / "src/cuda/types.h").read_text())
    assert len(constants) > 30
    checks = [f'static_assert({toolkit_name(n)} == {value}, "{n}");' for n, value in constants]
    compile_against_toolkit(tmp_path, checks)


def test_hooks_name_versions_that_exist(images, tmp_path):
    hooks = re.findall(r"X\(cu\w+, (cu\w+), (\d+), (\w+)", (ROOT / "src/cuda/driver.h").read_text())
    assert len(hooks) > 20
    types = [f"PFN_{n}_v{v}{'' if stream == 'LEGACY' else '_ptsz'}" for n, v, stream in hooks]
    compile_against_toolkit(tmp_path, [f"{type_} hook{i};" for i, type_ in enumerate(types)])
