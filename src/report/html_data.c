#include "report/html_data.h"

#include "base/demangle.h"

#define NAME_WIDTH 72

void html_begin(Buffer *json, const char *key, const char *opening) {
    if (json->size && !strchr("{[", json->data[json->size - 1]))
        text_add(json, ",");
    if (key)
        text_format(json, "\"%s\":", key);
    text_add(json, opening);
}

HtmlList html_list_begin(Buffer *json, const char *key, size_t budget) {
    html_begin(json, key, "{\"rows\":[");
    return (HtmlList){.fields = {json, FIELDS_JSON}, .limit = json->size + budget};
}

bool html_list_next(HtmlList *list) {
    if (list->fields.text->size > list->limit) {
        list->left_out++;
        return false;
    }
    text_add(list->fields.text, list->count++ ? "},\n{" : "\n{");
    return true;
}

void html_list_end(HtmlList *list) {
    text_add(list->fields.text, list->count ? "}]" : "]");
    field_count(&list->fields, "left_out", list->left_out);
    text_add(list->fields.text, "}");
}

void html_pack_number(Buffer *packed, uint64_t number) {
    uint8_t bytes[10];
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        bytes[size++] = (uint8_t)number | 0x80;
    bytes[size++] = (uint8_t)number;
    buffer_append(packed, bytes, size);
}

void html_add_base64(Buffer *json, const char *key, const Buffer *packed) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    html_begin(json, key, "\"");
    for (size_t at = 0; at < packed->size; at += 3) {
        size_t count = packed->size - at < 3 ? packed->size - at : 3;
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)packed->data[at + i] << (16 - 8 * i);
        char group[] = "====";
        for (size_t i = 0; i <= count; i++)
            group[i] = digits[bits >> (18 - 6 * i) & 63];
        buffer_append(json, group, 4);
    }
    text_add(json, "\"");
    json->failed |= packed->failed;
}

void html_add_kernel_name(const Fields *fields, const char *key, const char *mangled) {
    DemangledName name;
    Buffer label = {0};
    label.failed = !demangled_name_init(&name, mangled);
    if (!label.failed) {
        if (text_width(name.instance) <= NAME_WIDTH)
            text_add(&label, name.instance);
        else
            label_kernel(&label, mangled, NAME_WIDTH);
        demangled_name_clear(&name);
    }
    field_string(fields, key, text_string(&label));
    fields->text->failed |= label.failed;
    buffer_clear(&label);
}

Buffer html_kernel_ranks(const Report *report) {
    size_t count = BUFFER_COUNT(&report->kernels, KernelSum);
    Buffer ranks = {0};
    uint32_t *items = count ? buffer_extend(&ranks, count * sizeof *items) : NULL;
    for (size_t i = 0; items && i < count; i++)
        items[BUFFER_ITEMS(&report->kernels, KernelSum)[i].id] = (uint32_t)i;
    return ranks;
}
