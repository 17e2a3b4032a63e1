#include "rewrite/placement.h"

#include "rewrite/loans.h"
#include "rewrite/scratch.h"

#include <stdlib.h>

/* ptxas never names the first four, which suggests that they are the system's. */
enum {
    FIRST_UNIFORM_REGISTER = 4
};

typedef struct {
    const Plan *plan;
    Placement *placement;
    Workspace workspace;
    RegisterSet named; /* by the program, or taken since */
} Placer;

static const Counter *counter_of(const Plan *plan, const Probe *probe) {
    return &BUFFER_ITEMS(&plan->counters, Counter)[probe->counter];
}

/* From the top down, where the calling convention has callees leave them alone. Gives 0 for none.
 */
static uint8_t take_uniform(Placer *placer, unsigned width) {
    unsigned count = placer->plan->graph->program->arch->uniform_registers;
    for (unsigned end = count - count % width; end >= FIRST_UNIFORM_REGISTER + width;
         end -= width) {
        unsigned first = FILE_UR + end - width, last = FILE_UR + end - 1;
        if (!registers_has(&placer->named, first) && !registers_has(&placer->named, last)) {
            registers_add(&placer->named, first);
            registers_add(&placer->named, last);
            return (uint8_t)(end - width);
        }
    }
    return 0;
}

static void reserve_uniform_registers(Placer *placer) {
    const Program *program = placer->plan->graph->program;
    Placement *placement = placer->placement;
    if (program->runs_foreign_code || !program->arch->has_elect)
        return;
    for (uint32_t i = 0; i < program->site_count; i++) {
        const Instruction *instruction = &program->sites[i].instruction;
        registers_add_all(&placer->named, &instruction->reads);
        registers_add_all(&placer->named, &instruction->writes);
        registers_add(&placer->named, instruction_guard_register(instruction));
    }
    placement->row = take_uniform(placer, 2);
    placement->temporary = take_uniform(placer, 1);
    placement->one = take_uniform(placer, 1);
    placement->uniform = placement->row && placement->temporary && placement->one;
    if (placement->uniform && placer->plan->model_sites.size)
        placement->threshold = take_uniform(placer, 1);
    for (unsigned predicate = 0; predicate < PT; predicate++)
        if (!registers_has(&placer->named, FILE_UP + predicate))
            placement->uniform_predicate = (uint8_t)predicate;
}

/* How much it is worth to keep this counter in a register; 0 if nothing, or if it cannot be. */
static unsigned residence_value(const Placer *placer, const Counter *counter) {
    const Graph *graph = placer->plan->graph;
    unsigned depth = graph->segments[graph->segment_of[counter->first]].loop_depth;
    bool on_vote = counter->kind > COUNT_FAILED;
    if (!depth || counter->kind == COUNT_ESCAPES ||
        (on_vote && placer->placement->uniform_predicate == PT))
        return 0;
    /* In memory, a count of warps takes an atomic every time, and the others mostly take none. */
    return 2 * depth + (counter->kind == COUNT_WARPS ? 2 : !on_vote);
}

static void choose_residents(Placer *placer) {
    Placement *placement = placer->placement;
    Probe *probes = BUFFER_ITEMS(&placement->probes, Probe);
    while (placement->resident_count < MAX_RESIDENTS) {
        Probe *best = NULL;
        unsigned best_value = 0;
        for (size_t i = 0; i < BUFFER_COUNT(&placement->probes, Probe); i++) {
            unsigned value = residence_value(placer, counter_of(placer->plan, &probes[i]));
            if (!probes[i].resident && value > best_value) {
                best = &probes[i];
                best_value = value;
            }
        }
        if (!best)
            return;
        best->resident = take_uniform(placer, 2);
        if (!best->resident)
            return;
        placement->residents[placement->resident_count++] = *best;
    }
}

static void use_pair(Placer *placer, unsigned pair) {
    if (pair != RZ && !placer->workspace.changes_limit &&
        scratch_registers_needed(pair) > placer->placement->registers)
        placer->placement->registers = scratch_registers_needed(pair);
}

/* Lanes that add to a resident go on to an exit that flushes it: their own, unless they leave
 * others behind there, and then those others'. So an exit flushes the residents that lead to it. */
