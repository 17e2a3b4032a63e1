#include "report/values.h"

#include "store/reader.h"

void json_add_string(Buffer *json, const char *text) {
    text_add(json, "\"");
    const char *clean = text;
    while (*text) {
        uint32_t character = 0;
        size_t size = text_decode_character(text, &character);
        bool control = character < 0x20 || (character >= 0x7f && character < 0xa0);
        if (size && !control && character != '"' && character != '\\') {
            text += size;
            continue;
        }
        buffer_append(json, clean, (size_t)(text - clean));
        if (!size || control)
            text_format(json, "\\u%04x", size ? character : 0xfffd);
        else
            text_format(json, "\\%c", *text);
        clean = text += size ? size : 1;
    }
    text_add(json, clean);
    text_add(json, "\"");
}

void json_add_optional_string(Buffer *json, const char *text) {
    if (text && *text)
        json_add_string(json, text);
    else
        text_add(json, "null");
}

void json_add_optional_number(Buffer *json, uint32_t number) {
    if (number != WIRE_NONE)
        text_add_count(json, number);
    else
        text_add(json, "null");
}

void csv_add_string(Buffer *csv, const char *text) {
    Buffer printable = {0};
    text_add_printable(&printable, text);
    text = text_string(&printable);
    char first = text[strspn(text, " ")];
    text_add(csv, first && strchr("=+-@", first) ? "\"'" : "\"");
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        buffer_append(csv, text, (size_t)(quote - text));
        text_add(csv, "\"\"");
    }
    text_add(csv, text);
    text_add(csv, "\"");
    csv->failed |= printable.failed;
    buffer_clear(&printable);
}

void value_add_plain(Buffer *text, const MetricChoice *choice, MetricValue value) {
    if (choice->unit == UNIT_COUNT)
        text_add_count(text, value.count);
    else
        text_format(text, "%.15g", value.fraction * choice->scale);
}

void value_add_percent(Buffer *text, double fraction) {
    if (fraction > 0 && fraction < 0.001)
        text_add(text, "<0.1%");
    else if (fraction > 0.999 && fraction < 1)
        text_add(text, ">99.9%");
    else
        text_format(text, "%.1f%%", 100 * fraction);
}

void value_add_readable(Buffer *text, const MetricChoice *choice, MetricValue value) {
    if (!value.known)
        text_add(text, "-");
    else if (choice->unit == UNIT_COUNT)
        text_add_grouped_count(text, value.count);
    else if (choice->unit == UNIT_PERCENT)
        value_add_percent(text, value.fraction);
    else
        text_format(text, "%.2f", value.fraction * choice->scale);
}

void text_flush(Buffer *text, FILE *out) {
    if (text->size && !text->failed)
        fwrite(text->data, 1, text->size, out);
    text->size = 0;
}
