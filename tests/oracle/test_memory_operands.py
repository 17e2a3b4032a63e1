"""The addresses that probes work out must be those that nvdisasm reads in the instruction."""

import re
from collections import namedtuple

import pytest
from commands import SUPPORT, decode, output_of
from corpus import distinct_words, target_of
from elf import bytes_of
from nvdisasm import disassemble
from synthetic import legal_table_words, with_each_modifier_flipped
from targets import DEEP_TARGETS

Operand = namedtuple(
    "Operand", "space kind base is_pair scale uniform offset width lanes condition past_l1"
)
UNSEEN, GLOBAL, LOCAL, SHARED, GENERIC = range(5)
LOAD, STORE, ATOMIC, REDUCTION = range(4)
NONE, PT = 255, 7
MEANINGS = {
    "LDG": (GLOBAL, LOAD),
    "STG": (GLOBAL, STORE),
    "ATOMG": (GLOBAL, ATOMIC),
    "REDG": (GLOBAL, REDUCTION),
    "RED": (GLOBAL, REDUCTION),
    "LDL": (LOCAL, LOAD),
    "STL": (LOCAL, STORE),
    "LDS": (SHARED, LOAD),
    "STS": (SHARED, STORE),
    "ATOMS": (SHARED, ATOMIC),
    "LDSM": (SHARED, LOAD),
    "STSM": (SHARED, STORE),
    "LD": (GENERIC, LOAD),
    "ST": (GENERIC, STORE),
    "ATOM": (GENERIC, ATOMIC),
}


def width_in(modifiers):
    for modifier in modifiers:
        if match := re.fullmatch(r"[USF]?(8|16|64|128|256)|B?F(16|32)x(\d)", modifier):
            return int(match[1]) // 8 if match[1] else int(match[2]) // 8 * int(match[3])
    return 4


def goes_past_l1(modifiers):
    """Before Ampere, weak and constant accesses name a scope too."""
    if "LDGSTS" in modifiers:
        return "BYPASS" in modifiers
    return bool("MMIO" in modifiers or ("STRONG" in modifiers and {"GPU", "SYS"} & modifiers))


def operand_in(text, address, space, kind):
    base = re.search(r"\bR(\d+|Z)(\.\w+)?", address)
    uniform = re.search(r"UR(\d+)", address)
    offset = re.search(r"-?0x\w+", address)
    offset = int(offset[0], 16) if offset else 0
    suffix = (base and base[2]) or ""
    far = space in (GLOBAL, GENERIC)
    condition = re.search(r"\](?:, 0x\w+)?, (!?)P(\d|T)$", text) if kind == LOAD and far else None
    is_matrix = text.mnemonic in ("LDSM", "STSM")
    matrices = int(text.modifiers[-1]) if text.modifiers[-1] in ("2", "4") else 1
    return Operand(
        space,
        kind,
        int(base[1]) if base and base[1] != "Z" else NONE,
        far and suffix != ".U32",
        int(suffix[2:]) if suffix.startswith(".X") else 1,
        int(uniform[1]) if uniform else NONE,
        offset % 2**20,
        16 if is_matrix else width_in(text.modifiers),
        8 * matrices if is_matrix else 32,
        8 * len(condition[1]) + int(condition[2].replace("T", "7")) if condition else PT,
        far and goes_past_l1(set(text.modifiers)),
    )


def operands_in(text):
    addresses = re.findall(r"(?<!desc)\[(.*?)\]", text)
    if text.mnemonic == "LDGSTS":
        to, source = addresses
        return [operand_in(text, source, GLOBAL, LOAD), operand_in(text, to, SHARED, STORE)]
    if text.mnemonic in MEANINGS:
        return [operand_in(text, addresses[0], *MEANINGS[text.mnemonic])]
    return []


def comparable(operand):
    """Offsets are printed with or without a sign, and RZ is 0 at any width."""
    return operand._replace(
        offset=operand.offset % 2**20, is_pair=operand.is_pair and operand.base != NONE
    )


def our_operands(words, sm):
    lines = output_of(SUPPORT / "list_operands", str(sm), stdin=bytes_of(words)).splitlines()
    return [[Operand(*map(int, it.split())) for it in line.split("\t")[:-1]] for line in lines]


def check_operands(words, sm):
    texts, wrong, checked = disassemble(words, sm), [], 0
    for word, ours in zip(words, our_operands(words, sm), strict=True):
        seen = [comparable(operand) for operand in ours if operand.space != UNSEEN]
        checked += len(seen)
        if seen != list(map(comparable, operands_in(texts[word]))):
            wrong.append((texts[word], seen))
        unseen = re.fullmatch(
            r"TEX|TLD4?|TXD|SU(LD|ST|ATOM|RED)|UTMA(LDG|STG|REDG)|UBLK(CP|RED)|STAS|REDAS",
            texts[word].mnemonic,
        )
        if unseen and [operand.space for operand in ours] != [UNSEEN]:
            wrong.append((texts[word], ours))
    assert checked > 100
    assert wrong[:10] == []


def test_operands_are_those_of_the_text(samples):
    check_operands(distinct_words(samples), target_of(samples))


@pytest.mark.parametrize("sm", DEEP_TARGETS)
def test_so_are_those_of_forms_that_the_samples_lack(sm):
    words = list(legal_table_words(sm).values())
    words += [other for word in words for other in with_each_modifier_flipped(word)]
    texts, decoded = disassemble(words, sm), decode(words, sm)
    # Without .E an address has 32 bits, which no compiler for these targets makes.
    narrow = re.compile(r"(LDG|STG|ATOMG?|REDG?|LD|ST|LDGSTS)\b(?!\S*\.E\b)")
    check_operands([w for w in words if texts[w] and decoded[w] and not narrow.match(texts[w])], sm)
