/* Planning the tallies of memory. docs/counting.md gives the rules. */
#include "model/caches.h"
#include "rewrite/access_plan.h"
#include "rewrite/planner.h"

typedef struct {
    MoveKind move;
    Space space;
    Effect effect;
    Tally requests, units, bytes, conflicts; /* units are sectors, or wavefronts */
} Family;

/* clang-format off */
#define IN_SECTORS(name) TALLY_##name##_SECTORS, TALLY_##name##_BYTES, NO_TALLY
#define IN_BANKS(name) TALLY_##name##_WAVEFRONTS, TALLY_##name##_BYTES, TALLY_##name##_CONFLICTS
#define IN_BULK(name) TALLY_BULK_##name##S, NO_TALLY, TALLY_BULK_##name##_BYTES, NO_TALLY
static const Family families[] = {
    {MOVE_PLAIN, SPACE_GLOBAL, DOES_LOAD, TALLY_GLOBAL_LOADS, IN_SECTORS(GLOBAL_LOAD)},
    {MOVE_PLAIN, SPACE_GLOBAL, DOES_STORE, TALLY_GLOBAL_STORES, IN_SECTORS(GLOBAL_STORE)},
    {MOVE_PLAIN, SPACE_GLOBAL, DOES_ATOMIC, TALLY_GLOBAL_ATOMICS, IN_SECTORS(GLOBAL_ATOMIC)},
    {MOVE_PLAIN, SPACE_GLOBAL, DOES_REDUCTION, TALLY_GLOBAL_REDUCTIONS, IN_SECTORS(GLOBAL_REDUCTION)},
    {MOVE_PLAIN, SPACE_LOCAL, DOES_LOAD, TALLY_LOCAL_LOADS, IN_SECTORS(LOCAL_LOAD)},
    {MOVE_PLAIN, SPACE_LOCAL, DOES_STORE, TALLY_LOCAL_STORES, IN_SECTORS(LOCAL_STORE)},
    {MOVE_PLAIN, SPACE_SHARED, DOES_LOAD, TALLY_SHARED_LOADS, IN_BANKS(SHARED_LOAD)},
    {MOVE_PLAIN, SPACE_SHARED, DOES_STORE, TALLY_SHARED_STORES, IN_BANKS(SHARED_STORE)},
    {MOVE_PLAIN, SPACE_SHARED, DOES_ATOMIC, TALLY_SHARED_ATOMICS, IN_BANKS(SHARED_ATOMIC)},
    {MOVE_MATRIX, SPACE_SHARED, DOES_LOAD, TALLY_MATRIX_LOADS, IN_BANKS(MATRIX_LOAD)},
    {MOVE_MATRIX, SPACE_SHARED, DOES_STORE, TALLY_MATRIX_STORES, IN_BANKS(MATRIX_STORE)},
    {MOVE_ASYNC_COPY, SPACE_GLOBAL, DOES_LOAD, NO_TALLY, IN_SECTORS(ASYNC_COPY)},
    {MOVE_ASYNC_COPY, SPACE_SHARED, DOES_STORE, TALLY_ASYNC_COPIES, TALLY_ASYNC_COPY_WAVEFRONTS, NO_TALLY, TALLY_ASYNC_COPY_CONFLICTS},
    {MOVE_BULK, SPACE_NONE, DOES_LOAD, IN_BULK(LOAD)},
    {MOVE_BULK, SPACE_NONE, DOES_STORE, IN_BULK(STORE)},
    {MOVE_BULK, SPACE_NONE, DOES_REDUCTION, IN_BULK(STORE)},
    {MOVE_TENSOR, SPACE_NONE, DOES_LOAD, IN_BULK(LOAD)},
    {MOVE_TENSOR, SPACE_NONE, DOES_STORE, IN_BULK(STORE)},
    {MOVE_TENSOR, SPACE_NONE, DOES_REDUCTION, IN_BULK(STORE)},
};
/* clang-format on */

/* A probe's answers also hold for later instructions whose lanes' addresses are the same ones, all
 * moved by a whole number of sectors or words, and for later copies by the same tensor map. */
