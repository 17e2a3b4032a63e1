"""Listing the kernels of binaries that nvcc builds."""

import json
import shutil
import subprocess

import pytest
from cli_harness import WARPMETER

LONG = "k" * 300
SOURCE = f"""
__global__ void scale(float *x) {{ x[threadIdx.x] *= 2; }}
extern "C" __global__ void {LONG}a(int *x) {{ *x = 1; }}
extern "C" __global__ void {LONG}b(int *x) {{ *x = 2; }}
"""
SCALE = "_Z5scalePf"
NAMES = [SCALE, LONG + "a", LONG + "b"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    if not shutil.which("nvcc"):
        pytest.skip("nvcc is not installed")
    folder = tmp_path_factory.mktemp("kernels")
    (folder / "k.cu").write_text(SOURCE)
    both = [
        "-gencode=arch=compute_75,code=sm_75",
        "-gencode=arch=compute_90,code=[sm_90,compute_90]",
    ]
    for name, flags in ("both", both), ("ptx", ["-gencode=arch=compute_80,code=compute_80"]):
        subprocess.run(["nvcc", "-fatbin", *flags, "k.cu", "-o", name], cwd=folder, check=True)
    return folder


def inspect(shell, *words):
    return json.loads(shell.run("inspect", "--format", "json", *words).stdout)


def test_every_architecture_is_listed(shell, built):
    listing = inspect(shell, built / "both")
    found = sorted((kernel["sm"], kernel["name"]) for kernel in listing["kernels"])
    assert found == [(sm, name) for sm in (75, 90) for name in NAMES]
    assert listing["ptx_kernels"] == []
    assert all(kernel["registers"] > 0 for kernel in listing["kernels"])


@pytest.mark.parametrize("sm", ["90", "sm_90a", "9.0"])
def test_one_kernel_for_one_architecture(shell, built, sm):
    [kernel] = inspect(shell, built / "both", "--sm", sm, "-k", "scale")["kernels"]
    fields = ("name", "demangled", "sm", "skipped")
    assert [kernel[field] for field in fields] == [SCALE, "scale(float*)", 90, None]


def test_the_table_fits_and_sums_up(shell, built):
    text = shell.run("inspect", built / "both", "--sm", "90", "--width", "80").stdout
    assert max(map(len, text.splitlines())) <= 80
    assert "scale(float*)" in text
    assert "3 of 3 kernels can be counted" in text


def test_twins_get_short_distinct_names(shell, built):
    words = ("--sm", "90", "--rewrite", "count", "--out", "new/twins")
    twins = {shell.folder / k["twin"] for k in inspect(shell, built / "both", *words)["kernels"]}
    assert twins == set((shell.folder / "new" / "twins").glob("*.cubin"))
    assert [twin.read_bytes()[:4] for twin in twins] == [b"\x7fELF"] * 3


def test_ptx_is_left_to_the_driver(shell, built):
    listing = inspect(shell, built / "ptx", "--sm", "90")
    assert listing["kernels"] == []
    assert sorted(kernel["name"] for kernel in listing["ptx_kernels"]) == NAMES
    assert "the driver compiles that at run time" in shell.run("inspect", built / "ptx").stdout


def test_comments_in_ptx_name_no_kernel(shell):
    (shell.folder / "a.ptx").write_text(
        '.version 8.0\n.target sm_80\n.file 1 "x .entry a"\n// .entry b\n/* .entry c */\n'
        ".visible .entry real(.param .u64 p) { ret; }\n/* .entry"
    )
    assert [kernel["name"] for kernel in inspect(shell, "a.ptx")["ptx_kernels"]] == ["real"]


def test_finding_nothing_is_explained(shell, built):
    assert "sm_75, sm_90" in shell.run("inspect", built / "both", "--sm", "70").stderr
    assert "matched no kernel" in shell.run("inspect", built / "both", "-k", "absent").stderr
    assert "holds no GPU code" in shell.run("inspect", WARPMETER).stderr
    assert inspect(shell, WARPMETER)["kernels"] == []


def test_other_files_are_refused(shell, built):
    whole = (built / "both").read_bytes()
    for contents in (b"", b"some text", whole[: len(whole) // 2]):
        (shell.folder / "bad").write_bytes(contents)
        assert "'bad'" in shell.run("inspect", "bad", code=2).stderr
    assert "No such file" in shell.run("inspect", "absent", code=2).stderr
    assert "not a regular file" in shell.run("inspect", ".", code=2).stderr
