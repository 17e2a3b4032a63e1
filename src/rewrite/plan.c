/* Which tallies each instruction adds to, by the rules of Nsight Compute's `sass` metrics, and
 * which counters that takes. The rules were measured on an H200; docs/counting.md lists them. */
#include "rewrite/planner.h"

#include "sass/mma.h"
#include "wire/ring.h"

#include <stdio.h>
#include <stdlib.h>

static const Tally class_tallies[] = {
    [CLASS_FP8] = TALLY_CLASS_FP8,         [CLASS_FP16] = TALLY_CLASS_FP16,
    [CLASS_FP32] = TALLY_CLASS_FP32,       [CLASS_FP64] = TALLY_CLASS_FP64,
    [CLASS_INTEGER] = TALLY_CLASS_INTEGER, [CLASS_CONVERSION] = TALLY_CLASS_CONVERSION,
    [CLASS_CONTROL] = TALLY_CLASS_CONTROL, [CLASS_MEMORY] = TALLY_CLASS_MEMORY,
    [CLASS_MISC] = TALLY_CLASS_MISC,       [CLASS_INTER_THREAD] = TALLY_CLASS_INTER_THREAD,
    [CLASS_BIT] = TALLY_CLASS_BIT,         [CLASS_UNIFORM] = TALLY_CLASS_UNIFORM,
};

/* Add, multiply and fused multiply-add. */
static const Tally arithmetic_tallies[][3] = {
    [CLASS_FP16] = {TALLY_HADD, TALLY_HMUL, TALLY_HFMA},
    [CLASS_FP32] = {TALLY_FADD, TALLY_FMUL, TALLY_FFMA},
    [CLASS_FP64] = {TALLY_DADD, TALLY_DMUL, TALLY_DFMA},
};

static const Tally tensor_tallies[] = {
    [MMA_FP8] = TALLY_TENSOR_FP8,   [MMA_FP16] = TALLY_TENSOR_FP16, [MMA_BF16] = TALLY_TENSOR_BF16,
    [MMA_TF32] = TALLY_TENSOR_TF32, [MMA_FP64] = TALLY_TENSOR_FP64, [MMA_INT8] = TALLY_TENSOR_INT8,
    [MMA_INT1] = TALLY_TENSOR_INT1, [MMA_NARROW] = NO_TALLY,
};

/* Load, store, atomic and reduction. */
static const Tally surface_tallies[] = {TALLY_SURFACE_LOADS, TALLY_SURFACE_STORES,
                                        TALLY_SURFACE_ATOMICS, TALLY_SURFACE_REDUCTIONS};

static void add_counter(Plan *plan, Counter counter) {
    buffer_append(&plan->counters, &counter, sizeof counter);
    BUFFER_PUSH(&plan->formula.counter_slots, uint32_t, counter.slot);
}

uint32_t plan_count(Plan *plan, CountKind kind, Condition condition, uint32_t first,
                    uint32_t last) {
    uint32_t slot = formula_new_slot(&plan->formula);
    static const float odds[] = {
        [COUNT_WARPS] = 1,  [COUNT_ABSENT] = 0.2F, [COUNT_LANES] = 0.4F, [COUNT_FAILED] = 0.3F,
        [COUNT_ANY] = 0.8F, [COUNT_NONE] = 0.2F,   [COUNT_SPLIT] = 0.15F};
    add_counter(plan, (Counter){kind, condition, first, last, slot, odds[kind]});
    return slot;
}

void plan_set_odds(Plan *plan, float odds) {
    if (!plan->counters.failed)
        BUFFER_ITEMS(&plan->counters, Counter)
    [BUFFER_COUNT(&plan->counters, Counter) - 1].odds = odds;
}

uint32_t plan_warps(Plan *plan, uint32_t segment) {
    segment = plan->segments[segment].leader;
    const Segment *where = &plan->graph->segments[segment];
    if (plan->segments[segment].warps == WIRE_NONE)
        plan->segments[segment].warps =
            plan_count(plan, COUNT_WARPS, CONDITION_ALWAYS, where->first, where->end - 1);
    return plan->segments[segment].warps;
}

