#include "rewrite/parameters.h"

#include "binary/attributes.h"

enum {
    SMALL_PARAMETER_BYTES = 4096, /* beyond this, ptxas describes parameters in the large form */
    MAX_CONSTANT_OFFSET = 0x8000, /* LDC's offset is signed */
    SMALL_SIZE_SHIFT = 18,
    SMALL_IN_BANK = 0x1f << 12,
    PARAMETER_KIND_MASK = 0xfff,
};

static void append_list(Buffer *records, uint8_t id, const uint32_t *words, size_t count) {
    Attribute list = {
        ATTRIBUTE_FORMAT_LIST, id, 0, {(const uint8_t *)words, count * sizeof *words}};
    attribute_append(records, &list);
}

static uint32_t section_symbol(CubinEdit *edit, uint32_t section) {
    const Cubin *cubin = edit->source;
    for (uint32_t i = 1; i < cubin->symbol_count; i++)
        if (cubin->symbols[i].st_shndx == section &&
            ELF64_ST_TYPE(cubin->symbols[i].st_info) == STT_SECTION)
            return i;
    return cubin_edit_add_symbol(edit, cubin_section_name(cubin, section),
                                 (Elf64_Sym){.st_info = ELF64_ST_INFO(STB_LOCAL, STT_SECTION),
                                             .st_shndx = (uint16_t)section});
}

static bool is_parameter(const Attribute *attribute) {
    return attribute->id == ATTRIBUTE_PARAMETER || attribute->id == ATTRIBUTE_LARGE_PARAMETER;
}

/* Returns whether they are in the large form. */
static bool read_parameters(Span records, size_t bank_size, Parameters *parameters) {
    *parameters = (Parameters){.bank_offset = (uint32_t)bank_size};
    bool large = false;
    Attribute attribute;
    while (attribute_next(&records, &attribute)) {
        parameters->count += is_parameter(&attribute);
        large |= attribute.id == ATTRIBUTE_LARGE_PARAMETER;
        if (attribute.id == ATTRIBUTE_PARAMETER_BANK) {
            parameters->bank_offset = attribute_word(&attribute, 1) & 0xffff;
            parameters->bytes = attribute_word(&attribute, 1) >> 16;
        }
    }
    parameters->added_offset = (uint32_t)round_up(parameters->bytes, sizeof(uint64_t));
    return large;
}

static void append_parameter(Buffer *records, uint32_t place, uint32_t size, uint32_t kind,
                             bool large) {
    uint32_t words[] = {
        0, place, large ? size | kind << 16 : size << SMALL_SIZE_SHIFT | SMALL_IN_BANK | kind};
    append_list(records, large ? ATTRIBUTE_LARGE_PARAMETER : ATTRIBUTE_PARAMETER, words, 3);
}

bool parameters_add(CubinEdit *edit, uint32_t code_section, uint32_t added_bytes,
                    Parameters *parameters, Status *status) {
    uint32_t info = cubin_find_section(edit->source, code_section, ".nv.info");
    uint32_t bank = cubin_find_section(edit->source, code_section, ".nv.constant0");
    if (!info || !bank)
        return status_fail(status, "its cubin does not describe its parameters");
    Span rest = cubin_edit_bytes(edit, info);
    size_t bank_size = cubin_edit_bytes(edit, bank).size;
    bool large = read_parameters(rest, bank_size, parameters);
    parameters->added_bytes = added_bytes;
    uint32_t bytes = parameters->added_offset + added_bytes;
    large |= bytes > SMALL_PARAMETER_BYTES;
    if (parameters->bank_offset + bytes > MAX_CONSTANT_OFFSET)
        return status_fail(status, "its parameters leave no room for the address of the counters");
    if (bank_size != parameters->bank_offset + parameters->bytes || parameters->bank_offset % 8)
        return status_fail(status,
                           "it keeps other data after its parameters, such as texture references");
    buffer_extend(cubin_edit_change(edit, bank), bytes - parameters->bytes);

    /* ptxas lists parameters last first. */
    Buffer records = {0};
    append_parameter(&records, parameters->count | parameters->added_offset << 16, added_bytes, 0,
                     large);
    Attribute attribute;
    while (attribute_next(&rest, &attribute)) {
        uint32_t description = attribute_word(&attribute, 2);
        if (large && attribute.id == ATTRIBUTE_PARAMETER)
            append_parameter(&records, attribute_word(&attribute, 1),
                             description >> SMALL_SIZE_SHIFT, description & PARAMETER_KIND_MASK,
                             true);
        else if (attribute.id != ATTRIBUTE_PARAMETER_BANK &&
                 attribute.id != ATTRIBUTE_PARAMETER_BYTES)
            attribute_append(&records, &attribute);
    }
    attribute_append(
        &records,
        &(Attribute){ATTRIBUTE_FORMAT_HALF, ATTRIBUTE_PARAMETER_BYTES, (uint16_t)bytes, {0}});
    uint32_t where[] = {section_symbol(edit, bank), parameters->bank_offset | bytes << 16};
    append_list(&records, ATTRIBUTE_PARAMETER_BANK, where, 2);
    cubin_edit_replace(edit, info, &records);
    return rest.size == 0 || status_fail(status, "its cubin's attributes are cut short");
}
