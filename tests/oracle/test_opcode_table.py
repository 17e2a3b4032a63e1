"""Every row of the opcode table against nvdisasm, whether or not a compiler uses it."""

import re

import pytest
from commands import decode
from elf import with_field
from nvdisasm import disassemble
from synthetic import (
    candidates,
    form_of,
    legal_table_words,
    table_words,
    with_each_modifier_flipped,
)
from targets import DEEP_TARGETS

HMMA, IMMA, BMMA, DMMA, QMMA, HMMA_STEP = 0x23C, 0x237, 0x23D, 0x23F, 0x27A, 0x236
HGMMA, IGMMA, BGMMA, QGMMA = 0x19F0, 0x19F1, 0x19F2, 0x19F3
FROM_REGISTERS = 0x400
WARPGROUP_SIZE_BITS = tuple(range(53, 60))
SHAPE_BITS = {
    HMMA: (73, 75, 76, 78, 82, 83),
    IMMA: (72, 75, 76, 78, 83, 84, 85, 86),
    BMMA: (75, 76),
    DMMA: (76, 77),
    QMMA: (75, 76, 77, 78, 80, 82, 83, 84, 85),
    HMMA_STEP: (76, 78, 79, 80),
    HGMMA: (*WARPGROUP_SIZE_BITS, 73, 75, 76, 77),
    IGMMA: (*WARPGROUP_SIZE_BITS, 73),
    BGMMA: WARPGROUP_SIZE_BITS,
    QGMMA: (*WARPGROUP_SIZE_BITS, 73, 75),
}
SHAPE_BITS |= {form + FROM_REGISTERS: SHAPE_BITS[form] for form in (HGMMA, IGMMA, BGMMA, QGMMA)}
INPUT_TYPES = {"H": "FP16", "I": "INT8", "B": "INT1", "D": "FP64", "Q": "FP8"}


@pytest.fixture(scope="module", params=DEEP_TARGETS)
def sm(request):
    return request.param


def readings(words, sm):
    """(nvdisasm's text, our decoding) for the words that both accept."""
    decoded = decode(words, sm)
    texts = disassemble([word for word in words if decoded[word]], sm)
    return [(text, decoded[word]) for word, text in texts.items() if text]


def test_every_form_in_the_table_exists_on_hopper():
    sm = 90
    assert table_words(sm)
    assert [hex(form) for form in table_words(sm) if form not in legal_table_words(sm)] == []


def test_every_form_has_its_mnemonic_whatever_the_modifiers(sm):
    words = list(legal_table_words(sm).values())
    words += [other for word in words for other in with_each_modifier_flipped(word)]
    assert [(text, ours.name) for text, ours in readings(words, sm) if ours.name != text.name] == []


def test_every_form_has_its_kind_of_guard(sm):
    words = [
        with_field(word, 12, 4, guard)
        for word in legal_table_words(sm).values()
        for guard in (0, 6, 11, 15)
    ]
    assert [
        (text, ours.guard) for text, ours in readings(words, sm) if ours.guard != text.guard
    ] == []


def test_every_bit_of_a_target_counts(sm):
    words = list(legal_table_words(sm).values())
    words += [other for word in words for other in with_each_modifier_flipped(word)]
    texts = disassemble(words, sm)
    aimed = {form_of(word): word for word in words if texts[word] and texts[word].distance}
    words += [word ^ 1 << bit for word in aimed.values() for bit in range(16, 82)]
    assert aimed
    pairs = readings(words, sm)
    assert [(text, ours.distance) for text, ours in pairs if ours.distance != text.distance] == []


def shape_in(text):
    size = next(modifier for modifier in text.modifiers if modifier[0].isdigit())
    m, n, k = size.split("x") if "x" in size else re.fullmatch(r"(16|8)(8)(\d+)", size).groups()
    if text.modifiers[-1].startswith("STEP"):
        n = int(n) // (4 if text.modifiers[2] == "F32" else 2)
    if {"S4", "U4", "E3M2", "E2M3", "E2M1"} & set(text.modifiers):
        return f"{m}x{n}x{k} NARROW"
    named = {"BF16", "TF32"} & set(text.modifiers)
    return f"{m}x{n}x{k} {named.pop() if named else INPUT_TYPES[text.mnemonic[0]]}"


def shape_encodings(form, sm):
    words = [legal_table_words(sm)[form]]
    for bit in SHAPE_BITS[form]:
        words += [word ^ 1 << bit for word in words]
    return words


def tensor_words(sm):
    decoded = decode(list(legal_table_words(sm).values()), sm)
    forms = {form_of(word) for word, ours in decoded.items() if ours.shape}
    assert forms
    return [word for form in forms for word in shape_encodings(form, sm)]


def test_tensor_shapes_and_types_agree(sm):
    pairs = readings(tensor_words(sm), sm)
    assert [(text, ours.shape) for text, ours in pairs if ours.shape != shape_in(text)] == []


def exists_in_ptx(text):
    """nvdisasm also prints floating-point depths that do not suit their type."""
    depths = {"HMMA": (8, 16), "HGMMA": (16,)}.get(text.mnemonic)
    depth = int(shape_in(text).split()[0].split("x")[2])
    scale = (2 if "TF32" in text.modifiers else 1) / (2 if "SP" in text.modifiers else 1)
    return not depths or depth * scale in depths


def test_only_tensor_shapes_that_do_not_exist_are_refused():
    sm = 90
    words = tensor_words(sm)
    texts, decoded = disassemble(words, sm), decode(words, sm)
    known = {texts[word]: bool(decoded[word]) for word in words if texts[word]}
    assert set(known.values()) == {True, False}
    assert [text for text in known if known[text] != exists_in_ptx(text)] == []


@pytest.mark.parametrize(
    ("mnemonic", "forms"),
    [
        ("JMP", (0x94A, 0xB4A, 0x194A, 0x154A)),
        ("JMX", (0x94C,)),
        ("JMXU", (0x1959,)),
        ("RPCMOV", (0x352, 0x353, 0x954)),
        ("LEPC", (0x34E,)),
    ],
)
def test_instructions_that_cannot_be_moved_are_refused(mnemonic, forms):
    sm = 90
    words = [word for form in forms for word in candidates(form)]
    assert {text.mnemonic for text in disassemble(words, sm).values() if text} == {mnemonic}
    assert not any(decode(words, sm).values())


def test_sizes_that_do_not_exist_are_refused():
    sm = 90
    loads_and_stores = (0x381, 0x1981, 0x386, 0x980, 0x984, 0x388, 0x983, 0x387, 0xB82, 0xAB9)
    sizes = [(form, 73, 3, 7) for form in loads_and_stores]
    sizes += [(form, 73, 3, size) for form in (0x38A, 0x3A8, 0x38C, 0x98E) for size in (5, 6, 7)]
    sizes += [(form, 73, 4, size) for form in (0x3A3, 0x9A6) for size in (6, 7, 8)]
    sizes += [(form, 72, 2, 3) for form in (0x83B, 0x844)]
    words = [with_field(legal_table_words(sm)[form], *size) for form, *size in sizes]
    assert [text for text in disassemble(words, sm).values() if text] == []
    assert [ours.name for ours in decode(words, sm).values() if ours] == []