void planner_add_term(Planner *planner, Tally tally, uint32_t slot, uint32_t weight) {
    uint32_t instruction = (uint32_t)BUFFER_COUNT(&planner->plan->instructions, WireInstruction);
    if (slot != SLOT_ZERO)
        BUFFER_PUSH(&planner->plan->terms, WireTerm, instruction, tally, slot, weight);
}

static uint32_t count_here(Planner *planner, CountKind kind, Condition condition) {
    return plan_count(planner->plan, kind, condition, planner->site, planner->site);
}

static GuardGroup *guard_group(Planner *planner) {
    const Graph *graph = planner->plan->graph;
    unsigned predicate = instruction_guard_register(planner->instruction);
    GuardGroup *group = &planner->groups[predicate - FILE_P];
    if (group->last != NO_SITE && group->last >= planner->site)
        return group;
    *group =
        (GuardGroup){planner->site, planner->site, {WIRE_NONE, WIRE_NONE}, {WIRE_NONE, WIRE_NONE}};
    uint32_t end = graph->segments[planner->segment].end;
    for (uint32_t site = planner->site; site < end; site++) {
        const Instruction *instruction = &graph->program->sites[site].instruction;
        if (instruction_guard_register(instruction) == predicate)
            group->last = site;
        if (registers_has(&instruction->writes, predicate))
            break;
    }
    /* The threads that the segment's branch takes are known already. */
    const Instruction *last = &graph->program->sites[group->last].instruction;
    if (group->last == end - 1 && instruction_condition(last) == PT)
        group->lanes[instruction_guard(last) / PREDICATE_NOT] =
            planner->plan->segments[planner->segment].taken;
    return group;
}

static Condition guard_condition(const Planner *planner) {
    Condition condition = condition_of(planner->instruction);
    condition.second = PT;
    return condition;
}

/* Active lanes whose guard is true. */
static uint32_t lanes_on(Planner *planner) {
    Plan *plan = planner->plan;
    uint32_t threads = plan->segments[planner->segment].threads;
    unsigned guard = instruction_guard(planner->instruction), negated = guard / PREDICATE_NOT;
    if (guard % PREDICATE_NOT == PT)
        return negated ? SLOT_ZERO : threads;
    GuardGroup *group = guard_group(planner);
    if (group->lanes[0] == WIRE_NONE && group->lanes[1] == WIRE_NONE) {
        /* Adding 0 costs least. The guard of an access or of a loop's branch is mostly true, and
         * any other mostly false. */
        const Opcode *opcode = planner->instruction->opcode;
        float taken = opcode->flow == FLOW_BRANCH
                          ? graph_taken_share(plan->graph, &plan->graph->segments[planner->segment])
                          : 0;
        bool loops = taken > 0.75F, count_failed = loops || opcode->thread_class == CLASS_MEMORY;
        group->lanes[negated ^ count_failed] =
            plan_count(plan, count_failed ? COUNT_FAILED : COUNT_LANES, guard_condition(planner),
                       group->first, group->last);
        if (loops)
            plan_set_odds(plan, (1 - taken) / 4);
    }
    if (group->lanes[negated] == WIRE_NONE)
        group->lanes[negated] = formula_rest(&plan->formula, 1, threads, group->lanes[!negated]);
    return group->lanes[negated];
}

uint32_t planner_lanes(Planner *planner, Condition condition) {
    return condition.test || condition.second != PT ? count_here(planner, COUNT_LANES, condition)
                                                    : lanes_on(planner);
}

/* Under a plain guard, the executions with no lane on are counted, being fewer. */
uint32_t planner_requests(Planner *planner, Condition condition) {
    Plan *plan = planner->plan;
    if (condition.test || condition.second != PT) {
        CompoundRequests *last = &planner->compound;
        if (last->site != planner->site || last->test != condition.test)
            *last = (CompoundRequests){planner->site, condition.test,
                                       count_here(planner, COUNT_ANY, condition)};
        return last->slot;
    }
    uint32_t warps = plan_warps(plan, planner->segment);
    if (condition.guard == PT)
        return warps;
    GuardGroup *group = guard_group(planner);
    uint32_t *any = &group->any[condition.guard / PREDICATE_NOT];
    if (*any == WIRE_NONE)
        *any = formula_rest(&plan->formula, 1, warps,
                            plan_count(plan, COUNT_NONE, condition, group->first, group->last));
    return *any;
}

