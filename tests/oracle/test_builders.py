"""The instructions that probes are made of. tests/support/built_words.c says what each means."""

import re

import pytest
from commands import ROOT, SUPPORT, decode, output_of
from nvdisasm import disassemble


@pytest.fixture(scope="module")
def built():
    lines = (line.split("\t") for line in output_of(SUPPORT / "built_words").splitlines())
    return [(call, int(word, 16), meaning) for call, word, meaning in lines]


def test_every_builder_is_tried(built):
    declared = re.findall(r"\bWord (sass_\w+)\(", (ROOT / "src/sass/build.h").read_text())
    assert set(declared) - {"sass_for_target"} == {call.split("(")[0] for call, _, _ in built if "(" in call}


def test_builders_give_the_intended_text(built):
    texts = disassemble(word for _, word, _ in built)
    assert [(call, texts[word]) for call, word, meaning in built if texts[word] != meaning] == []


def test_the_decoder_knows_what_the_builders_make(built):
    decoded = decode([word for _, word, _ in built])
    assert [call for call, word, _ in built if not decoded[word]] == []
