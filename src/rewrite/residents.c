/* Which counters become residents, how wide they are, and where they are flushed. Narrow counters
 * let more of them in, but in loops they need fuel. Each width is tried, and the best is kept. */
#include "rewrite/placer.h"

#include <stdlib.h>

enum {
    PAIR_BITS = 64,
    ONCE_BITS = 8,
    IN_MEMORY = TIERS
};

/* Rough costs, in instructions issued. */
static const float pair_cost = 4, flush_cost = 28, fuel_cost = 4, vote_cost = 3;

typedef struct {
    uint32_t counter, site, segment;
    float gain;   /* for each warp, from being a resident */
    bool fuelled; /* every loop around it has room for a flush */
} Candidate;

typedef struct {
    Placer *placer;
    const Graph *graph;
    Candidate *by_site, *by_gain; /* of every counter */
    uint32_t counter_count;
    uint8_t free_pairs[MAX_RESIDENT_PAIRS];
    unsigned free_pair_count;
    Flush *refuels;    /* by a loop's header; the site is NO_SITE if there is no room */
    bool *burns;       /* likewise: whether it holds a counter of the looped tier */
    uint8_t *tiers;    /* by counter */
    uint64_t *written; /* by segment */
} Chooser;

static float gain_of(const Placement *placement, const Counter *counter) {
    if (counter->kind == COUNT_ESCAPES ||
        (counter->kind > COUNT_FAILED && placement->uniform_predicate == PT))
        return 0;
    bool votes = counter->kind != COUNT_WARPS && !counter_can_detour(counter);
    float gain = cost_in_memory(counter->odds) + (votes ? vote_cost : 0) - COST_IN_REGISTER;
    return gain > 0 ? gain : 0;
}

static void find_refuels(Chooser *chooser) {
    const Graph *graph = chooser->graph;
    for (uint32_t i = 0; i < graph->segment_count; i++) {
        const Segment *segment = &graph->segments[i];
        chooser->refuels[i].site = NO_SITE;
        if (segment->loop != i || chooser->placer->placement->no_fuel == PT)
            continue;
        for (uint32_t site = segment->first; site < segment->end; site++) {
            Flush flush = {site, FLUSH_NO_FUEL, .reached = EVERY_PAIR};
            if (scratch_find_for_flush(&chooser->placer->workspace, &flush)) {
                chooser->refuels[i] = flush;
                break;
            }
        }
    }
}

static int compare_sites(const void *left, const void *right) {
    const Candidate *a = left, *b = right;
    if (a->site != b->site)
        return a->site < b->site ? -1 : 1;
    return a->counter < b->counter ? -1 : 1;
}

static int compare_gains(const void *left, const void *right) {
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
        float gain = placer_is_tail(chooser->placer, index)
                         ? 0
                         : segment->heat * gain_of(chooser->placer->placement, &counters[i]);
        bool fuelled = !segment->in_callee;
        for (uint32_t loop = segment->loop; loop != NO_LOOP;
             loop = graph->segments[loop].outer_loop)
            fuelled &= chooser->refuels[loop].site != NO_SITE;
        chooser->by_site[i] = chooser->by_gain[i] =
            (Candidate){i, counters[i].first, index, gain, fuelled};
    }
    qsort(chooser->by_site, chooser->counter_count, sizeof(Candidate), compare_sites);
    qsort(chooser->by_gain, chooser->counter_count, sizeof(Candidate), compare_gains);
}

