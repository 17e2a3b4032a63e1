"""src/cuda declares the driver's ABI by itself, and the fake shares it: check it with NVIDIA's."""

import re
import subprocess

import pytest
from harness import FAKE_DRIVER, ROOT, hook_table, output_of


def compile_against_toolkit(folder, lines):
    source = folder / "abi.cpp"
    source.write_text(
        "\n".join(["#include <cudaTypedefs.h>", "#include <cudaProfilerTypedefs.h>", *lines, ""])
    )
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
    hooks = hook_table()
    assert len(hooks) > 150
    checks = []
    for symbol, name, version, _ in hooks:
        number = max(map(int, re.findall(r"\d+", version)))
        suffix = "".join(re.findall("_pt..", symbol))
        # The profiler's two are declared in a package of their own.
        value = "nullptr" if "Profiler" in name else symbol
        checks.append(f"PFN_{name}_v{number}{suffix} hook_{symbol} = {value};")
    undefine = [f"#undef {symbol}" for symbol, *_ in hooks]
    compile_against_toolkit(tmp_path, [*undefine, *checks])


LAYOUTS = {
    ("Copy2D", "CUDA_MEMCPY2D"): {
        "from.memory_type": "srcMemoryType",
        "from.host": "srcHost",
        "from.device": "srcDevice",
        "to.memory_type": "dstMemoryType",
        "width_bytes": "WidthInBytes",
        "height": "Height",
    },
    ("Copy3D", "CUDA_MEMCPY3D_PEER"): {
        "from.memory_type": "srcMemoryType",
        "from.host": "srcHost",
        "from.device": "srcDevice",
        "to.context": "dstContext",
        "width_bytes": "WidthInBytes",
        "depth": "Depth",
    },
    ("Copy3D", "CUDA_MEMCPY3D"): {"to.device": "dstDevice", "depth": "Depth"},
    ("BatchCopy3D", "CUDA_MEMCPY3D_BATCH_OP"): {
        "from.address": "src.op.ptr.ptr",
        "to.array": "dst.op.array.array",
        "width": "extent.width",
        "flags": "flags",
    },
    ("ArrayShape2D", "CUDA_ARRAY_DESCRIPTOR"): {"format": "Format", "channels": "NumChannels"},
    ("ArrayShape", "CUDA_ARRAY3D_DESCRIPTOR"): {"format": "Format", "flags": "Flags"},
    ("AllocationProperties", "CUmemAllocationProp"): {"location": "location.id"},
    ("KernelNodeParameters", "CUDA_KERNEL_NODE_PARAMS"): {"kernel": "kern", "context": "ctx"},
}


def test_structs_have_nvidias_layouts(images, tmp_path):
    header = (ROOT / "src/cuda/types.h").read_text()
    structs = re.findall(r"^typedef struct \{.*?^\} \w+;", header, re.DOTALL | re.MULTILINE)
    checks = [
        f'static_assert(offsetof(our::{ours}, {a}) == offsetof({theirs}, {b}), "{ours}.{a}");'
        for (ours, theirs), members in LAYOUTS.items()
        for a, b in members.items()
    ]
    compile_against_toolkit(
        tmp_path, ["#include <cstddef>", "namespace our {", *structs, "}", *checks]
    )


def exports_of(library):
    listing = output_of("nm", "--dynamic", "--defined-only", library)
    return set(re.findall(r" T (cu\w+)", listing))


@pytest.mark.parametrize("version", [10020, 11040])
def test_the_old_fakes_export_what_nvidias_headers_say_of_their_time(images, version):
    source = "#include <cudaTypedefs.h>\n#include <cudaProfilerTypedefs.h>\n"
    command = ["nvcc", "-D__CUDA_API_VERSION_INTERNAL", "-E", "-x", "c++", "-"]
    text = subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout

    def since(symbol):
        name, form = re.match(r"([^_]+)(?:_v(\d))?", symbol).groups()
        versions = sorted(map(int, re.findall(rf"\*PFN_{name}_v(\d+)\)", text)))
        return versions[int(form or 1) - 1]

    existing = {name for name in exports_of(FAKE_DRIVER / "libcuda.so.1") if since(name) <= version}
    assert len(existing) > 150
    assert exports_of(FAKE_DRIVER / str(version) / "libcuda.so.1") == existing
