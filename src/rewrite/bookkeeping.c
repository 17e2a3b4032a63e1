#include "rewrite/bookkeeping.h"

#include "binary/attributes.h"

#define UNKNOWN_STACK_SIZE UINT32_MAX

typedef struct {
    const Function *function;
    const Move *moves;
} Mover;

static bool move_offset(const Mover *mover, uint32_t *offset) {
    uint32_t site = function_site_at(mover->function, *offset);
    if (site != NO_SITE)
        *offset = mover->moves[site].instruction * WORD_BYTES;
    return site != NO_SITE;
}

/* The targets of a jump stay: they are landings now. */
static bool move_offsets(const Mover *mover, AttributeLayout layout, uint32_t *words,
                         size_t count) {
    bool moved = true;
    if (layout.kind == LAYOUT_OFFSETS)
        for (size_t i = layout.position; i < count; i += layout.stride)
            moved &= move_offset(mover, &words[i]);
    if (layout.kind == LAYOUT_JUMP_TARGETS)
        for (size_t i = 0; i + 3 <= count; i += 3 + (size_t)words[i + 2])
            moved &= move_offset(mover, &words[i]);
    return moved;
}

/* A twin launches none, and its cubin holds no other. */
static void list_all_but_kernels(const Cubin *cubin, const Attribute *externs, Buffer *list) {
    for (size_t i = 0; i < attribute_word_count(externs); i++)
        if (!cubin_is_kernel(cubin, attribute_word(externs, i)))
            BUFFER_PUSH(list, uint32_t, attribute_word(externs, i));
}

static bool move_attributes(CubinEdit *edit, const Mover *mover, const Buffer *exits,
                            Status *status) {
    uint32_t info = cubin_find_section(edit->source, mover->function->section, ".nv.info");
    if (!info)
        return true;
    Buffer records = {0}, list = {0};
    bool moved = true;
    Attribute attribute;
    for (Span rest = cubin_edit_bytes(edit, info); attribute_next(&rest, &attribute);) {
        list.size = 0;
        if (attribute.id == ATTRIBUTE_EXTERNS)
            list_all_but_kernels(edit->source, &attribute, &list);
        else
            buffer_append(&list, attribute.list.data, attribute.list.size);
        moved &= move_offsets(mover, attribute_layout(&attribute), BUFFER_ITEMS(&list, uint32_t),
                              BUFFER_COUNT(&list, uint32_t));
        for (size_t i = 0;
             attribute.id == ATTRIBUTE_EXIT_OFFSETS && i < BUFFER_COUNT(exits, uint32_t); i++)
            BUFFER_PUSH(&list, uint32_t, BUFFER_ITEMS(exits, uint32_t)[i] * WORD_BYTES);
        moved &= !list.failed && list.size <= UINT16_MAX;
        attribute.list = buffer_span(&list);
        if (list.size || attribute.id != ATTRIBUTE_EXTERNS)
            attribute_append(&records, &attribute);
    }
    buffer_clear(&list);
    cubin_edit_replace(edit, info, &records);
    return moved || status_fail(status, "its cubin lists an instruction that is not in its code");
}

/* A function inside the section now starts at its probes, and reaches to where the next does. */
static void move_symbols(CubinEdit *edit, const Mover *mover, uint64_t new_size) {
    for (uint32_t i = 1; i < edit->source->symbol_count; i++) {
        Elf64_Sym *symbol = &cubin_edit_symbol(edit, i)->entry;
        if (symbol->st_shndx != mover->function->section || !cubin_is_function(edit->source, i))
            continue;
        uint32_t first = function_site_at(mover->function, symbol->st_value);
        uint32_t end = function_site_at(mover->function, symbol->st_value + symbol->st_size);
        if (symbol->st_value && first != NO_SITE)
            symbol->st_value = (uint64_t)mover->moves[first].start * WORD_BYTES;
        symbol->st_size =
            (end == NO_SITE || !symbol->st_value ? new_size
                                                 : (uint64_t)mover->moves[end].start * WORD_BYTES) -
            symbol->st_value;
    }
}

bool bookkeeping_install(CubinEdit *edit, const Function *function, const Move *moves,
                         NewFunction *result, Status *status) {
    Mover mover = {function, moves};
    Relocation *relocations = BUFFER_ITEMS(&edit->relocations, Relocation);
    for (size_t i = 0; i < BUFFER_COUNT(&edit->relocations, Relocation); i++)
        if (relocations[i].section == function->section)
            relocations[i].offset =
                (uint64_t)moves[function_site_at(function, relocations[i].offset)].instruction *
                WORD_BYTES;
    buffer_append(&edit->relocations, result->calls.data, result->calls.size);
    move_symbols(edit, &mover, result->code.size);
    cubin_edit_replace(edit, function->section, &result->code);
    return move_attributes(edit, &mover, &result->exits, status);
}

void bookkeeping_set_resources(CubinEdit *edit, uint32_t kernel_symbol, unsigned registers,
                               unsigned more_stack_bytes) {
    const Cubin *cubin = edit->source;
    Elf64_Shdr *code = &cubin_edit_section(edit, cubin->symbols[kernel_symbol].st_shndx)->header;
    if (code->sh_info >> CODE_SYMBOL_BITS)
        code->sh_info = registers << CODE_SYMBOL_BITS | kernel_symbol;
    uint32_t info = cubin_find_section(cubin, 0, ".nv.info");
    if (!info)
        return;
    Buffer records = {0};
    Attribute attribute;
    for (Span rest = cubin_edit_bytes(edit, info); attribute_next(&rest, &attribute);) {
        uint32_t *words = attribute_append(&records, &attribute);
        if (!words || attribute_word_count(&attribute) != 2 || words[0] != kernel_symbol)
            continue;
        if (attribute.id == ATTRIBUTE_REGISTER_COUNT)
            words[1] = registers;
        if ((attribute.id == ATTRIBUTE_FRAME_SIZE || attribute.id == ATTRIBUTE_MIN_STACK_SIZE) &&
            words[1] != UNKNOWN_STACK_SIZE)
            words[1] += more_stack_bytes;
    }
    cubin_edit_replace(edit, info, &records);
}