/* An execution with T targets is one uniform branch if T is 1, and else T - 1 divergent ones. */
static void add_branch(Planner *planner) {
    const Instruction *instruction = planner->instruction;
    Formula *formula = &planner->plan->formula;
    Condition condition = condition_of(instruction);
    uint32_t warps = plan_warps(planner->plan, planner->segment);
    uint32_t branches = warps, divergent = SLOT_ZERO;
    if (instruction_has_lane_targets(instruction)) {
        condition.test = TEST_FIRST_WITH_TARGET;
        uint32_t targets = count_here(planner, COUNT_LANES, condition);
        condition.test = TEST_TARGETS_DIFFER;
        branches = formula_rest(formula, 1, targets, count_here(planner, COUNT_ANY, condition));
        divergent = formula_rest(formula, 1, targets, warps);
    } else if ((condition.guard != PT || condition.second != PT) &&
               !instruction_is_warp_branch(instruction)) {
        divergent = count_here(planner, COUNT_SPLIT, condition);
    }
    planner_add_term(planner, TALLY_BRANCHES, branches, 1);
    planner_add_term(planner, TALLY_DIVERGENT_BRANCHES, divergent, 1);
}

static void add_thread_term(Planner *planner, Tally tally, uint32_t weight) {
    if (planner_wants(planner, tally))
        planner_add_term(planner, tally, lanes_on(planner), weight);
}

static void add_terms(Planner *planner) {
    const Opcode *opcode = planner->instruction->opcode;
    Effect effect = opcode->effect;
    MmaShape shape;
    if (effect >= DOES_ADD && effect <= DOES_FMA) {
        add_thread_term(planner, arithmetic_tallies[opcode->thread_class][effect - DOES_ADD],
                        opcode->flags & OPCODE_TWICE ? 2 : 1);
    } else if (effect == DOES_SPECIAL) {
        add_thread_term(planner, TALLY_FSPECIAL, 1);
    } else if (opcode_is_mma(opcode) && mma_shape(opcode, planner->instruction->word, &shape)) {
        add_thread_term(planner, tensor_tallies[shape.type],
                        2 * shape.m * shape.n * shape.k / shape.threads);
    } else if (effect == DOES_TEXTURE && planner_wants(planner, TALLY_TEXTURE_OPS)) {
        planner_add_term(planner, TALLY_TEXTURE_OPS, plan_warps(planner->plan, planner->segment),
                         1);
    } else if (opcode->space == SPACE_SURFACE && effect >= DOES_LOAD && effect <= DOES_REDUCTION) {
        if (planner_wants(planner, surface_tallies[effect - DOES_LOAD]))
            planner_add_term(planner, surface_tallies[effect - DOES_LOAD],
                             plan_warps(planner->plan, planner->segment), 1);
    } else if (planner_wants(planner, TALLY_BRANCHES) &&
               ((opcode->flow > FLOW_REGROUP && opcode->flow != FLOW_EXIT) ||
                instruction_is_exclusive_sync(planner->instruction))) {
        add_branch(planner);
    }
}

