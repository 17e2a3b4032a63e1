/* Which counters become residents, how wide they are, and where they are flushed. Narrow counters
 * let more of them in, but in loops they need fuel. Each width is tried, and the best is kept. */
#include "rewrite/placer.h"

#include <stdlib.h>

enum {
    PAIR_BITS = 64,
    ONCE_BITS = 8,
    PARTING_FLUSHES = 3, /* at the last exits, where one lane commonly stays to write a result */
    IN_MEMORY = TIERS
};

/* Rough costs, in instructions issued. */
static const float pair_cost = 4, flush_cost = 24, fuel_cost = 4;

typedef struct {
    uint32_t counter, segment;
    float gain;   /* for each warp, from being a resident */
    bool fuelled; /* every loop around it has room for a flush */
} Candidate;

typedef struct {
    Placer *placer;
    const Graph *graph;
    Candidate *candidates; /* the best first */
    uint32_t candidate_count, counter_count;
    uint8_t free_pairs[MAX_RESIDENT_PAIRS];
    unsigned free_pair_count;
    Flush *refuels; /* by a loop's header; the site is NO_SITE if there is no room */
    bool *burns;    /* likewise: whether it holds a counter of the looped tier */
    uint8_t *tiers; /* by counter */
} Chooser;

/* In memory, a count of warps takes an atomic every time, and the others mostly take none. */
static float gain_of(const Placement *placement, const Counter *counter) {
    if (counter->kind == COUNT_ESCAPES ||
        (counter->kind > COUNT_FAILED && placement->uniform_predicate == PT))
        return 0;
    return counter->kind == COUNT_WARPS                                     ? 24
           : counter->kind == COUNT_LANES || counter->kind == COUNT_FAILED ? 12
                                                                           : 5;
}

static void find_refuels(Chooser *chooser) {
    const Graph *graph = chooser->graph;
    for (uint32_t i = 0; i < graph->segment_count; i++) {
        const Segment *segment = &graph->segments[i];
        chooser->refuels[i].site = NO_SITE;
        if (segment->loop != i || chooser->placer->placement->no_fuel == PT)
            continue;
        for (uint32_t site = segment->first; site < segment->end; site++) {
            Flush flush = {.site = site, .kind = FLUSH_NO_FUEL};
            if (scratch_find_for_flush(&chooser->placer->workspace, &flush)) {
                chooser->refuels[i] = flush;
                break;
            }
        }
    }
}

static int compare_candidates(const void *left, const void *right) {
    const Candidate *a = left, *b = right;
    if (a->gain != b->gain)
        return a->gain > b->gain ? -1 : 1;
    return a->counter < b->counter ? -1 : 1;
}

static void find_candidates(Chooser *chooser) {
    const Graph *graph = chooser->graph;
    const Counter *counters = BUFFER_ITEMS(&chooser->placer->plan->counters, Counter);
    for (uint32_t i = 0; i < chooser->counter_count; i++) {
        uint32_t index = graph->segment_of[counters[i].first];
        const Segment *segment = &graph->segments[index];
        float gain = segment->heat * gain_of(chooser->placer->placement, &counters[i]);
        bool fuelled = !segment->in_callee;
        for (uint32_t loop = segment->loop; loop != NO_LOOP; loop = graph->segments[loop].outer_loop)
            fuelled &= chooser->refuels[loop].site != NO_SITE;
        if (gain > pair_cost * ONCE_BITS / PAIR_BITS)
            chooser->candidates[chooser->candidate_count++] = (Candidate){i, index, gain, fuelled};
    }
    qsort(chooser->candidates, chooser->candidate_count, sizeof(Candidate), compare_candidates);
}

static TierKind tier_of(const Chooser *chooser, const Candidate *candidate, unsigned looped_bits) {
    const Segment *segment = &chooser->graph->segments[candidate->segment];
    if (!segment->in_callee && segment->loop == NO_LOOP)
        return TIER_ONCE;
    return candidate->fuelled && looped_bits < PAIR_BITS ? TIER_LOOPED : TIER_WIDE;
}

