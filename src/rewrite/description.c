#include "rewrite/description.h"

#include "base/intern.h"
#include "binary/lines.h"

#include <stdio.h>

static void append_function_names(const Program *program, Buffer *payload) {
    for (uint32_t i = 0; i < program->function_count; i++)
        buffer_append_string(payload,
                             cubin_symbol_name(program->cubin, program->functions[i].symbol));
}

void describe_code(const Plan *plan, Buffer *payload) {
    const Program *program = plan->graph->program;
    BUFFER_PUSH(payload, WireCode, .tallies = plan->tallies, .slot_count = plan->formula.slot_count,
                .instruction_count = (uint32_t)BUFFER_COUNT(&plan->instructions, WireInstruction),
                .term_count = (uint32_t)BUFFER_COUNT(&plan->terms, WireTerm),
                .function_count = program->function_count, .sm = program->cubin->sm);
    buffer_append(payload, plan->instructions.data, plan->instructions.size);
    buffer_append(payload, plan->terms.data, plan->terms.size);
    append_function_names(program, payload);
}

static WireSite describe_site(const Program *program, TracedSite traced, const LineTable *lines,
                              Interner *paths) {
    const Site *site = &program->sites[traced.site];
    WireSite described = {.function = site->function,
                          .offset = program_offset_of(program, traced.site),
                          .kind = traced.kind,
                          .width = traced.width};
    snprintf(described.opcode, sizeof described.opcode, "%s", site->instruction.opcode->name);
    const char *path;
    bool added;
    if (!lines || !lines_find(lines, described.offset, &path, &described.line) ||
        !interner_add(paths, key_of_string(path), &described.file, &added))
        described.file = described.line = WIRE_NONE;
    return described;
}

void describe_sites(const Plan *plan, Buffer *payload) {
    const Program *program = plan->graph->program;
    const TracedSite *traced = BUFFER_ITEMS(&plan->traced, TracedSite);
    uint32_t count = (uint32_t)BUFFER_COUNT(&plan->traced, TracedSite), next = 0;
    Interner paths = {0};
    BUFFER_PUSH(payload, WireSites, .site_count = count, .function_count = program->function_count);
    for (uint32_t i = 0; i < program->function_count; i++) {
        LineTable *lines = lines_read(program->cubin, program->functions[i].section);
        for (; next < count && traced[next].site < program->functions[i].end; next++) {
            WireSite site = describe_site(program, traced[next], lines, &paths);
            buffer_append(payload, &site, sizeof site);
        }
        lines_free(lines);
    }
    append_function_names(program, payload);
    for (uint32_t i = 0; i < interner_count(&paths); i++)
        buffer_append_string(payload, (const char *)interner_key(&paths, i).data);
    if (!payload->failed)
        BUFFER_ITEMS(payload, WireSites)->file_count = interner_count(&paths);
    interner_clear(&paths);
}