static void plan_site(Planner *planner) {
    Plan *plan = planner->plan;
    const Program *program = plan->graph->program;
    const Site *site = &program->sites[planner->site];
    planner->instruction = &site->instruction;
    Tally thread_class = class_tallies[site->instruction.opcode->thread_class];
    WireInstruction described = {.function = site->function,
                                 .offset = program_offset_of(program, planner->site),
                                 .warps_slot = WIRE_NONE,
                                 .threads_slot = WIRE_NONE,
                                 .threads_on_slot = WIRE_NONE,
                                 .thread_class = WIRE_NONE};
    snprintf(described.opcode, sizeof described.opcode, "%s", site->instruction.opcode->name);
    if (planner_wants(planner, TALLY_WARP_INSTRUCTIONS))
        described.warps_slot = plan_warps(plan, planner->segment);
    if (planner_wants(planner, TALLY_THREAD_INSTRUCTIONS))
        described.threads_slot = plan->segments[planner->segment].threads;
    if (planner_wants(planner, TALLY_THREAD_INSTRUCTIONS_ON) ||
        planner_wants(planner, thread_class)) {
        described.threads_on_slot = lanes_on(planner);
        described.thread_class = thread_class;
    }
    add_terms(planner);
    plan_traffic(planner);
    buffer_append(&plan->instructions, &described, sizeof described);
    if (site->marks & SITE_POINTER_CALL)
        add_counter(plan, (Counter){COUNT_ESCAPES, condition_of(&site->instruction), planner->site,
                                    planner->site, SLOT_ESCAPES, 0});
}

void plan_use_ring(Plan *plan) {
    plan->uses_ring = true;
    plan->ring_counter = (uint32_t)formula_counter_count(&plan->formula);
    for (int i = 0; i < RING_COUNTERS; i++)
        BUFFER_PUSH(&plan->formula.counter_slots, uint32_t, SLOT_NONE);
}

bool plan_build(const Graph *graph, TallySet tallies, Plan *plan, Status *status) {
    *plan = (Plan){.graph = graph,
                   .tallies = tallies,
                   .formula.slot_count = FIXED_SLOTS,
                   .segments = malloc(graph->segment_count * sizeof(SegmentSlots))};
    if (!plan->segments)
        return status_no_memory(status);
    for (uint32_t i = 0; i < graph->segment_count; i++)
        plan->segments[i] = (SegmentSlots){WIRE_NONE, WIRE_NONE, WIRE_NONE, i};
    plan->segments[0].warps = SLOT_STARTED_WARPS;
    add_counter(plan, (Counter){COUNT_WARPS, CONDITION_ALWAYS, 0, graph->segments[0].end - 1,
                                SLOT_STARTED_WARPS, 1});
    plan_find_gaps(plan);
    TallySet thread_tallies =
        (TALLY_BIT(TALLY_GLOBAL_LOADS) - TALLY_BIT(TALLY_THREAD_INSTRUCTIONS)) |
        TALLY_BIT(TALLY_LOCAL_LOAD_BYTES) | TALLY_BIT(TALLY_LOCAL_STORE_BYTES);
    if (!plan_find_leaders(plan) || (tallies & thread_tallies && !plan_threads(plan)))
        return status_no_memory(status);

    Planner planner = {.plan = plan, .wanted = plan->tallies, .compound.site = NO_SITE};
    if (planner_wants(&planner, TALLY_DIVERGENT_BRANCHES))
        planner.wanted |= TALLY_BIT(TALLY_BRANCHES);
    for (size_t i = 0; i < COUNT_OF(planner.groups); i++)
        planner.groups[i].last = NO_SITE;
    for (planner.site = 0; planner.site < graph->program->site_count; planner.site++) {
        planner.segment = graph->segment_of[planner.site];
        if (graph->segments[planner.segment].reachable)
            plan_site(&planner);
    }
    buffer_append(&plan->formula.counter_slots, plan->access_slots.data, plan->access_slots.size);
    if (plan->model_sites.size)
        plan_use_ring(plan);
    buffer_clear(&planner.patterns);
    return !(plan->accesses.failed || plan->access_slots.failed || plan->model_sites.failed ||
             plan->counters.failed || plan->instructions.failed || plan->terms.failed ||
             plan->formula.steps.failed || plan->formula.counter_slots.failed) ||
           status_no_memory(status);
}

void plan_clear(Plan *plan) {
    buffer_clear(&plan->counters);
    buffer_clear(&plan->instructions);
    buffer_clear(&plan->terms);
    buffer_clear(&plan->accesses);
    buffer_clear(&plan->access_slots);
    buffer_clear(&plan->model_sites);
    buffer_clear(&plan->traced);
    formula_clear(&plan->formula);
    free(plan->segments);
    *plan = (Plan){0};
}
