/* Decodes the raw instruction words on stdin, for comparison with nvdisasm. A line a word:
 * "unknown", or name, guard, distance, whether exact, tensor shape, writes and reads. */
#include "sass/decode.h"
#include "sass/mma.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void print_registers(const RegisterSet *set) {
    static const struct {
        const char *name;
        unsigned first, end;
    } files[] = {{"R", FILE_R, FILE_UR},
                 {"UR", FILE_UR, FILE_P},
                 {"P", FILE_P, FILE_UP},
                 {"UP", FILE_UP, FILE_UP + PT}};
    putchar('\t');
    for (int file = 0; file < 4; file++)
        for (unsigned index = files[file].first; index < files[file].end; index++)
            if (registers_has(set, index))
                printf("%s%u ", files[file].name, index - files[file].first);
}

static void print_instruction(const Arch *arch, const Instruction *instruction) {
    static const char *const types[] = {"FP8",  "FP16", "BF16", "TF32",
                                        "FP64", "INT8", "INT1", "NARROW"};
    const Opcode *opcode = instruction->opcode;
    unsigned guard = instruction_guard(instruction);
    printf("%s\t", opcode->name);
    if (guard != PT)
        printf("@%s%sP%c", guard & PREDICATE_NOT ? "!" : "",
               opcode->flags & OPCODE_UNIFORM_GUARD ? "U" : "", "0123456T"[guard % PREDICATE_NOT]);
    putchar('\t');
    int64_t distance;
    if (sass_distance(arch, opcode, instruction->word, &distance))
        printf("%" PRId64, distance);
    printf("\t%s\t", opcode->flags & OPCODE_APPROXIMATE ? "" : "exact");
    MmaShape shape;
    if (opcode_is_mma(opcode) && mma_shape(opcode, instruction->word, &shape))
        printf("%ux%ux%u %s", shape.m, shape.n, shape.k, types[shape.type]);
    print_registers(&instruction->writes);
    print_registers(&instruction->reads);
    putchar('\n');
}

int main(int argc, char **argv) {
    const Arch *arch = argc == 2 ? arch_find((unsigned)strtoul(argv[1], NULL, 10)) : NULL;
    if (!arch) {
        fputs("usage: decode_words SM < WORDS\n", stderr);
        return 2;
    }
    Word word;
    while (fread(&word, sizeof word, 1, stdin) == 1) {
        Instruction instruction;
        if (sass_decode(arch, word, &instruction))
            print_instruction(arch, &instruction);
        else
            puts("unknown");
    }
    return 0;
}