static TierKind tier_of(const Chooser *chooser, const Candidate *candidate, unsigned looped_bits) {
    const Segment *segment = &chooser->graph->segments[candidate->segment];
    if (segment->collective) /* it also counts lanes that wait in other regions */
        return TIER_WIDE;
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
    for (uint32_t i = 0; i < chooser->counter_count && chooser->by_gain[i].gain > 0; i++) {
        const Candidate *candidate = &chooser->by_gain[i];
        TierKind kind = tier_of(chooser, candidate, looped_bits);
        Tier *tier = &tiers[kind];
        if (candidate->gain <= pair_cost * (float)tier->bits / PAIR_BITS)
            continue;
        if (tier->count * tier->bits % PAIR_BITS == 0) {
            if (pairs == chooser->free_pair_count)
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

/* False if no width is worth its flushes. */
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

/* Numbers each tier's counters consecutively, so that a lane's number can pick one, and in address
 * order, so that those of one path lie together. The first counter stays where it is: if it is a
 * resident, it is of the first tier. */
static void assign_registers(Chooser *chooser, Probe *probes) {
    Placement *placement = chooser->placer->placement;
    uint32_t next[TIERS + 1] = {chooser->tiers[0] == IN_MEMORY};
    for (int i = 0; i < TIERS; i++) {
        placement->tiers[i].first = next[i];
        next[i + 1] = next[i] + placement->tiers[i].count;
    }
    for (uint32_t i = next[0]; i < chooser->counter_count; i++) {
        const Candidate *candidate = &chooser->by_site[i];
        unsigned kind = chooser->tiers[candidate->counter];
        Probe *probe = &probes[candidate->counter];
        probe->counter = next[kind]++;
        if (kind == IN_MEMORY)
            continue;
        const Tier *tier = &placement->tiers[kind];
        uint32_t bit = (probe->counter - tier->first) * tier->bits;
        probe->resident = (uint8_t)(tier->pairs[bit / PAIR_BITS] + bit / 32 % 2);
        probe->shift = bit % 32;
        probe->bits = (uint8_t)tier->bits;
        chooser->written[candidate->segment] |= (uint64_t)1 << probe->resident / 2;
    }
}

/* The tiers rely on each lane adding at most 1. Lanes that pass one by one are each absent 31
 * times, so a resident counts those that are there. */
static void count_present_lanes(Plan *plan, const Probe *probes) {
    Counter *counters = BUFFER_ITEMS(&plan->counters, Counter);
    for (size_t i = 0; i < BUFFER_COUNT(&plan->counters, Counter); i++) {
        if (probes[i].resident && counters[i].kind == COUNT_ABSENT) {
            counters[i].kind = COUNT_LANES;
            counters[i].slot = formula_undo_rest(&plan->formula, counters[i].slot);
        }
    }
}

static bool renumber(Plan *plan, const Probe *probes) {
    Buffer old = {0};
    buffer_append(&old, plan->counters.data, plan->counters.size);
    for (size_t i = 0; !old.failed && i < BUFFER_COUNT(&old, Counter); i++) {
        const Counter *counter = &BUFFER_ITEMS(&old, Counter)[i];
        BUFFER_ITEMS(&plan->counters, Counter)[probes[i].counter] = *counter;
        BUFFER_ITEMS(&plan->formula.counter_slots, uint32_t)[probes[i].counter] = counter->slot;
    }
    bool done = !old.failed;
    buffer_clear(&old);
    return done;
}

static bool choose(Chooser *chooser, Plan *plan) {
    Placer *placer = chooser->placer;
    Placement *placement = placer->placement;
    Probe *probes = BUFFER_ITEMS(&placement->probes, Probe);
    placement->fuel = placer_take_uniform(placer, 1);
    placement->no_fuel = placement->fuel ? placer_take_uniform_predicate(placer) : PT;
    placement->uniform_predicate = placer_take_uniform_predicate(placer);
    for (uint8_t pair;
         chooser->free_pair_count < MAX_RESIDENT_PAIRS && (pair = placer_take_uniform(placer, 2));)
        chooser->free_pairs[chooser->free_pair_count++] = pair;
    find_refuels(chooser);
    find_candidates(chooser);
    if (fill_tiers_best(chooser)) {
        assign_registers(chooser, probes);
        for (uint32_t i = 0; i < chooser->graph->segment_count; i++)
            if (chooser->burns[i])
                buffer_append(&placement->flushes, &chooser->refuels[i], sizeof(Flush));
        if (placer_add_exit_flushes(placer, chooser->written)) {
            count_present_lanes(plan, probes);
            return !placement->flushes.failed && renumber(plan, probes);
        }
    }
    for (uint32_t i = 0; i < chooser->counter_count; i++)
        probes[i] = (Probe){.counter = i};
    memset(placement->tiers, 0, sizeof placement->tiers);
    buffer_clear(&placement->flushes);
    return true;
}

bool placer_choose_residents(Placer *placer, Plan *plan) {
    uint32_t counters = (uint32_t)BUFFER_COUNT(&plan->counters, Counter);
    Chooser chooser = {.placer = placer,
                       .graph = plan->graph,
                       .counter_count = counters,
                       .by_site = malloc(counters * sizeof(Candidate)),
                       .by_gain = malloc(counters * sizeof(Candidate)),
                       .written = calloc(plan->graph->segment_count + 1, sizeof(uint64_t)),
                       .refuels = calloc(plan->graph->segment_count, sizeof(Flush)),
                       .burns = malloc(plan->graph->segment_count * sizeof(bool)),
                       .tiers = malloc(counters)};
    bool chosen = chooser.by_site && chooser.by_gain && chooser.written && chooser.refuels &&
                  chooser.burns && chooser.tiers && choose(&chooser, plan);
    free(chooser.by_site);
    free(chooser.by_gain);
    free(chooser.written);
    free(chooser.refuels);
    free(chooser.burns);
    free(chooser.tiers);
    return chosen;
}
