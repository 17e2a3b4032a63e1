#include "binary/cubin_edit.h"

static bool is_debug_section(const Elf64_Shdr *header, const char *name) {
    return !(header->sh_flags & SHF_ALLOC) && (!strncmp(name, ".debug_", strlen(".debug_")) ||
                                               !strncmp(name, ".nv_debug_", strlen(".nv_debug_")));
}

bool cubin_edit_init(CubinEdit *edit, const Cubin *source, Status *status) {
    *edit = (CubinEdit){.source = source};
    for (uint32_t i = 0; i < source->section_count; i++) {
        const char *name = cubin_section_name(source, i);
        BUFFER_PUSH(&edit->sections, EditedSection, .header = source->sections[i], .name = name,
                    .kept = !is_debug_section(&source->sections[i], name) &&
                            !(source->sections[i].sh_flags & SHF_CUDA_MERCURY),
                    .original = cubin_section_bytes(source, i));
    }
    for (uint32_t i = 0; i < source->symbol_count; i++)
        BUFFER_PUSH(&edit->symbols, EditedSymbol, source->symbols[i], cubin_symbol_name(source, i));
    if (edit->sections.failed || edit->symbols.failed)
        return status_no_memory(status);
    return cubin_list_relocations(source, &edit->relocations, status);
}

void cubin_edit_clear(CubinEdit *edit) {
    for (uint32_t i = 0; i < BUFFER_COUNT(&edit->sections, EditedSection); i++)
        buffer_clear(&cubin_edit_section(edit, i)->changed);
    buffer_clear(&edit->sections);
    buffer_clear(&edit->symbols);
    buffer_clear(&edit->relocations);
}

Span cubin_edit_bytes(const CubinEdit *edit, uint32_t section) {
    const EditedSection *edited = cubin_edit_section(edit, section);
    return edited->changed.data ? buffer_span(&edited->changed) : edited->original;
}

Buffer *cubin_edit_change(CubinEdit *edit, uint32_t section) {
    EditedSection *edited = cubin_edit_section(edit, section);
    if (!edited->changed.data)
        buffer_append(&edited->changed, edited->original.data, edited->original.size);
    return &edited->changed;
}

void cubin_edit_replace(CubinEdit *edit, uint32_t section, Buffer *bytes) {
    EditedSection *edited = cubin_edit_section(edit, section);
    buffer_clear(&edited->changed);
    edited->original = (Span){0};
    edited->changed = *bytes;
    *bytes = (Buffer){0};
}

uint32_t cubin_edit_add_section(CubinEdit *edit, const char *name, Elf64_Shdr header) {
    BUFFER_PUSH(&edit->sections, EditedSection, .header = header, .name = name, .kept = true);
    return edit->sections.failed ? 0 : (uint32_t)BUFFER_COUNT(&edit->sections, EditedSection) - 1;
}

uint32_t cubin_edit_add_symbol(CubinEdit *edit, const char *name, Elf64_Sym entry) {
    BUFFER_PUSH(&edit->symbols, EditedSymbol, entry, name);
    return edit->symbols.failed ? 0 : (uint32_t)BUFFER_COUNT(&edit->symbols, EditedSymbol) - 1;
}
