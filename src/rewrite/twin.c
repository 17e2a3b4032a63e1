#include "rewrite/twin.h"

#include "rewrite/access_plan.h"
#include "rewrite/bookkeeping.h"
#include "rewrite/description.h"

#include <stdlib.h>

#define CACHE_LINE 128

typedef struct {
    const TwinRequest *request;
    Twin *twin;
    CubinEdit edit;
    Program program;
    Graph graph;
    Plan plan;
    Placement placement;
} Builder;

/* As many rows as fit, since SMs that share one contend for its counters. */
static bool shape_table(Twin *twin, size_t counters, Status *status) {
    uint64_t row_bytes = round_up(counters * sizeof(uint64_t), CACHE_LINE);
    uint32_t rows = MAX_COUNTER_ROWS;
    while (rows && rows * row_bytes > TWIN_COUNTER_BYTES)
        rows /= 2;
    twin->table = (CounterTable){twin->parameters.bank_offset + twin->parameters.added_offset, rows,
                                 (uint32_t)row_bytes};
    return rows || status_fail(status, "it needs more than %zu counters",
                               TWIN_COUNTER_BYTES / sizeof(uint64_t));
}

static void keep_only_program(Builder *builder) {
    const Cubin *cubin = builder->program.cubin;
    for (uint32_t i = 1; i < cubin->section_count; i++) {
        uint32_t owner = cubin_section_owner(cubin, i);
        if (owner && !program_function_in(&builder->program, owner))
            cubin_edit_section(&builder->edit, i)->kept = false;
    }
}

static bool rewrite_each(Builder *builder, Move *moves, uint64_t *addresses, Status *status) {
    const Program *program = &builder->program;
    for (uint32_t i = 0; i < program->function_count; i++)
        if (program->functions[i].pointed_to &&
            !original_function_address(
                &builder->request->original,
                cubin_symbol_name(program->cubin, program->functions[i].symbol), &addresses[i],
                status))
            return false;
    Probes probes = {&builder->plan, &builder->placement, builder->twin->table,
                     builder->request->residence};
    AccessProbes all = {&probes, builder->request->ring, builder->request->trace};
    bool rewritten = true;
    for (uint32_t i = 0; rewritten && i < program->function_count; i++) {
        const Function *function = &program->functions[i];
        NewFunction result;
        rewritten = (relayout_function(&all, function, addresses, moves, &result) ||
                     status_no_memory(status)) &&
                    bookkeeping_install(&builder->edit, function, moves, &result, status);
        new_function_clear(&result);
    }
    return rewritten;
}

static bool rewrite_functions(Builder *builder, Status *status) {
    Move *moves = buffer_extend(&builder->twin->moves, builder->program.site_count * sizeof *moves);
    uint64_t *addresses = calloc(builder->program.function_count, sizeof *addresses);
    bool rewritten = moves && addresses ? rewrite_each(builder, moves, addresses, status)
                                        : status_no_memory(status);
    free(addresses);
    return rewritten;
}

static bool describe(Builder *builder, Status *status) {
    const Program *program = &builder->program;
    Plan *plan = &builder->plan;
    Twin *twin = builder->twin;
    if (builder->request->trace)
        describe_sites(plan, &twin->description);
    else
        describe_code(plan, &twin->description);
    sharing_list_constants(program, &twin->constant_names);
    buffer_append(&twin->functions, program->functions, program->function_count * sizeof(Function));
    twin->uses_ring = plan->uses_ring;
    twin->ring_counter = plan->ring_counter;
    twin->gap = plan->gap;
    twin->formula = plan->formula;
    plan->formula = (Formula){0};
    twin->model_sites = plan->model_sites;
    plan->model_sites = (Buffer){0};
    return !(twin->description.failed || twin->constant_names.failed || twin->functions.failed) ||
           status_no_memory(status);
}

static bool place_probes(Builder *builder, Status *status) {
    const TwinRequest *request = builder->request;
    if (request->style == PLACE_NOTHING)
        return status_fail(status, "WARPMETER_PROBES is none");
    builder->plan.graph = &builder->graph;
    if (request->stamps)
        return placement_build_stamps(&builder->plan, request->style, request->residence,
                                      &builder->placement, status);
    return plan_build(&builder->graph, request->trace ? 0 : request->tallies, &builder->plan,
                      status) &&
           (!request->trace || plan_trace(&builder->plan, request->trace, status)) &&
           placement_build(&builder->plan, request->style, &builder->placement, status);
}

/* A damaged name or type can pass code off as something that twins leave out. */
static bool kept_all_code(Builder *builder, Status *status) {
    for (uint32_t i = 0; i < builder->program.function_count; i++)
        if (!cubin_edit_section(&builder->edit, builder->program.functions[i].section)->kept)
            return status_fail(status, "the section that holds its code is damaged");
    return true;
}

static bool build(Builder *builder, const Cubin *cubin, uint32_t kernel, Status *status) {
    const TwinRequest *request = builder->request;
    Twin *twin = builder->twin;
    CubinEdit *edit = &builder->edit;
    if (!cubin_edit_init(edit, cubin, status) ||
        !program_load(cubin, &edit->relocations, kernel, &builder->program, status) ||
        !graph_build(&builder->program, &builder->graph, status) || !place_probes(builder, status))
        return false;
    keep_only_program(builder);
    bookkeeping_set_resources(edit, kernel, builder->placement.registers,
                              builder->placement.spill_bytes);
    return parameters_add(edit, cubin->symbols[kernel].st_shndx,
                          builder->plan.model_sites.size || (request->stamps && request->residence)
                              ? sizeof(AddedParameter)
                              : sizeof(uint64_t),
                          &twin->parameters, status) &&
           shape_table(twin, formula_counter_count(&builder->plan.formula), status) &&
           sharing_redirect_constants(edit, &builder->program, &request->original, status) &&
           rewrite_functions(builder, status) &&
           sharing_bind(edit, &builder->program, &request->original, status) &&
           cubin_edit_write(edit, &twin->cubin, status) && kept_all_code(builder, status) &&
           describe(builder, status);
}

static bool build_once(const Cubin *cubin, uint32_t kernel_symbol, const TwinRequest *request,
                       Twin *twin, Status *status) {
    *twin = (Twin){0};
    Builder builder = {.request = request, .twin = twin};
    bool built = build(&builder, cubin, kernel_symbol, status);
    placement_clear(&builder.placement);
    plan_clear(&builder.plan);
    graph_clear(&builder.graph);
    program_clear(&builder.program);
    cubin_edit_clear(&builder.edit);
    return built;
}

/* Where the probes for addresses do not fit, the counts of instructions still may. */
bool twin_build(const Cubin *cubin, uint32_t kernel_symbol, const TwinRequest *request, Twin *twin,
                Status *status) {
    if (build_once(cubin, kernel_symbol, request, twin, status))
        return true;
    TwinRequest fewer = *request;
    fewer.tallies &= TALLY_DEFAULT;
    if (request->stamps || request->trace || !fewer.tallies || fewer.tallies == request->tallies)
        return false;
    twin_clear(twin);
    if (!build_once(cubin, kernel_symbol, &fewer, twin, status))
        return false;
    twin->gap = "it leaves no room for the probes that read addresses";
    return true;
}

void twin_clear(Twin *twin) {
    buffer_clear(&twin->model_sites);
    buffer_clear(&twin->functions);
    buffer_clear(&twin->moves);
    buffer_clear(&twin->cubin);
    buffer_clear(&twin->description);
    buffer_clear(&twin->constant_names);
    formula_clear(&twin->formula);
}
