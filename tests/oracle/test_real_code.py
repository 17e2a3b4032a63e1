"""The decoder against nvdisasm, on every instruction of real kernels."""

import pytest
from commands import decode
from corpus import distinct_words, target_of
from nvdisasm import disassemble


@pytest.fixture(scope="module")
def readings(samples):
    """(nvdisasm's text, our decoding) for each distinct word."""
    words, sm = distinct_words(samples), target_of(samples)
    texts, decoded = disassemble(words, sm), decode(words, sm)
    assert [hex(word) for word in words if not texts[word]] == []
    return [(texts[word], decoded[word]) for word in words]


def test_no_real_instruction_is_unknown(readings):
    assert readings
    assert [text for text, ours in readings if not ours] == []


def test_opcodes_agree(readings):
    assert [(text, ours) for text, ours in readings if ours and ours.name != text.name] == []


def test_guards_agree(readings):
    assert any(text.guard.startswith("@!") for text, _ in readings)
    assert [(text, ours) for text, ours in readings if ours and ours.guard != text.guard] == []


def test_targets_agree(readings):
    assert {text.distance < 0 for text, _ in readings if text.distance} == {True, False}
    assert [
        (text, ours) for text, ours in readings if ours and ours.distance != text.distance
    ] == []


def test_own_kernels_hold_every_kind_of_target(own):
    texts = disassemble(distinct_words(own), 90).values()
    aimed = {text.mnemonic for text in texts if text.distance is not None}
    assert aimed >= {"BRA", "BRX", "BSSY", "CALL", "RET", "LEPC", "WARPSYNC"}
