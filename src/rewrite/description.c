#include "rewrite/description.h"

#include "rewrite/description_lines.h"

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
    LineMap lines = {.program = program};
    const WireInstruction *instructions = BUFFER_ITEMS(&plan->instructions, WireInstruction);
    for (size_t i = 0; i < BUFFER_COUNT(&plan->instructions, WireInstruction); i++)
        line_map_add(&lines, instructions[i].function, instructions[i].offset);
    line_map_finish(&lines, payload);
}

static WireSite describe_site(const Program *program, TracedSite traced, LineMap *lines) {
    const Site *site = &program->sites[traced.site];
    WireSite described = {.function = site->function,
                          .offset = program_offset_of(program, traced.site),
                          .kind = traced.kind,
                          .width = traced.width};
    snprintf(described.opcode, sizeof described.opcode, "%s", site->instruction.opcode->name);
    WirePlace place = line_map_add(lines, described.function, described.offset);
    described.file = place.file;
    described.line = place.line;
    return described;
}

void describe_sites(const Plan *plan, Buffer *payload) {
    const Program *program = plan->graph->program;
    uint32_t count = (uint32_t)BUFFER_COUNT(&plan->traced, TracedSite);
    LineMap lines = {.program = program};
    BUFFER_PUSH(payload, WireSites, .site_count = count, .function_count = program->function_count);
    for (uint32_t i = 0; i < count; i++) {
        WireSite site = describe_site(program, BUFFER_ITEMS(&plan->traced, TracedSite)[i], &lines);
        buffer_append(payload, &site, sizeof site);
    }
    append_function_names(program, payload);
    line_map_append_paths(&lines, payload);
    if (!payload->failed)
        BUFFER_ITEMS(payload, WireSites)->file_count = interner_count(&lines.paths);
    line_map_finish(&lines, payload);
}