typedef struct {
    AccessProbe probe;
    unsigned asked; /* a bit for each answer */
    uint32_t slots[ANSWERS];
} Pattern;

static const Family *family_of(const MemoryOperand *operand) {
    for (const Family *family = families; family < families + COUNT_OF(families); family++)
        if (family->move == operand->move && family->space == operand->space &&
            family->effect == operand->effect)
            return family;
    return NULL;
}

static bool shares_pattern(const AccessProbe *first, const AccessProbe *later) {
    const MemoryOperand *a = &first->operand, *b = &later->operand;
    if (a->space == SPACE_NONE)
        return a->move == MOVE_TENSOR && b->move == MOVE_TENSOR &&
               a->address.uniform == b->address.uniform && first->condition.guard == PT &&
               later->condition.guard == PT;
    if (a->space != b->space || a->width != b->width || a->address.base != b->address.base ||
        a->address.scale != b->address.scale ||
        a->address.base_is_pair != b->address.base_is_pair ||
        first->condition.guard != later->condition.guard ||
        first->condition.second != later->condition.second || first->condition.test ||
        later->condition.test)
        return false;
    if (a->space == SPACE_SHARED &&
        (a->move != b->move || a->lanes != b->lanes || a->serial != b->serial ||
         a->compares != b->compares || (a->width > 4 && a->effect != b->effect)))
        return false;
    /* Accesses are aligned, so only those that are narrower than the unit can move within it. */
    uint32_t unit = a->space == SPACE_GLOBAL ? SECTOR_BYTES : 4;
    return a->width >= unit ||
           (a->address.uniform == b->address.uniform &&
            ((uint32_t)a->address.offset - (uint32_t)b->address.offset) % unit == 0);
}

/* Between the loads of one tile's boxes there is only uniform arithmetic. */
static bool may_change_map(const Planner *planner, unsigned map) {
    const Instruction *instruction = planner->instruction;
    MemoryOperand operands[MAX_MEMORY_OPERANDS];
    if (sass_memory_operands(planner->plan->graph->program->arch, instruction, operands))
        return operands->move != MOVE_TENSOR || operands->effect != DOES_LOAD;
    return instruction->opcode->thread_class != CLASS_UNIFORM ||
           registers_has(&instruction->writes, FILE_UR + map) ||
           registers_has(&instruction->writes, FILE_UR + map + 1);
}

static bool spoils(const Planner *planner, const AccessProbe *probe) {
    const Address *address = &probe->operand.address;
    const RegisterSet *written = &planner->instruction->writes;
    if (probe->operand.space == SPACE_NONE)
        return probe->operand.move != MOVE_TENSOR || may_change_map(planner, address->uniform);
    bool far = probe->operand.space == SPACE_GLOBAL;
    bool uniform_matters = address->uniform != NO_UNIFORM && (far || probe->operand.width < 4);
    return (address->base != RZ &&
            (registers_has(written, address->base) ||
             (address->base_is_pair && registers_has(written, address->base + 1U)))) ||
           (uniform_matters && registers_has(written, FILE_UR + address->uniform)) ||
           registers_has(written, FILE_P + probe->condition.guard % PREDICATE_NOT) ||
           registers_has(written, FILE_P + probe->condition.second % PREDICATE_NOT);
}

static void forget_spoilt_patterns(Planner *planner) {
    Pattern *patterns = BUFFER_ITEMS(&planner->patterns, Pattern);
    bool last = planner->site + 1 == planner->plan->graph->segments[planner->segment].end;
    size_t kept = 0;
    for (size_t i = 0; !last && i < BUFFER_COUNT(&planner->patterns, Pattern); i++)
        if (!spoils(planner, &patterns[i].probe))
            patterns[kept++] = patterns[i];
    planner->patterns.size = kept * sizeof *patterns;
}

/* What one of an answer adds to its tally. */
static uint32_t weight_of(const AccessProbe *probe, int answer) {
    const MemoryOperand *operand = &probe->operand;
    if (answer == ANSWER_BYTES)
        return operand->move == MOVE_BULK ? 16 : operand->move == MOVE_TENSOR ? 1 : operand->width;
    if (answer == ANSWER_UNITS && probe->question == ASK_LOCAL_SECTORS)
        return local_words(operand);
    return answer == ANSWER_UNITS && probe->question == ASK_BANKS && operand->compares ? 2 : 1;
}

