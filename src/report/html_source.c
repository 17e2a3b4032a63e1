/* The page's figures by line of source, or else by instruction.
 *
 * A kernel's source is {"files": [{"path", "caveat", "lines": [[number, text, figures]]}],
 * "functions": [{"name", "instructions": [[offset, opcode, figures]]}]}, or null if it has no room.
 * The figures follow "costs"; they are null on a line without code, and so is one that is unknown.
 */
#include "report/html_data.h"
#include "report/source.h"
#include "report/values.h"

static void add_cost_name(Buffer *json, const char *name, const char *about, const char *kind) {
    const Fields fields = {json, FIELDS_JSON};
    html_begin(json, NULL, "{");
    field_string(&fields, "name", name);
    field_string(&fields, "about", about);
    field_string(&fields, "kind", kind);
    text_add(json, "}");
}

static void add_cost(Buffer *json, bool known, WideCount count) {
    html_begin(json, NULL, known ? "" : "null");
    if (known)
        text_add_count(json, count);
}

/* Without costs, its figures are null. */
static void add_row(Buffer *json, uint32_t number, const char *text, const KernelSource *source,
                    const Costs *costs, WideCount inlined_warps) {
    html_begin(json, NULL, "[");
    text_format(json, "%u,%s", number, text ? "" : "null");
    if (text)
        json_add_string(json, text);
    html_begin(json, NULL, costs ? "[" : "null]");
    if (!costs)
        return;
    for (int cost = 0; cost < COST_COUNT; cost++)
        add_cost(json, source->known >> cost & 1, costs->values[cost]);
    add_cost(json, source->known >> source_main_cost(source) & 1, inlined_warps);
    text_add(json, "]]");
}

static void add_files(Buffer *json, const KernelSource *source) {
    const Fields fields = {json, FIELDS_JSON};
    const SourceLine *lines = BUFFER_ITEMS(&source->lines, SourceLine);
    html_begin(json, "files", "[");
    for (size_t i = 0, count = BUFFER_COUNT(&source->lines, SourceLine); i < count; i++) {
        const SourceLine *line = &lines[i];
        if (!i || line->file != line[-1].file) {
            const SourceFile *file = &BUFFER_ITEMS(&source->files, SourceFile)[line->file];
            html_begin(json, NULL, "{");
            field_string(&fields, "path", file->path);
            field_text(&fields, "caveat", source_state_caveat(file->state));
            html_begin(json, "lines", "[");
        }
        add_row(json, line->number, line->text, source, line->has_code ? &line->costs : NULL,
                line->inlined_warps);
        if (i + 1 == count || line->file != line[1].file)
            text_add(json, "]}");
    }
    text_add(json, "]");
}

static void add_functions(Buffer *json, const KernelSource *source) {
    const char *function = NULL;
    html_begin(json, "functions", "[");
    for (size_t i = 0; i < BUFFER_COUNT(&source->places, SourcePlace); i++) {
        const SourcePlace *place = &BUFFER_ITEMS(&source->places, SourcePlace)[i];
        if (place->line != WIRE_NONE || !place->function)
            continue;
        if (!function || !text_equal(function, place->function)) {
            text_add(json, function ? "]},{" : "{");
            html_add_kernel_name(&(Fields){json, FIELDS_JSON}, "name", function = place->function);
            html_begin(json, "instructions", "[");
        }
        add_row(json, place->offset, place->opcode, source, &place->costs, 0);
    }
    text_add(json, function ? "]}]" : "]");
}

void html_add_sources(Buffer *json, const Report *report, size_t kernels_shown) {
    field_string(&(Fields){json, FIELDS_JSON}, "source_advice", SOURCE_ADVICE);
    html_begin(json, "costs", "[");
    for (Cost cost = 0; cost < COST_COUNT; cost++)
        add_cost_name(json, cost_name(cost), cost_meaning(cost),
                      cost == COST_DRAM ? "modelled" : "exact");
    add_cost_name(json, report->traced ? "inlined_requests" : "inlined_warps",
                  "the code that was inlined at each call", "exact");
    text_add(json, "],\"sources\":[");
    size_t limit = json->size + HTML_SOURCE_BUDGET;
    for (size_t i = 0; i < kernels_shown; i++) {
        KernelSource source = {0};
        html_begin(json, NULL, "\n");
        size_t start = json->size;
        json->failed |=
            !source_of_kernel(&source, report, &BUFFER_ITEMS(&report->kernels, KernelSum)[i]);
        text_add(json, "{");
        add_files(json, &source);
        add_functions(json, &source);
        text_add(json, "}");
        source_clear(&source);
        if (json->size > limit) {
            json->size = start;
            text_add(json, "null");
        }
    }
    text_add(json, "]");
}
