#include "rewrite/placement.h"

#include "rewrite/loans.h"
#include "rewrite/placer.h"

#include <stdlib.h>

void placer_use_pair(Placer *placer, unsigned pair) {
    if (pair != RZ && !placer->workspace.changes_limit &&
        scratch_registers_needed(pair) > placer->placement->registers)
        placer->placement->registers = scratch_registers_needed(pair);
}

static bool place_probe(Placer *placer, Probe *probe) {
    const Counter *counter = &BUFFER_ITEMS(&placer->plan->counters, Counter)[probe->counter];
    const Site *sites = placer->plan->graph->program->sites;
    const Graph *graph = placer->plan->graph;
    probe->detours = !probe->resident && placer->placement->quick && counter_can_detour(counter) &&
                     !graph->segments[graph->segment_of[counter->first]].collective &&
                     !(sites[counter->last].marks & SITE_IN_COLLECTIVE);
    bool in_memory = !probe->resident, compound = probe_needs_predicate(probe, counter);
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
        placer_use_pair(placer, probe->scratch.pairs[i]);
    if (probe->scratch.spilled)
        placer->placement->spill_bytes = SPILL_BYTES;
    /* A collective region must hold no branch, which these kinds need. */
    return least != NO_FIT &&
           !(counter->kind > COUNT_FAILED && sites[probe->site].marks & SITE_IN_COLLECTIVE);
}

static void use_loan(Placer *placer, const Loan *loan) {
    for (unsigned i = 0; i < loan->pair_count; i++)
        placer_use_pair(placer, loan->pairs[i]);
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

/* In one place, a count of escapes comes last: it is planned last, and is never a resident. */
static int compare_probes(const void *left, const void *right) {
    const Probe *a = left, *b = right;
    if (a->site != b->site)
        return a->site < b->site ? -1 : 1;
    return a->counter < b->counter ? -1 : 1;
}

static bool is_inline_and_plain(const Plan *plan, const Probe *probe) {
    const Counter *counter = &BUFFER_ITEMS(&plan->counters, Counter)[probe->counter];
    return !probe->resident && !probe->detours && counter->kind != COUNT_ESCAPES &&
           !condition_is_compound(counter->condition);
}

static void share_saving(const Plan *plan, Probe *probes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Probe *probe = &probes[i], *before = &probes[i - (i > 0)];
        bool shares = i > 0 && before->site == probe->site && is_inline_and_plain(plan, before) &&
                      is_inline_and_plain(plan, probe) &&
                      !memcmp(&before->scratch, &probe->scratch, sizeof probe->scratch);
        probe->saves = before->restores = !shares;
        probe->restores = true;
    }
}

static bool place(Placer *placer, Plan *plan, PlacementStyle style, Status *status) {
    Placement *placement = placer->placement;
    size_t count = BUFFER_COUNT(&plan->counters, Counter);
    for (uint32_t i = 0; i < count; i++)
        BUFFER_PUSH(&placement->probes, Probe, .counter = i);
    if (!workspace_init(&placer->workspace, plan->graph) || placement->probes.failed)
        return status_no_memory(status);
    placer->workspace.always_spill = style == PLACE_SPILLING;
    if (style == PLACE_BEST)
        placer_reserve_uniform_registers(placer);
    if (placement->uniform && !placer_choose_residents(placer, plan))
        return status_no_memory(status);
    Probe *probes = BUFFER_ITEMS(&placement->probes, Probe);
    for (size_t i = 0; i < count; i++)
        if (!place_probe(placer, &probes[i]))
            return status_fail(
                status, "no register can be spared for a probe at offset 0x%x",
                program_offset_of(plan->graph->program,
                                  BUFFER_ITEMS(&plan->counters, Counter)[probes[i].counter].first));
    qsort(probes, count, sizeof *probes, compare_probes);
    share_saving(plan, probes, count);
    return place_accesses(placer, status);
}

bool placement_build(Plan *plan, PlacementStyle style, Placement *placement, Status *status) {
    *placement = (Placement){
        .uniform_predicate = PT, .no_fuel = PT, .registers = plan->graph->program->registers};
    Placer placer = {.plan = plan, .placement = placement};
    bool placed = place(&placer, plan, style, status);
    workspace_clear(&placer.workspace);
    return placed;
}

static bool place_stamps(Placer *placer, PlacementStyle style, bool residence, Status *status) {
    const Graph *graph = placer->plan->graph;
    Placement *placement = placer->placement;
    if (!workspace_init(&placer->workspace, graph))
        return status_no_memory(status);
    if (style == PLACE_BEST)
        placer_reserve_uniform_registers(placer);
    placer_use_pair(placer, START_STAMP_LAST_PAIR + 2 * residence);
    for (uint32_t i = 0; i < graph->segment_count; i++) {
        const Segment *segment = &graph->segments[i];
        if (!segment->reachable || segment_last(graph, segment)->opcode->flow != FLOW_EXIT)
            continue;
        EndStamp stamp = {.site = segment->end - 1};
        if (!scratch_find_for_stamp(&placer->workspace, residence || !placement->uniform, &stamp))
            return status_fail(status, "no register can be spared for a stamp at offset 0x%x",
                               program_offset_of(graph->program, stamp.site));
        placer_use_pair(placer, stamp.scratch.pairs[PAIR_VALUE]);
        placer_use_pair(placer, stamp.scratch.pairs[PAIR_ADDRESS]);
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
