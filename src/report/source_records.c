/* Source lines as JSON and CSV. */
#include "report/records.h"
#include "report/source.h"
#include "report/values.h"

static bool knows(const KernelSource *source, int cost) {
    return source->known >> cost & 1;
}

static void add_costs(Buffer *json, const KernelSource *source, const Costs *costs) {
    text_add(json, "{");
    for (int cost = 0; cost < COST_COUNT; cost++)
        if (knows(source, cost) && costs->values[cost])
            field_count(&(Fields){json, FIELDS_JSON}, cost_name(cost), costs->values[cost]);
    text_add(json, "}");
}

static const SourceFile *file_of(const KernelSource *source, const SourceLine *line) {
    return &BUFFER_ITEMS(&source->files, SourceFile)[line->file];
}

static void open_item(Buffer *json) {
    text_add(json, json->size && json->data[json->size - 1] == '[' ? "{" : ",\n{");
}

/* `next` walks over the callers as the lines go by. */
static void add_line(Buffer *json, const KernelSource *source, uint32_t index,
                     const Buffer *callers, size_t *next) {
    const Fields fields = {json, FIELDS_JSON};
    const SourceLine *lines = BUFFER_ITEMS(&source->lines, SourceLine), *line = &lines[index];
    open_item(json);
    field_number(&fields, "line", line->number);
    field_string(&fields, "text", line->text);
    text_add(json, line->has_code ? ", \"costs\": " : ", \"costs\": null");
    if (line->has_code)
        add_costs(json, source, &line->costs);
    field_count(&fields, "inlined_warps", line->inlined_warps);
    text_add(json, ", \"inlined_at\": [");
    const InlinedAt *calls = BUFFER_ITEMS(callers, InlinedAt);
    for (; *next < BUFFER_COUNT(callers, InlinedAt) && calls[*next].line == index; ++*next) {
        const SourceLine *caller = &lines[calls[*next].caller];
        open_item(json);
        field_string(&fields, "file", file_of(source, caller)->path);
        field_number(&fields, "line", caller->number);
        field_count(&fields, "warps", calls[*next].weight);
        text_add(json, "}");
    }
    text_add(json, "]}");
}

static void add_files(Buffer *json, const KernelSource *source) {
    const Fields fields = {json, FIELDS_JSON};
    const SourceLine *lines = BUFFER_ITEMS(&source->lines, SourceLine);
    Buffer callers = {0};
    source_list_callers(source, &callers);
    size_t next = 0, count = BUFFER_COUNT(&source->lines, SourceLine);
    for (uint32_t i = 0; i < count;) {
        const SourceFile *file = file_of(source, &lines[i]);
        open_item(json);
        field_string(&fields, "path", file->path);
        field_string(&fields, "state", source_state_name(file->state));
        field_text(&fields, "caveat", source_state_caveat(file->state));
        text_add(json, ", \"lines\": [");
        for (; i < count && file_of(source, &lines[i]) == file; i++)
            add_line(json, source, i, &callers, &next);
        text_add(json, "]}");
    }
    json->failed |= callers.failed;
    buffer_clear(&callers);
}

void source_add_json(Buffer *json, const KernelSource *source) {
    const Fields fields = {json, FIELDS_JSON};
    text_add(json, "{\"known\": [");
    for (int cost = 0, listed = 0; cost < COST_COUNT; cost++)
        if (knows(source, cost))
            text_format(json, "%s\"%s\"", listed++ ? ", " : "", cost_name(cost));
    text_add(json, "], \"total\": ");
    add_costs(json, source, &source->total);
    text_add(json, ", \"files\": [");
    add_files(json, source);
    text_add(json, "], \"instructions\": [");
    for (size_t i = 0; i < BUFFER_COUNT(&source->places, SourcePlace); i++) {
        const SourcePlace *place = &BUFFER_ITEMS(&source->places, SourcePlace)[i];
        if (place->line != WIRE_NONE)
            continue;
        open_item(json);
        field_string(&fields, "function", place->function);
        field_number(&fields, "address", place->offset);
        field_string(&fields, "opcode", place->opcode);
        text_add(json, ", \"costs\": ");
        add_costs(json, source, &place->costs);
        text_add(json, "}");
    }
    text_add(json, "]}");
}

