"""Instruction words that no compiler made, to reach the whole opcode table."""

import random
from functools import cache

from commands import decode
from elf import field, with_field
from nvdisasm import disassemble

UNGUARDED = 7 << 12
SCHEDULING = (5 | 7 << 5 | 7 << 8) << 105
REGISTERS = 8 << 16 | 16 << 24 | 24 << 32
# Which bits are legal depends on the opcode; one of these suits most.
MODIFIERS = (
    32 << 64,
    32 << 64 | 7 << 81 | 7 << 84 | 7 << 87,
    32 << 64 | 1 << 72 | 4 << 73,
    1 << 70 | 1 << 72 | 4 << 73 | 7 << 81 | 1 << 90,
    32 << 64 | 1 << 72 | 1 << 75 | 1 << 76 | 1 << 84,
)


def form_of(word):
    """Bits 0-11, under bit 91."""
    return field(word, 0, 12) | field(word, 91, 1) << 12


def candidates(form):
    bare = with_field(form & 0xFFF, 91, 1, form >> 12) | UNGUARDED | SCHEDULING
    return [bare | REGISTERS | modifiers for modifiers in MODIFIERS] + [bare]


@cache
def table_words(sm):
    """Some words, legal or not, for each form that the opcode table knows."""
    decoded = decode([word for form in range(1 << 13) for word in candidates(form)], sm)
    forms = {}
    for word, ours in decoded.items():
        if ours:
            forms.setdefault(form_of(word), []).append(word)
    return forms


def guesses(form, count):
    generator, base = random.Random(form), candidates(form)[0]
    for _ in range(count):
        density = generator.choice((0.15, 0.5))
        bits = [
            *range(72, 91),
            *generator.choice(((), (32, 33), (34, 36, 37), (47,), range(53, 64))),
        ]
        yield base ^ sum(1 << bit for bit in bits if generator.random() < density)


@cache
def legal_table_words(sm):
    """One word that nvdisasm accepts for each form, where one can be found. Rows list
    their forms as Hopper has them, so on other targets many do not exist."""
    legal, words = {}, [word for words in table_words(sm).values() for word in words]
    for count in (40, 1000, 0) if sm == 90 else (20, 0):
        texts, decoded = disassemble(words, sm), decode(words, sm)
        legal |= {form_of(word): word for word in reversed(texts) if texts[word] and decoded[word]}
        words = [
            word for form in table_words(sm) if form not in legal for word in guesses(form, count)
        ]
    return legal


def with_each_modifier_flipped(word):
    return [word ^ 1 << bit for bit in range(72, 91)]
