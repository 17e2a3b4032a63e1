/* Prints the section, offset, line and path of each line of each instruction of a cubin, the
 * innermost first. With a second argument, it then reads that many copies with a damaged line
 * table. */
#include "binary/lines.h"
#include "os/file.h"

#include <stdio.h>
#include <stdlib.h>

#define INSTRUCTION_SIZE 16

static void list(const Cubin *cubin, FILE *out) {
    for (uint32_t section = 0; section < cubin->section_count; section++) {
        LineTable *table = cubin_is_code(cubin, section) ? lines_read(cubin, section) : NULL;
        for (uint32_t at = 0; table && at < cubin->sections[section].sh_size;
             at += INSTRUCTION_SIZE)
            for (uint32_t number = lines_find(table, at); number;) {
                LineRow row = lines_row(table, number);
                if (out)
                    fprintf(out, "%s\t%u\t%u\t%s\n", cubin_section_name(cubin, section), at,
                            row.line, row.path);
                number = row.caller;
            }
        lines_free(table);
    }
}

int main(int argc, char **argv) {
    Span file;
    Buffer copy = {0};
    Cubin cubin;
    Status status = {"usage: list_lines CUBIN [DAMAGED_COPIES]"};
    bool mapped = argc > 1 && file_map(argv[1], &file, &status);
    if (mapped)
        buffer_append(&copy, file.data, file.size);
    if (!mapped || !cubin_open(buffer_span(&copy), &cubin, &status)) {
        fprintf(stderr, "%s\n", status.message);
        return 1;
    }
    list(&cubin, stdout);
    const Elf64_Shdr *lines = &cubin.sections[cubin_find_section(&cubin, 0, ".debug_line")];
    for (size_t i = argc > 2 && lines->sh_size ? strtoul(argv[2], NULL, 10) : 0; i--;) {
        size_t at = lines->sh_offset + i % lines->sh_size;
        copy.data[at] = (uint8_t)(i * 0x9e3779b1 >> 13);
        list(&cubin, NULL);
        copy.data[at] = file.data[at];
    }
    cubin_close(&cubin);
    buffer_clear(&copy);
    return 0;
}
