#include "metrics/finding_costs.h"

#define SECTOR_BYTES 32
#define RUN(first, last) (TALLY_BIT(TALLY_##last + 1) - TALLY_BIT(TALLY_##first))

const char *cost_name(Cost cost) {
#define X(id, name, meaning) name,
    return (const char *const[]){COST_TABLE(X)}[cost];
#undef X
}

const char *cost_meaning(Cost cost) {
#define X(id, name, meaning) meaning,
    return (const char *const[]){COST_TABLE(X)}[cost];
#undef X
}

unsigned costs_known(TallySet tallies) {
    const TallySet sectors = RUN(GLOBAL_LOAD_SECTORS, ASYNC_COPY_SECTORS),
                   requests = RUN(GLOBAL_LOADS, GLOBAL_REDUCTIONS) | TALLY_BIT(TALLY_ASYNC_COPIES);
    const TallySet needs[COST_COUNT] = {
        [COST_WARPS] = TALLY_BIT(TALLY_WARP_INSTRUCTIONS),
        [COST_THREADS] = TALLY_BIT(TALLY_THREAD_INSTRUCTIONS),
        [COST_SPLITS] = TALLY_BIT(TALLY_DIVERGENT_BRANCHES),
        [COST_REQUESTS] = requests | sectors, /* without addresses, instructions have no shares */
        [COST_SECTORS] = sectors,
        [COST_EXCESS] = requests | sectors | RUN(GLOBAL_LOAD_BYTES, ASYNC_COPY_BYTES),
        [COST_WAVEFRONTS] = RUN(SHARED_LOAD_WAVEFRONTS, ASYNC_COPY_WAVEFRONTS),
        [COST_CONFLICTS] = RUN(SHARED_LOAD_CONFLICTS, ASYNC_COPY_CONFLICTS),
        [COST_LOCAL] = TALLY_BIT(TALLY_WARP_INSTRUCTIONS),
        [COST_FP64] = TALLY_BIT(TALLY_WARP_INSTRUCTIONS),
        [COST_ATOMICS] = TALLY_BIT(TALLY_THREAD_INSTRUCTIONS_ON),
        [COST_DRAM] = RUN(MODEL_DRAM_READ, MODEL_DRAM_WRITTEN)};
    unsigned known = 0;
    for (int cost = 0; cost < COST_COUNT; cost++)
        known |= (unsigned)!(needs[cost] & ~tallies) << cost;
    return known & ~(1U << COST_ACCESSES);
}

WideCount tally_sum(const Quantities *quantities, Tally first, Tally last) {
    WideCount sum = 0;
    for (Tally tally = first; tally <= last; tally++)
        sum += quantities->values[tally];
    return sum;
}

SectorSum sector_sum(const Quantities *memory, unsigned moves) {
#define FAMILY(move, name, requests)                                                               \
    { MOVES_##move, TALLY_##requests, TALLY_##name##_SECTORS, TALLY_##name##_BYTES }
    static const struct {
        unsigned move;
        Tally requests, sectors, bytes;
    } families[] = {
        FAMILY(LOADS, GLOBAL_LOAD, GLOBAL_LOADS), FAMILY(LOADS, ASYNC_COPY, ASYNC_COPIES),
        FAMILY(STORES, GLOBAL_STORE, GLOBAL_STORES), FAMILY(ATOMICS, GLOBAL_ATOMIC, GLOBAL_ATOMICS),
        FAMILY(ATOMICS, GLOBAL_REDUCTION, GLOBAL_REDUCTIONS)};
#undef FAMILY
    SectorSum sum = {0};
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        if (!(moves & families[i].move))
            continue;
        WideCount requests = memory->values[families[i].requests],
                  sectors = memory->values[families[i].sectors],
                  fewest = (memory->values[families[i].bytes] + SECTOR_BYTES - 1) / SECTOR_BYTES;
        fewest = fewest > requests ? fewest : requests;
        sum.requests += requests;
        sum.sectors += sectors;
        sum.fewest += fewest < sectors ? fewest : sectors;
    }
    return sum;
}

/* For the costs that are told by the opcode alone. */
static Cost cost_of_opcode(const char *opcode) {
    static const struct {
        const char *opcode;
        Cost cost;
    } costs[] = {{"LDL", COST_LOCAL},     {"STL", COST_LOCAL},    {"DADD", COST_FP64},
                 {"DMUL", COST_FP64},     {"DFMA", COST_FP64},    {"DSETP", COST_FP64},
                 {"DMNMX", COST_FP64},    {"ATOM", COST_ATOMICS}, {"ATOMG", COST_ATOMICS},
                 {"ATOMS", COST_ATOMICS}, {"RED", COST_ATOMICS},  {"REDG", COST_ATOMICS}};
    for (size_t i = 0; i < COUNT_OF(costs); i++)
        if (text_equal(opcode, costs[i].opcode))
            return costs[i].cost;
    return COST_COUNT;
}

void costs_of_instruction(const ExecutedInstruction *instruction, Costs *costs) {
    *costs = (Costs){.values = {[COST_WARPS] = instruction->warps,
                                [COST_THREADS] = instruction->threads,
                                [COST_SPLITS] = instruction->splits}};
    WideCount *values = costs->values;
    Cost own = cost_of_opcode(instruction->opcode);
    if (own != COST_COUNT)
        values[own] = own == COST_ATOMICS ? instruction->threads_on : instruction->warps;
    const Quantities *memory = instruction->memory;
    if (!memory)
        return;
    SectorSum sum = sector_sum(memory, MOVES_LOADS | MOVES_STORES | MOVES_ATOMICS);
    values[COST_REQUESTS] = sum.requests;
    values[COST_SECTORS] = sum.sectors;
    values[COST_EXCESS] = sum.sectors - sum.fewest;
    values[COST_WAVEFRONTS] =
        tally_sum(memory, TALLY_SHARED_LOAD_WAVEFRONTS, TALLY_ASYNC_COPY_WAVEFRONTS);
    values[COST_CONFLICTS] =
        tally_sum(memory, TALLY_SHARED_LOAD_CONFLICTS, TALLY_ASYNC_COPY_CONFLICTS);
    values[COST_DRAM] = tally_sum(memory, TALLY_MODEL_DRAM_READ, TALLY_MODEL_DRAM_WRITTEN);
}

void costs_add(Costs *sum, const Costs *more) {
    for (int cost = 0; cost < COST_COUNT; cost++)
        sum->values[cost] += more->values[cost];
}