/* Returns the heat of the headers that did not burn fuel yet. */
static float burn_around(Chooser *chooser, uint32_t segment) {
    const Segment *segments = chooser->graph->segments;
    float heat = 0;
    for (uint32_t loop = segments[segment].loop; loop != NO_LOOP && !chooser->burns[loop];
         loop = segments[loop].outer_loop) {
        chooser->burns[loop] = true;
        heat += segments[loop].heat;
    }
    return heat;
}

/* Fills the tiers from the best candidate down. Returns what that gains. */
static float fill_tiers(Chooser *chooser, unsigned looped_bits) {
    Tier *tiers = chooser->placer->placement->tiers;
    tiers[TIER_ONCE] = (Tier){.bits = ONCE_BITS};
    tiers[TIER_LOOPED] = (Tier){.bits = looped_bits};
    tiers[TIER_WIDE] = (Tier){.bits = PAIR_BITS};
    memset(chooser->burns, 0, chooser->graph->segment_count * sizeof *chooser->burns);
    memset(chooser->tiers, IN_MEMORY, chooser->counter_count);
    float gain = -flush_cost, turns = 0;
    unsigned pairs = 0;
    for (uint32_t i = 0; i < chooser->candidate_count; i++) {
        const Candidate *candidate = &chooser->candidates[i];
        TierKind kind = tier_of(chooser, candidate, looped_bits);
        Tier *tier = &tiers[kind];
        if (tier->count * tier->bits % PAIR_BITS == 0) {
            if (pairs == chooser->free_pair_count ||
                candidate->gain <= pair_cost * (float)tier->bits / PAIR_BITS)
                continue;
            tier->pairs[tier->pair_count++] = chooser->free_pairs[pairs++];
            gain -= pair_cost;
        }
        tier->count++;
        chooser->tiers[candidate->counter] = (uint8_t)kind;
        gain += candidate->gain;
        if (kind == TIER_LOOPED)
            turns += burn_around(chooser, candidate->segment);
    }
    if (!tiers[TIER_LOOPED].count)
        return gain;
    float refuelling = 2 * flush_cost + pair_cost * (float)tiers[TIER_LOOPED].pair_count;
    return gain - turns * (fuel_cost + refuelling / (float)fuel_for(looped_bits));
}

/* False if no choice is worth its flushes. */
static bool fill_tiers_best(Chooser *chooser) {
    static const unsigned widths[] = {PAIR_BITS, 16, 8};
    unsigned best = 0;
    float most = 0;
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        float gain = fill_tiers(chooser, widths[i]);
        if (gain > most) {
            most = gain;
            best = widths[i];
        }
    }
    return best && fill_tiers(chooser, best) > 0;
}

static bool is_exit(const Graph *graph, const Segment *segment) {
    return segment->reachable && segment_last(graph, segment)->opcode->flow == FLOW_EXIT;
}

static bool may_part(const Instruction *exit) {
    return instruction_guard(exit) % PREDICATE_NOT != PT && instruction_condition(exit) == PT;
}

/* Lanes that add to a resident go on to an exit that flushes it: their own, unless they leave
 * others behind there, and then those others'. False if an exit has no room. */
static bool place_flushes(Chooser *chooser) {
    const Graph *graph = chooser->graph;
    Buffer *flushes = &chooser->placer->placement->flushes;
    uint32_t partings = 0;
    for (const Segment *segment = graph->segments; segment->first < segment->end; segment++)
        partings += is_exit(graph, segment) && may_part(segment_last(graph, segment));
    for (uint32_t i = 0; i < graph->segment_count; i++) {
        const Segment *segment = &graph->segments[i];
        if (chooser->burns[i])
            buffer_append(flushes, &chooser->refuels[i], sizeof(Flush));
        if (!is_exit(graph, segment))
            continue;
        Flush last = {.site = segment->end - 1, .kind = FLUSH_LAST};
        Flush parting = {.site = last.site, .kind = FLUSH_PARTING};
        if (!scratch_find_for_flush(&chooser->placer->workspace, &last))
            return false;
        buffer_append(flushes, &last, sizeof last);
        if (may_part(segment_last(graph, segment)) && partings-- <= PARTING_FLUSHES &&
            scratch_find_for_flush(&chooser->placer->workspace, &parting))
            buffer_append(flushes, &parting, sizeof parting);
    }
    for (size_t i = 0; i < BUFFER_COUNT(flushes, Flush); i++)
        for (int pair = 0; pair < PAIR_KINDS; pair++)
            placer_use_pair(chooser->placer, BUFFER_ITEMS(flushes, Flush)[i].pairs[pair]);
    return true;
}