static Pattern measure(Planner *planner, AccessProbe probe, unsigned asked) {
    Plan *plan = planner->plan;
    const Pattern *patterns = BUFFER_ITEMS(&planner->patterns, Pattern);
    for (size_t i = 0; i < BUFFER_COUNT(&planner->patterns, Pattern); i++)
        if (!(asked & ~patterns[i].asked) && shares_pattern(&patterns[i].probe, &probe))
            return patterns[i];
    Pattern pattern = {.asked = asked};
    int32_t baselines[ANSWERS];
    access_baselines(&probe, baselines);
    for (int i = 0; i < ANSWERS; i++) {
        if (!(asked >> i & 1))
            continue;
        pattern.slots[i] = formula_new_slot(&plan->formula);
        bool is_only_group = i == ANSWER_UNITS && probe.question == ASK_BANKS && baselines[i] == 1;
        if (!is_only_group) {
            probe.counters[i] = (uint32_t)BUFFER_COUNT(&plan->access_slots, uint32_t);
            BUFFER_PUSH(&plan->access_slots, uint32_t, pattern.slots[i]);
        }
        if (baselines[i])
            formula_add(&plan->formula, pattern.slots[i], baselines[i],
                        planner_requests(planner, answers_without_lanes(&probe) ? CONDITION_ALWAYS
                                                                                : probe.condition));
    }
    if (probe.question == ASK_BANKS && asked >> ANSWER_UNITS & 1)
        formula_add(&plan->formula, pattern.slots[ANSWER_UNITS], 1,
                    pattern.slots[ANSWER_CONFLICTS]);
    pattern.probe = probe;
    buffer_append(&plan->accesses, &probe, sizeof probe);
    buffer_append(&planner->patterns, &pattern, sizeof pattern);
    return pattern;
}

static void add_requests(Planner *planner, const AccessProbe *access, const Family *family) {
    const MemoryOperand *operand = &access->operand;
    Tally words = operand->space != SPACE_LOCAL  ? NO_TALLY
                  : operand->effect == DOES_LOAD ? TALLY_LOCAL_LOAD_REQUESTS
                                                 : TALLY_LOCAL_STORE_REQUESTS;
    if (!planner_wants(planner, family->requests) && !planner_wants(planner, words))
        return;
    uint32_t requests = planner_requests(planner, access->condition);
    if (planner_wants(planner, family->requests))
        planner_add_term(planner, family->requests, requests, 1);
    if (planner_wants(planner, words))
        planner_add_term(planner, words, requests, local_words(operand));
}

static void add_measures(Planner *planner, AccessProbe access, const Family *family) {
    static const Question questions[] = {[SPACE_NONE] = ASK_BULK_BYTES,
                                         [SPACE_GLOBAL] = ASK_SECTORS,
                                         [SPACE_LOCAL] = ASK_LOCAL_SECTORS,
                                         [SPACE_SHARED] = ASK_BANKS};
    const MemoryOperand *operand = &access.operand;
    const Tally tallies[ANSWERS] = {family->units, family->bytes, family->conflicts};
    unsigned wanted = 0;
    for (int i = 0; i < ANSWERS; i++)
        wanted |= (unsigned)planner_wants(planner, tallies[i]) << i;
    if (wanted >> ANSWER_BYTES & 1 &&
        (operand->space == SPACE_LOCAL || operand->move == MOVE_MATRIX)) {
        wanted &= ~(1U << ANSWER_BYTES);
        if (operand->space == SPACE_LOCAL)
            planner_add_term(planner, family->bytes, planner_lanes(planner, access.condition),
                             operand->width);
        else
            planner_add_term(planner, family->bytes, planner_requests(planner, access.condition),
                             (uint32_t)operand->lanes * operand->width);
    }
    if (!wanted)
        return;
    access.question = questions[operand->space];
    bool wavefronts = access.question == ASK_BANKS && wanted >> ANSWER_UNITS & 1;
    Pattern pattern = measure(planner, access, wanted | (unsigned)wavefronts << ANSWER_CONFLICTS);
    for (int i = 0; i < ANSWERS; i++)
        if (wanted >> i & 1)
            planner_add_term(planner, tallies[i], pattern.slots[i], weight_of(&access, i));
}

