#include "binary/attributes.h"

typedef struct {
    uint8_t format, id;
    uint16_t value_or_size;
} Header;

/* Lists, with NVIDIA's names for them. One that is not here may hold offsets that we cannot move.
 */
static const AttributeLayout layouts[256] = {
    [0x05] = {LAYOUT_PLAIN, 0, 0}, /* MAX_THREADS */
    [ATTRIBUTE_PARAMETER_BANK] = {LAYOUT_SYMBOL_FIRST, 0, 0},
    [ATTRIBUTE_EXTERNS] = {LAYOUT_SYMBOLS, 0, 0},
    [0x10] = {LAYOUT_PLAIN, 0, 0}, /* REQNTID */
    [ATTRIBUTE_FRAME_SIZE] = {LAYOUT_SYMBOL_FIRST, 0, 0},
    [ATTRIBUTE_MIN_STACK_SIZE] = {LAYOUT_SYMBOL_FIRST, 0, 0},
    [ATTRIBUTE_PARAMETER] = {LAYOUT_PLAIN, 0, 0},
    [ATTRIBUTE_EXIT_OFFSETS] = {LAYOUT_OFFSETS, 1, 0},
    [0x1d] = {LAYOUT_OFFSETS, 1, 0},      /* S2RCTAID_INSTR_OFFSETS */
    [0x1e] = {LAYOUT_PLAIN, 0, 0},        /* CRS_STACK_SIZE */
    [0x23] = {LAYOUT_SYMBOL_FIRST, 0, 0}, /* MAX_STACK_SIZE */
    [0x28] = {LAYOUT_OFFSETS, 1, 0},      /* COOP_GROUP_INSTR_OFFSETS */
    [0x29] = {LAYOUT_PLAIN, 0, 0},        /* COOP_GROUP_MASK_REGIDS */
    [0x2e] = {LAYOUT_OFFSETS, 2, 0},      /* ATOM16_EMUL_INSTR_REG_MAP */
    [ATTRIBUTE_REGISTER_COUNT] = {LAYOUT_SYMBOL_FIRST, 0, 0},
    [0x31] = {LAYOUT_OFFSETS, 1, 0}, /* INT_WARP_WIDE_INSTR_OFFSETS */
    [ATTRIBUTE_JUMP_TARGETS] = {LAYOUT_JUMP_TARGETS, 0, 0},
    [0x36] = {LAYOUT_PLAIN, 0, 0},   /* SW_WAR */
    [0x37] = {LAYOUT_PLAIN, 0, 0},   /* CUDA_API_VERSION */
    [0x39] = {LAYOUT_OFFSETS, 4, 0}, /* MBARRIER_INSTR_OFFSETS */
    [0x3d] = {LAYOUT_PLAIN, 0, 0},   /* CTA_PER_CLUSTER */
    [0x3f] = {LAYOUT_PLAIN, 0, 0},   /* MAX_CLUSTER_RANK */
    [0x40] = {LAYOUT_OFFSETS, 3, 0}, /* INSTR_REG_MAP */
    [0x44] = {LAYOUT_OFFSETS, 2, 0}, /* UNUSED_LOAD_BYTE_OFFSET */
    [ATTRIBUTE_LARGE_PARAMETER] = {LAYOUT_PLAIN, 0, 0},
    [ATTRIBUTE_SYSCALL_OFFSETS] = {LAYOUT_OFFSETS, 1, 0},
    [0x55] = {LAYOUT_OFFSETS, 2, 1}, /* ANNOTATIONS */
    [0x66] = {LAYOUT_PLAIN, 0, 0},   /* LANGUAGE */
};

bool attribute_next(Span *rest, Attribute *attribute) {
    Header header;
    if (!span_read(*rest, 0, &header, sizeof header))
        return false;
    *attribute = (Attribute){.format = header.format, .id = header.id};
    if (header.format != ATTRIBUTE_FORMAT_LIST)
        attribute->value = header.value_or_size;
    else if (header.value_or_size % sizeof(uint32_t) ||
             !span_slice(*rest, sizeof header, header.value_or_size, &attribute->list))
        return false;
    size_t size = sizeof header + attribute->list.size;
    return span_slice(*rest, size, rest->size - size, rest);
}

AttributeLayout attribute_layout(const Attribute *attribute) {
    if (attribute->format != ATTRIBUTE_FORMAT_LIST)
        return (AttributeLayout){.kind = LAYOUT_PLAIN};
    return layouts[attribute->id];
}

uint32_t attribute_word(const Attribute *attribute, size_t index) {
    uint32_t word = 0;
    span_read(attribute->list, index * sizeof word, &word, sizeof word);
    return word;
}

uint32_t *attribute_append(Buffer *records, const Attribute *attribute) {
    bool is_list = attribute->format == ATTRIBUTE_FORMAT_LIST;
    BUFFER_PUSH(records, Header, attribute->format, attribute->id,
                is_list ? (uint16_t)attribute->list.size : attribute->value);
    uint32_t *words = buffer_extend(records, attribute->list.size);
    if (words)
        span_read(attribute->list, 0, words, attribute->list.size);
    return words;
}

Span attributes_of(const Cubin *cubin, uint32_t code_section) {
    uint32_t section = cubin_find_section(cubin, code_section, ".nv.info");
    return section ? cubin_section_bytes(cubin, section) : (Span){0};
}

unsigned attributes_register_count(const Cubin *cubin, uint32_t function_symbol) {
    unsigned count =
        cubin->sections[cubin->symbols[function_symbol].st_shndx].sh_info >> CODE_SYMBOL_BITS;
    Attribute attribute;
    for (Span rest = attributes_of(cubin, 0); attribute_next(&rest, &attribute);)
        if (attribute.id == ATTRIBUTE_REGISTER_COUNT &&
            attribute_word(&attribute, 0) == function_symbol &&
            attribute_word(&attribute, 1) > count)
            count = attribute_word(&attribute, 1);
    return count;
}