bool report_write_source_json(const Report *report, FILE *out, Status *status) {
    Buffer json = {0};
    text_add(&json, "{\"costs\": [");
    for (int cost = 0; cost < COST_COUNT; cost++)
        text_format(&json, "%s{\"name\": \"%s\", \"kind\": \"%s\", \"description\": \"%s\"}",
                    cost ? ",\n" : "\n", cost_name(cost), cost == COST_DRAM ? "modelled" : "exact",
                    cost_meaning(cost));
    text_add(&json, "\n],\n\"kernels\": [");
    for (size_t i = 0; !json.failed && i < BUFFER_COUNT(&report->kernels, KernelSum); i++) {
        const KernelSum *kernel = &BUFFER_ITEMS(&report->kernels, KernelSum)[i];
        KernelSource source;
        json.failed |= !source_of_kernel(&source, report, kernel);
        text_add(&json, i ? ",\n{" : "\n{");
        field_string(&(Fields){&json, FIELDS_JSON}, "kernel", kernel->setup->kernel->name);
        field_count(&(Fields){&json, FIELDS_JSON}, "launches", kernel->launches);
        text_add(&json, ", \"source\": ");
        source_add_json(&json, &source);
        text_add(&json, "}");
        source_clear(&source);
        text_flush(&json, out);
    }
    text_add(&json, "\n]}\n");
    /* A report that is cut short must not parse. */
    bool whole = report_check(report, !json.failed, status);
    if (whole)
        text_flush(&json, out);
    buffer_clear(&json);
    return whole;
}

/* Of a line, or else of an instruction. */
static void add_row(const Fields *fields, const char *kernel, const KernelSource *source,
                    const SourceLine *line, const SourcePlace *place) {
    field_string(fields, "kernel", kernel);
    field_string(fields, "file", line ? file_of(source, line)->path : NULL);
    field_number(fields, "line", line ? line->number : WIRE_NONE);
    field_string(fields, "source_state",
                 line ? source_state_name(file_of(source, line)->state) : NULL);
    field_string(fields, "text", line ? line->text : NULL);
    field_string(fields, "function", place->function);
    field_number(fields, "address", line ? WIRE_NONE : place->offset);
    field_string(fields, "opcode", place->opcode);
    for (int cost = 0; cost < COST_COUNT; cost++) {
        const char *name = cost == COST_DRAM ? "dram_sectors_modelled" : cost_name(cost);
        if (knows(source, cost))
            field_count(fields, name, (line ? &line->costs : &place->costs)->values[cost]);
        else
            field_null(fields, name);
    }
    if (!fields->text->failed)
        fields->text->data[fields->text->size - 1] = '\n';
}

bool report_write_source_csv(const Report *report, FILE *out, Status *status) {
    static const SourcePlace nowhere;
    Buffer csv = {0};
    const Fields fields = {&csv, FIELDS_CSV};
    add_row(&(Fields){&csv, FIELDS_CSV_HEADING}, NULL, &(KernelSource){0}, NULL, &nowhere);
    for (size_t i = 0; !csv.failed && i < BUFFER_COUNT(&report->kernels, KernelSum); i++) {
        const KernelSum *kernel = &BUFFER_ITEMS(&report->kernels, KernelSum)[i];
        const char *name = kernel->setup->kernel->name;
        KernelSource source;
        csv.failed |= !source_of_kernel(&source, report, kernel);
        for (size_t at = 0; at < BUFFER_COUNT(&source.lines, SourceLine); at++)
            if (BUFFER_ITEMS(&source.lines, SourceLine)[at].has_code)
                add_row(&fields, name, &source, &BUFFER_ITEMS(&source.lines, SourceLine)[at],
                        &nowhere);
        for (size_t at = 0; at < BUFFER_COUNT(&source.places, SourcePlace); at++)
            if (BUFFER_ITEMS(&source.places, SourcePlace)[at].line == WIRE_NONE)
                add_row(&fields, name, &source, NULL,
                        &BUFFER_ITEMS(&source.places, SourcePlace)[at]);
        source_clear(&source);
        text_flush(&csv, out);
    }
    text_flush(&csv, out);
    bool whole = report_check(report, !csv.failed, status);
    buffer_clear(&csv);
    return whole;
}