/* Makes each tier's counters consecutive, so that a lane's number can pick one. The first counter
 * stays where it is: if it is a resident, it is of the first tier. */
static bool renumber(const Chooser *chooser, Plan *plan) {
    Placement *placement = chooser->placer->placement;
    Buffer old = {0};
    buffer_append(&old, plan->counters.data, plan->counters.size);
    if (old.failed)
        return false;
    uint32_t next[TIERS + 1], kept = chooser->tiers[0] == IN_MEMORY;
    next[0] = kept;
    for (int i = 0; i < TIERS; i++) {
        placement->tiers[i].first = next[i];
        next[i + 1] = next[i] + placement->tiers[i].count;
    }
    for (uint32_t i = kept; i < chooser->counter_count; i++) {
        const Counter *counter = &BUFFER_ITEMS(&old, Counter)[i];
        uint32_t index = next[chooser->tiers[i]]++;
        BUFFER_ITEMS(&plan->counters, Counter)[index] = *counter;
        BUFFER_ITEMS(&plan->formula.counter_slots, uint32_t)[index] = counter->slot;
        if (chooser->tiers[i] == IN_MEMORY)
            continue;
        const Tier *tier = &placement->tiers[chooser->tiers[i]];
        uint32_t bit = (index - tier->first) * tier->bits;
        Probe *probe = &BUFFER_ITEMS(&placement->probes, Probe)[index];
        probe->resident = (uint8_t)(tier->pairs[bit / PAIR_BITS] + bit / 32 % 2);
        probe->shift = bit % 32;
        probe->bits = (uint8_t)tier->bits;
    }
    buffer_clear(&old);
    return true;
}

static bool choose(Chooser *chooser, Plan *plan) {
    Placer *placer = chooser->placer;
    Placement *placement = placer->placement;
    placement->fuel = placer_take_uniform(placer, 1);
    placement->no_fuel = placement->fuel ? placer_take_uniform_predicate(placer) : PT;
    placement->uniform_predicate = placer_take_uniform_predicate(placer);
    for (uint8_t pair;
         chooser->free_pair_count < MAX_RESIDENT_PAIRS && (pair = placer_take_uniform(placer, 2));)
        chooser->free_pairs[chooser->free_pair_count++] = pair;
    find_refuels(chooser);
    find_candidates(chooser);
    if (fill_tiers_best(chooser) && place_flushes(chooser))
        return !placement->flushes.failed && renumber(chooser, plan);
    memset(placement->tiers, 0, sizeof placement->tiers);
    buffer_clear(&placement->flushes);
    return true;
}

bool placer_choose_residents(Placer *placer, Plan *plan) {
    uint32_t counters = (uint32_t)BUFFER_COUNT(&plan->counters, Counter);
    Chooser chooser = {.placer = placer,
                       .graph = plan->graph,
                       .counter_count = counters,
                       .candidates = malloc(counters * sizeof(Candidate)),
                       .refuels = malloc(plan->graph->segment_count * sizeof(Flush)),
                       .burns = malloc(plan->graph->segment_count * sizeof(bool)),
                       .tiers = malloc(counters)};
    bool chosen = chooser.candidates && chooser.refuels && chooser.burns && chooser.tiers &&
                  choose(&chooser, plan);
    free(chooser.candidates);
    free(chooser.refuels);
    free(chooser.burns);
    free(chooser.tiers);
    return chosen;
}