static void add_samples(Planner *planner, AccessProbe access) {
    Plan *plan = planner->plan;
    const MemoryOperand *operand = &access.operand;
    ModelKind kind = operand->effect == DOES_STORE  ? MODEL_STORE
                     : operand->effect != DOES_LOAD ? MODEL_ATOMIC
                     : operand->past_l1             ? MODEL_LOAD_PAST_L1
                                                    : MODEL_LOAD;
    access.question = ASK_SAMPLES;
    access.number = (uint32_t)BUFFER_COUNT(&plan->model_sites, ModelSite);
    buffer_append(&plan->accesses, &access, sizeof access);
    BUFFER_PUSH(&plan->model_sites, ModelSite, (uint8_t)kind, operand->width,
                plan->formula.slot_count);
    for (int result = 0; result < MODEL_RESULTS; result++) {
        uint32_t slot = formula_new_slot(&plan->formula);
        if (planner_wants(planner, (Tally)(TALLY_MODEL_LOADED + result)))
            planner_add_term(planner, (Tally)(TALLY_MODEL_LOADED + result), slot, 1);
    }
}

/* Textures and surfaces are opaque too, but have tallies by their opcodes. */
static void add_if_remote(Planner *planner, const AccessProbe *access) {
    const Opcode *opcode = planner->instruction->opcode;
    if (access->operand.move == MOVE_OPAQUE && opcode->effect != DOES_TEXTURE &&
        opcode->space != SPACE_SURFACE)
        add_requests(planner, access, &(Family){.requests = TALLY_REMOTE_ACCESSES});
}

void plan_traffic(Planner *planner) {
    AccessProbe accesses[MAX_ACCESSES];
    unsigned count = accesses_of(planner->plan->graph->program, planner->site, accesses);
    for (unsigned i = 0; i < count; i++) {
        const Family *family = family_of(&accesses[i].operand);
        add_if_remote(planner, &accesses[i]);
        if (!family)
            continue;
        add_requests(planner, &accesses[i], family);
        add_measures(planner, accesses[i], family);
        if (family->space == SPACE_GLOBAL && planner->wanted & TALLY_MODELLED)
            add_samples(planner, accesses[i]);
    }
    forget_spoilt_patterns(planner);
}

static void leave_out(Plan *plan, TallySet tallies, const char *reason) {
    if (plan->tallies & tallies)
        plan->gap = reason;
    plan->tallies &= ~tallies;
}

/* A model that saw only some of a kernel's traffic would be wrong without a sign of it. */
void plan_find_gaps(Plan *plan) {
    const Graph *graph = plan->graph;
    for (uint32_t site = 0; site < graph->program->site_count; site++)
        if (graph->program->sites[site].instruction.opcode->effect == DOES_UNSIZED_MMA)
            leave_out(plan, TALLY_BIT(TALLY_TENSOR_INT1 + 1) - TALLY_BIT(TALLY_TENSOR_FP8),
                      "it multiplies in tensor memory, in shapes that are not in its code");
    for (uint32_t site = 0; plan->tallies & ~TALLY_DEFAULT && site < graph->program->site_count;
         site++) {
        AccessProbe accesses[MAX_ACCESSES];
        if (!graph->segments[graph->segment_of[site]].reachable ||
            !accesses_of(graph->program, site, accesses))
            continue;
        if (accesses[0].operand.space == SPACE_NONE)
            leave_out(plan, TALLY_MODELLED,
                      "it uses textures, surfaces, bulk copies or remote stores, whose addresses "
                      "the cache model cannot see");
        if (accesses[0].operand.move == MOVE_TENSOR && !graph->program->arch->run_on_hardware)
            leave_out(plan, TALLY_BIT(TALLY_BULK_LOAD_BYTES) | TALLY_BIT(TALLY_BULK_STORE_BYTES),
                      "it uses tensor maps, whose layout on this GPU is not known");
    }
}
