"""Anchors: variables that tell where the driver put the functions whose address is taken."""

import pytest
from commands import SUPPORT, extract_cubins, output_of
from corpus import compile_kernels
from elf import R_CUDA_64, SHF_ALLOC, STT_OBJECT, Cubin
from nvdisasm import complaints_about

PREFIX = "__warpmeter_address_"
VARIABLES = ".nv.global.init"


def add_anchors(image, folder):
    output_of(SUPPORT / "add_anchors", image, folder / "anchored")
    return folder / "anchored"


def check_anchored(original, anchored):
    assert anchored.code == original.code
    for name, section in original.sections.items():
        if section.flags & SHF_ALLOC:
            now = anchored.sections[name].data
            assert (now[: len(section.data)] if name == VARIABLES else now) == section.data, name
            assert set(anchored.relocations(name)) >= set(original.relocations(name)), name

    functions = original.address_taken_functions()
    added = [symbol for symbol in anchored.symbols if symbol not in set(original.symbols)]
    assert functions
    assert sorted(symbol.name for symbol in added) == sorted(PREFIX + name for name in functions)
    assert len(anchored.loaded_relocations()) == len(original.loaded_relocations()) + len(added)
    filled = {relocation.offset: relocation for relocation in anchored.relocations(VARIABLES)}
    for anchor in added:
        assert (anchor.type, anchor.section, anchor.size) == (STT_OBJECT, VARIABLES, 8)
        assert anchor.value % 8 == 0
        assert anchor.value + 8 <= len(anchored.sections[VARIABLES].data)
        _, kind, function, addend = filled[anchor.value]
        assert (kind, PREFIX + function.name, addend) == (R_CUDA_64, anchor.name, 0)
    assert complaints_about(anchored.path) == []


@pytest.mark.parametrize("name", ["90 calls-G", "90 rdc", "72 calls-G", "87 calls-G"])
def test_a_cubin_gets_a_variable_for_each_function_pointed_to(corpus, name, tmp_path):
    sm, name = name.split()
    original = corpus(f"own-{sm}")[name].cubin
    check_anchored(original, Cubin(add_anchors(original.path, tmp_path)))


@pytest.mark.parametrize("packing", ["none", "speed", "size"])
def test_a_fatbin_gets_them_and_keeps_its_other_entries(packing, tmp_path):
    """A cubin with Mercury code gets none."""
    flags = ("-fatbin", "-G", f"--compress-mode={packing}", "-gencode=arch=compute_100,code=sm_100")
    fatbin = compile_kernels("calls", tmp_path / "calls.fatbin", *flags)
    anchored = add_anchors(fatbin, tmp_path)
    (before,) = extract_cubins(fatbin, 9, tmp_path / "before")
    (after,) = extract_cubins(anchored, 9, tmp_path / "after")
    check_anchored(Cubin(before), Cubin(after))
    (before,) = extract_cubins(fatbin, 9, tmp_path / "other-before", sm=100)
    (after,) = extract_cubins(anchored, 9, tmp_path / "other-after", sm=100)
    assert after.read_bytes() == before.read_bytes()


def test_a_cubin_without_function_pointers_is_left_alone(own, tmp_path):
    assert not add_anchors(own["arithmetic"].cubin.path, tmp_path).exists()
