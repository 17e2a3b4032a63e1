"""The registers that each instruction reads and writes, against nvdisasm's life ranges."""

import re

import pytest
from commands import decode
from corpus import assemble_local, distinct_words
from elf import with_field
from nvdisasm import disassemble, life_ranges
from synthetic import UNGUARDED, form_of, legal_table_words, with_each_modifier_flipped
from targets import DEEP_TARGETS, THOROUGH

# These would cut the carrier's straight line, so their operands are read from the text.
CONTROL = {"BRA", "BRX", "BRXU", "CALL", "RET", "EXIT", "BPT", "LEPC"}
CONTROL |= {"BSSY", "BSYNC", "BREAK", "WARPSYNC", "ENDCOLLECTIVE"}
# A carry that only .X or .EX takes, BAR.RED's input, and PLOP3's source of either file.
IDLE_PREDICATES = {"IADD3", "IMAD", "ISETP", "LEA", "UIADD3", "UIMAD", "UISETP", "ULEA"}
IDLE_PREDICATES |= {"BAR", "PLOP3", "IADD"}
# Fields that Turing and Ampere do not have yet.
IDLE_PREDICATES |= {"HFMA2", "HMMA", "IMMA", "BMMA", "DMMA"}


@pytest.fixture(scope="module", params=DEEP_TARGETS)
def sm(request):
    return request.param


@pytest.fixture(scope="module")
def carrier(sm, tmp_path_factory):
    path = tmp_path_factory.mktemp("carrier") / "carrier.cubin"
    return assemble_local("carrier", sm, path)


def one_of_each_kind(words, sm):
    """Words that differ in more than their numbers. Unguarded, since a guard is an operand too."""
    kinds = {
        (form_of(word), re.sub(r"0x\w+|(?<=[RP])\d+|[-+]?\d+\.\d\S*|\.reuse|@\S+ ", "", text)): word
        for word, text in disassemble(words, sm).items()
    }
    return [word & ~(15 << 12) | UNGUARDED for word in kinds.values()]


def table_variants(sm):
    words = list(legal_table_words(sm).values())
    flipped = [other for word in words for other in with_each_modifier_flipped(word)]
    return words + flipped + [with_field(word, 64, 8, 48) for word in words]


@pytest.fixture(scope="module")
def words(sm, corpus):
    chosen = table_variants(sm)
    for kind in ("own", "libraries") if sm == 90 or THOROUGH else ("own",):
        chosen += one_of_each_kind(distinct_words(corpus(f"{kind}-{sm}")), sm)
    texts, decoded = disassemble(chosen, sm), decode(chosen, sm)
    return {word: (text, decoded[word]) for word, text in texts.items() if text and decoded[word]}


def masked_predicates(text, file):
    immediate = re.search(r", (0x\w+)$", text)
    mask = int(immediate[1], 16) if immediate else 0x7F
    return {f"{file}{number}" for number in range(7) if mask >> number & 1}


def without_quirks(text, ours, theirs):
    """(writes, reads) by us and by nvdisasm, less what its life ranges are known to get wrong."""
    writes, reads = set(ours.writes), set(ours.reads)
    their_writes, their_reads = set(theirs.writes), set(theirs.reads)
    if text.mnemonic == "LDGSTS":  # its predicate, a source, is shown as written
        their_writes, their_reads = set(), their_reads | their_writes
    if text.mnemonic == "LDG":  # and so is a load's second predicate, on some targets
        their_writes -= {register for register in their_reads - writes if register[0] == "P"}
    if (
        text.mnemonic in ("LDL", "STL") and "[R" in text
    ):  # with a descriptor, shown or not, as a pair
        address = int(re.search(r"\[R(\w+)", text)[1].replace("Z", "255"))
        their_reads -= {f"R{address + 1}"} - reads
    if "UR2," in text:  # sm_87's preamble reads what nothing has written
        their_reads |= reads & {"UR2"}
    if text.mnemonic == "R2P":  # the predicates in a mask are not shown
        their_writes |= masked_predicates(text, "P")
    if text.mnemonic in ("P2R", "UP2UR"):
        their_reads |= masked_predicates(text, "P" if text.mnemonic == "P2R" else "UP")
    return (writes, reads), (their_writes, their_reads)


@pytest.fixture(scope="module")
def operands(words, carrier):
    straight = [word for word, (text, _) in words.items() if text.mnemonic not in CONTROL]
    ranges = life_ranges(straight, carrier)
    assert any(theirs.writes and theirs.reads for theirs in ranges.values())
    return [
        (words[word][0], words[word][1].exact, *without_quirks(*words[word], ranges[word]))
        for word in straight
    ]


@pytest.mark.parametrize("side", [0, 1], ids=["writes", "reads"])
def test_no_register_is_missed(operands, side):
    missed = [(text, theirs[side] - ours[side]) for text, _, ours, theirs in operands]
    assert [(text, registers) for text, registers in missed if registers] == []


def test_exact_rows_write_no_other_register(operands):
    extra = [(text, ours[0] - theirs[0]) for text, exact, ours, theirs in operands if exact]
    assert extra
    assert [(text, registers) for text, registers in extra if registers] == []


def is_idle_source(text, register):
    """The table reads these fields even where a modifier turns them off. That only keeps a
    predicate or uniform register from the probes; a general one would also seem to have landed."""
    if register.startswith("R"):
        return text.mnemonic == "F2FP" and register not in text.replace(",", "").split()
    if register.startswith("UR"):
        return text.mnemonic in ("ULEA", "UF2FP", "LDL", "STL") or (
            ".U32+UR" in text and "E" not in text.modifiers
        )
    return text.mnemonic in IDLE_PREDICATES


def test_exact_rows_read_no_other_register(operands):
    extra = [
        (text, {register for register in ours[1] - theirs[1] if not is_idle_source(text, register)})
        for text, exact, ours, theirs in operands
        if exact
    ]
    assert extra
    assert [(text, registers) for text, registers in extra if registers] == []


def test_control_instructions_use_the_registers_in_their_text(words):
    missed = [
        (text, set(re.findall(r"\bU?[RP]\d+", text)) - {*ours.reads, *ours.writes})
        for text, ours in words.values()
        if text.mnemonic in CONTROL
    ]
    assert missed
    assert [(text, registers) for text, registers in missed if registers] == []
