#include "report/values.h"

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
    if (value.known && metric_is_modelled(choice->metric))
        text_add(text, MODELLED_MARK);
    if (!value.known)
        text_add(text, "-");
    else if (choice->unit == UNIT_COUNT)
        text_add_grouped_count(text, value.count);
    else if (choice->unit == UNIT_PERCENT)
        value_add_percent(text, value.fraction);
    else if (choice->unit != UNIT_RATIO)
        value_add_scaled(text, value.fraction, choice->unit == UNIT_FLOPS ? "FLOP/s" : "B/s");
    else
        text_format(text, "%.2f", value.fraction * choice->scale);
}

static void add_scaled(Buffer *text, double value, const char *const *units, size_t count) {
    size_t unit = 0;
    for (; value >= 999.95 && unit + 1 < count; unit++)
        value /= 1000;
    text_format(text, "%.*f %s",
                !unit            ? 0
                : value < 9.9995 ? 3
                : value < 99.995 ? 2
                                 : 1,
                value, units[unit]);
}

void value_add_duration(Buffer *text, uint64_t duration_ns) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    add_scaled(text, (double)duration_ns, units, COUNT_OF(units));
}

void value_add_scaled(Buffer *text, double value, const char *unit) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    add_scaled(text, value, prefixes, COUNT_OF(prefixes));
    text_add(text, unit);
    text->size -= text->size && text->data[text->size - 1] == ' ';
}

void value_add_bytes(Buffer *text, WideCount bytes) {
    value_add_scaled(text, (double)bytes, "B");
}

void value_add_throughput(Buffer *text, WideCount bytes, uint64_t duration_ns) {
    if (duration_ns)
        value_add_scaled(text, 1e9 * (double)bytes / (double)duration_ns, "B/s");
    else
        text_add(text, "-");
}

void value_add_signed(Buffer *text, int64_t number) {
    text_add(text, number < 0 ? "-" : "");
    text_add_count(text, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

void value_add_process(Buffer *text, const StoredProcess *process) {
    bool ranked = process->rank != WIRE_NONE;
    text_format(text, "%s %u", ranked ? "rank" : "pid", ranked ? process->rank : process->pid);
}

void text_flush(Buffer *text, FILE *out) {
    if (text->size && !text->failed)
        fwrite(text->data, 1, text->size, out);
    text->size = 0;
}