static bool place_flushes(Placer *placer) {
    const Graph *graph = placer->plan->graph;
    Placement *placement = placer->placement;
    uint32_t *residents = calloc(graph->segment_count + 1, sizeof *residents);
    bool *after = calloc(graph->segment_count + 1, sizeof *after);
    bool placed = residents && after;
    for (unsigned i = 0; placed && i < placement->resident_count; i++) {
        memset(after, 0, (graph->segment_count + 1) * sizeof *after);
        after[graph->segment_of[placement->residents[i].site]] = true;
        placed = graph_spread(graph, after, false, ~0U);
        for (uint32_t segment = 0; segment < graph->segment_count; segment++)
            residents[segment] |= (uint32_t)after[segment] << i;
    }
    for (uint32_t i = 0; placed && i < graph->segment_count; i++) {
        const Segment *segment = &graph->segments[i];
        if (!residents[i] || segment_last(graph, segment)->opcode->flow != FLOW_EXIT)
            continue;
        Flush flush = {.site = segment->end - 1, .residents = residents[i]};
        placed = scratch_find_for_flush(&placer->workspace, &flush);
        use_pair(placer, flush.pair);
        buffer_append(&placement->flushes, &flush, sizeof flush);
    }
    free(residents);
    free(after);
    return placed && !placement->flushes.failed;
}

static void evict_residents(Placement *placement) {
    for (size_t i = 0; i < BUFFER_COUNT(&placement->probes, Probe); i++)
        BUFFER_ITEMS(&placement->probes, Probe)[i].resident = 0;
    placement->resident_count = 0;
    buffer_clear(&placement->flushes);
}

static bool place_probe(Placer *placer, Probe *probe) {
    const Counter *counter = counter_of(placer->plan, probe);
    const Site *sites = placer->plan->graph->program->sites;
    bool compound = condition_is_compound(counter->condition), in_memory = !probe->resident;
    Needs needs = {.value = in_memory || counter->condition.test >= TEST_FIRST_WITH_TARGET,
                   .address = in_memory && !placer->placement->uniform,
                   .predicate = in_memory || compound,
                   .own_predicate = counter->kind == COUNT_ESCAPES,
                   .reads_operands = compound || counter->kind == COUNT_ESCAPES};
    unsigned guard = instruction_guard_register(&sites[counter->first].instruction);
    uint32_t least = NO_FIT;
    for (uint32_t site = counter->first; site <= counter->last && least; site++) {
        /* Only where the program reads a predicate is it known to be ready. */
        if (counter->condition.guard != PT &&
            instruction_guard_register(&sites[site].instruction) != guard)
            continue;
        Scratch scratch;
        uint32_t cost = scratch_find(&placer->workspace, site, needs, &scratch);
        if (cost < least) {
            least = cost;
            probe->site = site;
            probe->scratch = scratch;
        }
    }
    for (int i = 0; least != NO_FIT && i < PAIR_KINDS; i++)
        use_pair(placer, probe->scratch.pairs[i]);
    if (probe->scratch.spilled)
        placer->placement->spill_bytes = SPILL_BYTES;
    /* A collective region must hold no branch, which these kinds need. */
    return least != NO_FIT &&
           !(counter->kind > COUNT_FAILED && sites[probe->site].marks & SITE_IN_COLLECTIVE);
}

static void use_loan(Placer *placer, const Loan *loan) {
    for (unsigned i = 0; i < loan->pair_count; i++)
        use_pair(placer, loan->pairs[i]);
    if (loan->spilled)
        placer->placement->spill_bytes = LOAN_SPILL_BYTES;
}

static bool place_accesses(Placer *placer, Status *status) {
    const Plan *plan = placer->plan;
    const AccessProbe *accesses = BUFFER_ITEMS(&plan->accesses, AccessProbe);
    for (size_t i = 0; i < BUFFER_COUNT(&plan->accesses, AccessProbe); i++) {
        Loans loans;
        if (!loans_find(&placer->workspace, &accesses[i], &loans))
            return status_fail(status,
                               "no register can be spared to read the addresses at offset 0x%x",
                               program_offset_of(plan->graph->program, accesses[i].site));
        use_loan(placer, &loans.test);
        use_loan(placer, &loans.detour);
        buffer_append(&placer->placement->loans, &loans, sizeof loans);
    }
    return !placer->placement->loans.failed || status_no_memory(status);
}

