/* The input is a Preamble and a kernel's code, which is decoded, planned and written as a twin. */
#include "../unit/small_cubin.h"
#include "sass/word.h"
#include "twins.h"

typedef struct {
    uint8_t sm, registers, kind;
    uint8_t jumps;             /* whether the next is in use */
    uint16_t jump, targets[5]; /* an indirect jump; in instructions */
} Preamble;
_Static_assert(sizeof(Preamble) == WORD_BYTES, "the mutator takes it for an instruction");

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Preamble preamble;
    if (!span_read((Span){data, size}, 0, &preamble, sizeof preamble))
        return 0;
    uint32_t jump[3 + COUNT_OF(preamble.targets)] = {preamble.jump * WORD_BYTES, 0,
                                                     COUNT_OF(preamble.targets)};
    for (size_t i = 0; i < COUNT_OF(preamble.targets); i++)
        jump[3 + i] = preamble.targets[i] * WORD_BYTES;
    Buffer file =
        small_cubin((Span){data + sizeof preamble, size - sizeof preamble}, preamble.registers,
                    (Span){(const uint8_t *)jump, preamble.jumps ? sizeof jump : 0});
    BUFFER_ITEMS(&file, Elf64_Ehdr)->e_flags = (uint32_t)preamble.sm << 8;
    Cubin cubin;
    Status status;
    REQUIRE_DONE(&status, cubin_open(buffer_span(&file), &cubin, &status));
    check_twin(&cubin, SMALL_KERNEL_SYMBOL, preamble.kind);
    cubin_close(&cubin);
    buffer_clear(&file);
    return 0;
}

static Word mutate_word(Word word, unsigned *seed) {
    const Field fields[] = {FIELD_OPERATION,    FIELD_OPERATION,        FIELD_FORM,
                            FIELD_GUARD,        FIELD_DESTINATION,      FIELD_SOURCE_A,
                            FIELD_SOURCE_B,     FIELD_SOURCE_C,         FIELD_PREDICATE_OUT,
                            FIELD_PREDICATE_IN, FIELD_WRITE_SCOREBOARD, FIELD_READ_SCOREBOARD,
                            FIELD_WAIT_MASK,    FIELD(72, 9),           FIELD_UNIFORM_FORM};
    /* Registers near the last one are the likeliest to run off a table. */
    uint64_t value = pick(seed, 4) ? pick(seed, 512) : UINT64_MAX - pick(seed, 8);
    return word_with(word, fields[pick(seed, COUNT_OF(fields))], value);
}

/* Instructions stay where they are, so that branches keep their targets. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    size_t count = size / WORD_BYTES, how = pick(&seed, 32);
    if (count < 2 || !how)
        return LLVMFuzzerMutate(data, size, max_size);
    uint8_t *place = data + WORD_BYTES * (how < 4 ? 0 : 1 + pick(&seed, count - 1));
    if (how < 12) {
        mutate_in_place(data, (Span){place, WORD_BYTES}, &seed);
        return size;
    }
    Word word;
    memcpy(&word, how < 18 ? data + WORD_BYTES * (1 + pick(&seed, count - 1)) : place, sizeof word);
    word = how < 16 ? word : mutate_word(word, &seed);
    memcpy(place, &word, sizeof word);
    return size;
}
