"""The instructions that probes are made of, on every target. tests/support/built_*.c says what
each means on Hopper."""

import re

import pytest
from commands import ROOT, SUPPORT, decode, output_of
from nvdisasm import disassemble
from targets import EVERY_TARGET

# Only Hopper's probes keep anything in uniform registers. Others may read the program's.
HOPPERS_OWN = re.compile(r"uniform(?!_REG)|elect\(|to_uniform|warp_branch|to_parameter")


def built_for(sm):
    listing = "".join(
        output_of(SUPPORT / name, str(sm)) for name in ("built_words", "built_operations")
    )
    lines = (line.split("\t") for line in listing.splitlines())
    return [(call, int(word, 16), meaning) for call, word, meaning in lines]


def is_used_on(sm, call, meaning):
    if sm == 90:
        return True
    hoppers = HOPPERS_OWN.search(call.replace("sass_select(", ""))
    return not hoppers and (sm >= 75 or not re.search(r"\bU[RP]\d", meaning))


def as_printed_for(sm, meaning):
    """The same instruction, as nvdisasm spells it for another target."""
    if sm < 90:
        meaning = meaning.replace("REDG.", "RED.")
    if sm < 80:  # a weak access names a scope too
        meaning = re.sub(r"^((LDG|STG)\.E\.64) ", r"\1.SYS ", meaning)
    if sm >= 100:  # unused carries are shown, and so are all of a truth table's bits
        meaning = re.sub(
            r"^(IADD3\S* R\d+), (P\d, )?", lambda m: f"{m[1]}, {m[2] or 'PT, '}PT, ", meaning
        )
    return meaning


def test_every_builder_is_tried():
    headers = "".join(
        (ROOT / "src/sass" / name).read_text() for name in ("build.h", "operations.h")
    )
    declared = set(re.findall(r"\bWord (sass_\w+)\(", headers)) - {"sass_for_target"}
    assert declared == {call.split("(")[0] for call, _, _ in built_for(90)}


@pytest.mark.parametrize("sm", EVERY_TARGET)
def test_builders_give_the_intended_text(sm):
    built = [line for line in built_for(sm) if is_used_on(sm, line[0], line[2])]
    words = [word for _, word, _ in built]
    texts, decoded = disassemble(words, sm), decode(words, sm)
    assert len(built) > 60
    wrong = [
        (call, texts[word])
        for call, word, meaning in built
        if texts[word] != as_printed_for(sm, meaning)
    ]
    assert wrong == []
    assert [call for call, word, _ in built if not decoded[word]] == []