/* In one place, the order of planning is kept: a count of escapes comes last. */
static int compare_probes(const void *left, const void *right) {
    const Probe *a = left, *b = right;
    if (a->site != b->site)
        return a->site < b->site ? -1 : 1;
    return a->counter < b->counter ? -1 : 1;
}

static bool place(Placer *placer, PlacementStyle style, Status *status) {
    const Plan *plan = placer->plan;
    Placement *placement = placer->placement;
    size_t count = BUFFER_COUNT(&plan->counters, Counter);
    for (uint32_t i = 0; i < count; i++)
        BUFFER_PUSH(&placement->probes, Probe, .counter = i,
                    .site = BUFFER_ITEMS(&plan->counters, Counter)[i].first);
    if (!workspace_init(&placer->workspace, plan->graph) || placement->probes.failed)
        return status_no_memory(status);
    placer->workspace.always_spill = style == PLACE_SPILLING;
    if (style == PLACE_BEST)
        reserve_uniform_registers(placer);
    if (placement->uniform)
        choose_residents(placer);
    if (!place_flushes(placer))
        evict_residents(placement);
    Probe *probes = BUFFER_ITEMS(&placement->probes, Probe);
    for (size_t i = 0; i < count; i++)
        if (!place_probe(placer, &probes[i]))
            return status_fail(status, "no register can be spared for a probe at offset 0x%x",
                               program_offset_of(plan->graph->program, probes[i].site));
    qsort(probes, count, sizeof *probes, compare_probes);
    return place_accesses(placer, status);
}

bool placement_build(const Plan *plan, PlacementStyle style, Placement *placement, Status *status) {
    *placement = (Placement){.uniform_predicate = PT, .registers = plan->graph->program->registers};
    Placer placer = {.plan = plan, .placement = placement};
    bool placed = place(&placer, style, status);
    workspace_clear(&placer.workspace);
    return placed;
}

static bool place_stamps(Placer *placer, PlacementStyle style, bool residence, Status *status) {
    const Graph *graph = placer->plan->graph;
    Placement *placement = placer->placement;
    if (!workspace_init(&placer->workspace, graph))
        return status_no_memory(status);
    if (style == PLACE_BEST)
        reserve_uniform_registers(placer);
    use_pair(placer, START_STAMP_LAST_PAIR + 2 * residence);
    for (uint32_t i = 0; i < graph->segment_count; i++) {
        const Segment *segment = &graph->segments[i];
        if (!segment->reachable || segment_last(graph, segment)->opcode->flow != FLOW_EXIT)
            continue;
        EndStamp stamp = {.site = segment->end - 1};
        if (!scratch_find_for_stamp(&placer->workspace, residence || !placement->uniform, &stamp))
            return status_fail(status, "no register can be spared for a stamp at offset 0x%x",
                               program_offset_of(graph->program, stamp.site));
        use_pair(placer, stamp.scratch.pairs[PAIR_VALUE]);
        use_pair(placer, stamp.scratch.pairs[PAIR_ADDRESS]);
        buffer_append(&placement->end_stamps, &stamp, sizeof stamp);
    }
    return !placement->end_stamps.failed || status_no_memory(status);
}

bool placement_build_stamps(const Plan *plan, PlacementStyle style, bool residence,
                            Placement *placement, Status *status) {
    *placement = (Placement){.stamps = true, .registers = plan->graph->program->registers};
    Placer placer = {.plan = plan, .placement = placement};
    bool placed = place_stamps(&placer, style, residence, status);
    workspace_clear(&placer.workspace);
    return placed;
}

void placement_clear(Placement *placement) {
    buffer_clear(&placement->end_stamps);
    buffer_clear(&placement->loans);
    buffer_clear(&placement->probes);
    buffer_clear(&placement->flushes);
}

PlacementStyle placement_style_from_environment(void) {
    const char *style = getenv("WARPMETER_PROBES");
    if (style && !strcmp(style, "none"))
        return PLACE_NOTHING;
    if (style && !strcmp(style, "plain"))
        return PLACE_PLAINLY;
    return style && !strcmp(style, "spilling") ? PLACE_SPILLING : PLACE_BEST;
}
