#include "rewrite/anchors.h"

#include "arch/arch.h"
#include "binary/cubin_edit.h"
#include "binary/fatbin.h"

#include <stdlib.h>

/* Larger cubins are libraries', and unpacking them would slow the program's start. */
#define MAX_ANCHORED_BYTES (32U << 20)

static uint32_t initialised_variables(CubinEdit *edit) {
    uint32_t section = cubin_find_section(edit->source, 0, ".nv.global.init");
    if (!section)
        section = cubin_edit_add_section(
            edit, ".nv.global.init",
            (Elf64_Shdr){.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_WRITE});
    Elf64_Shdr *header = &cubin_edit_section(edit, section)->header;
    if (header->sh_addralign < sizeof(uint64_t))
        header->sh_addralign = sizeof(uint64_t);
    return section;
}

/* `names` holds one for each of `functions`, in order. */
static void add_variables(CubinEdit *edit, const Buffer *functions, const char *names) {
    uint32_t section = initialised_variables(edit);
    Buffer *data = cubin_edit_change(edit, section);
    buffer_align(data, sizeof(uint64_t));
    for (size_t i = 0; i < BUFFER_COUNT(functions, uint32_t); i++, names += strlen(names) + 1) {
        cubin_edit_add_symbol(edit, names,
                              (Elf64_Sym){.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT),
                                          .st_shndx = (uint16_t)section,
                                          .st_value = data->size,
                                          .st_size = sizeof(uint64_t)});
        BUFFER_PUSH(&edit->relocations, Relocation, .section = section, .type = R_CUDA_64,
                    .symbol = BUFFER_ITEMS(functions, uint32_t)[i], .offset = data->size);
        buffer_extend(data, sizeof(uint64_t));
    }
}

static bool anchor_edit(CubinEdit *edit, Buffer *anchored) {
    const Cubin *cubin = edit->source;
    bool *listed = calloc(cubin->symbol_count, sizeof *listed);
    Buffer functions = {0}, names = {0};
    for (size_t i = 0; listed && i < BUFFER_COUNT(&edit->relocations, Relocation); i++) {
        const Relocation *relocation = &BUFFER_ITEMS(&edit->relocations, Relocation)[i];
        if (!relocation_takes_function_address(cubin, relocation) ||
            cubin_is_kernel(cubin, relocation->symbol) || listed[relocation->symbol])
            continue;
        listed[relocation->symbol] = true;
        BUFFER_PUSH(&functions, uint32_t, relocation->symbol);
        buffer_append(&names, ANCHOR_PREFIX, strlen(ANCHOR_PREFIX));
        buffer_append_string(&names, cubin_symbol_name(cubin, relocation->symbol));
    }
    bool done = functions.size && !functions.failed && !names.failed;
    Status ignored;
    if (done) {
        add_variables(edit, &functions, (const char *)names.data);
        done = cubin_edit_write(edit, anchored, &ignored);
    }
    free(listed);
    buffer_clear(&functions);
    buffer_clear(&names);
    return done;
}

static bool anchor_entry(const CodeEntry *entry, Buffer *anchored) {
    const Arch *arch = arch_find(entry->sm);
    if (entry->kind != CODE_CUBIN || !arch || !arch->rewritable ||
        entry->unpacked_size > MAX_ANCHORED_BYTES)
        return false;
    Buffer unpacked = {0};
    Cubin cubin = {0};
    CubinEdit edit = {0};
    Status ignored;
    bool done = code_entry_unpack(entry, &unpacked, &ignored) &&
                cubin_open(buffer_span(&unpacked), &cubin, &ignored) &&
                cubin.header.e_type == ET_EXEC && !cubin_has_mercury(&cubin) &&
                cubin_edit_init(&edit, &cubin, &ignored) && anchor_edit(&edit, anchored);
    cubin_edit_clear(&edit);
    cubin_close(&cubin);
    buffer_clear(&unpacked);
    return done;
}

bool anchors_add(Span image, Buffer *anchored) {
    return image_rewrite(image, anchor_entry, anchored);
}
