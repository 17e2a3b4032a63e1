/* For each raw instruction word on stdin, a line with its memory operands, for comparison with
 * nvdisasm. They are separated by tabs, and each is a list of numbers. */
#include "sass/access.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    const Arch *arch = argc == 2 ? arch_find((unsigned)strtoul(argv[1], NULL, 10)) : NULL;
    if (!arch) {
        fputs("usage: list_operands SM < WORDS\n", stderr);
        return 2;
    }
    Word word;
    while (fread(&word, sizeof word, 1, stdin) == 1) {
        Instruction instruction;
        MemoryOperand operands[MAX_MEMORY_OPERANDS];
        unsigned count = sass_decode(arch, word, &instruction)
                             ? sass_memory_operands(arch, &instruction, operands)
                             : 0;
        for (const MemoryOperand *it = operands; it < operands + count; it++)
            printf("%d %d %d %d %d %d %d %d %d %d %d\t", it->space, it->effect - DOES_LOAD,
                   it->address.base, it->address.base_is_pair, it->address.scale,
                   it->address.uniform, it->address.offset, it->width, it->lanes, it->condition,
                   it->past_l1);
        putchar('\n');
    }
    return 0;
}
