#include "metrics/finding_kernel.h"

/* The least saving that is worth a finding. Without a time, the model alone must be clearer. */
#define LEAST_SHARE 0.15
#define LEAST_MODELLED_SHARE 0.3

#define WASTEFUL_SECTORS 1.5 /* times the fewest; a misaligned row stays under it */
#define SCATTERED_SECTORS 4  /* from here on, few of them share a cache line */
#define UNSEEN_LINES                                                                               \
    8 /* of atomics that the model missed, unless a warp shows that they collide                   \
       */
#define SCATTERED_L2 1.6 /* times a sector's cost, where each comes in a packet of its own */
#define LOCAL_CYCLES 2.0
#define SPLIT_LANES 0.8       /* of a branch's lanes: with fewer, code is taken to be under it */
#define FREQUENT_SPLITS 0.05  /* of a branch's executions */
#define FEW_CONVERSIONS 0.005 /* for each fp64 instruction, in code that means to be double */
#define ATOMIC_NS 1.7         /* of one turn at a line of memory */
#define CONTENDED_TURNS 256   /* at each line, in each launch */
#define LOW_OCCUPANCY 0.26
#define AMPLE_OCCUPANCY 0.75
#define IDLE_UNITS 0.5

/* The meaning of the figures is each rule's own. */
typedef struct {
    double weight, figures[3];
} Blame;

typedef struct {
    uint32_t place;
    double lanes;
} Branch;

/* An instruction, while the rules look at it. */
typedef struct {
    KernelJudge *judge;
    const KernelFacts *facts;
    const ExecutedInstruction *executed;
    Costs costs;
    uint32_t place;
} Case;

static double least(double one, double other) {
    return one < other ? one : other;
}

static double most(double one, double other) {
    return one > other ? one : other;
}

static double cost(const Case *own, Cost which) {
    return (double)own->costs.values[which];
}

static double tally(const Case *own, Tally which) {
    return (double)own->executed->memory->values[which];
}

static bool knows(const KernelFacts *facts, Tally which) {
    return !facts->totals->missing[which];
}

static void blame(KernelJudge *judge, FindingKind kind, uint32_t place, Load relief, Blame more) {
    size_t index = (size_t)place * BLAMED_KINDS + kind, count = BUFFER_COUNT(&judge->blames, Blame);
    if (index >= count && !buffer_extend(&judge->blames, (index + 1 - count) * sizeof(Blame)))
        return;
    Blame *sum = &BUFFER_ITEMS(&judge->blames, Blame)[index];
    sum->weight += load_peak(&relief);
    for (size_t i = 0; i < COUNT_OF(more.figures); i++)
        sum->figures[i] += more.figures[i];
    load_add(&judge->relief[kind], &relief);
}

#define FIGURES(...) ((Blame){.figures = {__VA_ARGS__}})

static void weigh_sectors(const Case *own, unsigned move, Tally bytes) {
    const KernelFacts *facts = own->facts;
    KernelJudge *judge = own->judge;
    SectorSum sum = sector_sum(own->executed->memory, move);
    if (!sum.sectors)
        return;
    double sectors = (double)sum.sectors;
    double fewest = knows(facts, bytes) && sum.requests ? (double)sum.fewest : sectors;
    bool loads = move == MOVES_LOADS;
    double sector_ns = loads ? load_of_l2_read(facts) : load_of_l2_write(facts);
    double in_l2 = !loads                              ? sectors
                   : knows(facts, TALLY_MODEL_L2_READ) ? tally(own, TALLY_MODEL_L2_READ)
                                                       : fewest;
    bool scattered = sectors >= SCATTERED_SECTORS * fewest;
    double in_vain = most(in_l2 - fewest, 0);
    Load relief = {
        {[LOAD_L1] = (sectors - fewest) * (scattered ? 0.75 : 0.25) * load_of_cycle(facts),
         [LOAD_L2] = in_vain * sector_ns * (scattered ? SCATTERED_L2 : 1),
         [LOAD_DRAM] = most(cost(own, COST_DRAM) - fewest, 0) * load_of_dram(facts)}};
    judge->load.units[LOAD_L1] +=
        most((double)sum.requests, fewest / 4) * load_of_cycle(facts) + relief.units[LOAD_L1];
    judge->load.units[LOAD_L2] += (in_l2 - in_vain) * sector_ns + relief.units[LOAD_L2];
    judge->needed.units[LOAD_L2] += fewest * sector_ns;
    judge->needed.units[LOAD_DRAM] += fewest * load_of_dram(facts);
    if (move != MOVES_ATOMICS && sectors >= WASTEFUL_SECTORS * fewest)
        blame(judge, FINDING_UNCOALESCED, own->place, relief,
              FIGURES((double)sum.requests, sectors, fewest));
}

static void weigh_banks(const Case *own) {
    double cycle = load_of_cycle(own->facts), wavefronts = cost(own, COST_WAVEFRONTS);
    double atomic = tally(own, TALLY_SHARED_ATOMIC_CONFLICTS),
           conflicts = cost(own, COST_CONFLICTS);
    own->judge->load.units[LOAD_L1] += most(wavefronts, conflicts) * cycle;
    if (conflicts == 0 || wavefronts <= conflicts)
        return;
    /* Lanes at one word take turns, which padding cannot mend. */
    double words = tally(own, TALLY_SHARED_ATOMIC_BYTES) / 4, lanes = cost(own, COST_ATOMICS);
    Load relief = {{[LOAD_L1] = conflicts * cycle}};
    if (atomic > 0 && words > 0 && lanes >= 2 * words)
        blame(own->judge, FINDING_ATOMICS, own->place, relief, FIGURES(lanes, words));
    else
        blame(own->judge, FINDING_BANK_CONFLICTS, own->place, relief,
              FIGURES(wavefronts, conflicts));
}

/* Of 128 bytes, in each launch; 0 if unknown. The model samples lines, and scales the atomics at a
 * line as it scales the line, so the exact count of atomics corrects its footprint. Where it saw
 * none of them, they share very few. */
static double atomic_lines(const Case *own, double sectors, bool collide) {
    const KernelFacts *facts = own->facts;
    if (!knows(facts, TALLY_MODEL_FOOTPRINT) || !knows(facts, TALLY_MODEL_L2_ATOMIC))
        return 0;
    double sampled = tally(own, TALLY_MODEL_L2_ATOMIC),
           footprint = tally(own, TALLY_MODEL_FOOTPRINT);
    if (sampled == 0)
        return collide ? 1 : UNSEEN_LINES;
    if (footprint == 0) /* another instruction touched them first */
        footprint = facts_total(facts, TALLY_MODEL_FOOTPRINT);
    return most(footprint / 4 * sectors / sampled / (double)facts->launches, 1);
}

static void weigh_atomics(const Case *own) {
    double sectors = (double)sector_sum(own->executed->memory, MOVES_ATOMICS).sectors;
    double words =
        (tally(own, TALLY_GLOBAL_ATOMIC_BYTES) + tally(own, TALLY_GLOBAL_REDUCTION_BYTES)) / 4;
    double lanes = cost(own, COST_ATOMICS);
    if (sectors == 0 || words == 0 || lanes == 0)
        return;
    double collisions = most(lanes / words, 1), turns = sectors * collisions;
    bool collide = collisions >= 4;
    double lines = atomic_lines(own, sectors, collide), sms = most(own->facts->sm_count, 1);
    bool crowded =
        lines > 0 && lines < sms && turns / (double)own->facts->launches >= CONTENDED_TURNS * lines;
    if (!crowded && !collide)
        return;
    Load relief = {{[LOAD_ATOMICS] = turns * ATOMIC_NS / (crowded ? lines : sms / 2)}};
    load_add(&own->judge->load, &relief);
    blame(own->judge, FINDING_ATOMICS, own->place, relief,
          FIGURES(lanes, words, crowded ? lanes : 0));
}

static void weigh_local(const Case *own) {
    const KernelFacts *facts = own->facts;
    double requests = cost(own, COST_LOCAL);
    bool stores = text_equal(own->executed->opcode, "STL");
    if (requests == 0)
        return;
    const Quantities *memory = own->executed->memory;
    double sectors =
        memory ? (double)tally_sum(memory, TALLY_LOCAL_LOAD_SECTORS, TALLY_LOCAL_STORE_SECTORS) : 0;
    sectors = sectors > 0 ? sectors : 4 * requests;
    Load relief = {{[LOAD_L1] = sectors / 4 * LOCAL_CYCLES * load_of_cycle(facts),
                    [LOAD_L2] = stores ? sectors * load_of_l2_write(facts) : 0}};
    load_add(&own->judge->load, &relief);
    relief.units[LOAD_ISSUE] = requests * load_of_issue(facts);
    blame(own->judge, FINDING_SPILLS, own->place, relief,
          FIGURES(stores ? 0 : requests, stores ? requests : 0));
}

static void weigh_fp64(const Case *own) {
    const KernelFacts *facts = own->facts;
    double doubles = cost(own, COST_FP64);
    double conversions = text_equal(own->executed->opcode, "F2F") ? cost(own, COST_WARPS) : 0;
    if (doubles + conversions == 0)
        return;
    Load relief = {
        {[LOAD_FP64] = doubles * load_of_fp64(facts) + conversions * load_of_conversion(facts)}};
    load_add(&own->judge->load, &relief);
    /* Wide constants and longer series cost instructions too. */
    relief.units[LOAD_ISSUE] = (conversions + doubles / 2) * load_of_issue(facts);
    own->judge->doubles += doubles;
    own->judge->conversions += conversions;
    blame(own->judge, FINDING_FP64, own->place, relief, FIGURES(doubles, conversions));
}

static void blame_branch(const Case *own, uint32_t place, double warps, double threads,
                         double lanes) {
    Load relief = {{[LOAD_ISSUE] = (warps - threads / lanes) * load_of_issue(own->facts)}};
    blame(own->judge, FINDING_DIVERGENCE, place, relief, FIGURES(warps, threads));
}

/* Code with idle lanes is blamed on the last branch that had more and split often, or else, as in a
 * loop that lanes leave one by one, on the next that split at all. */
static void weigh_lanes(const Case *own) {
    KernelJudge *judge = own->judge;
    double warps = cost(own, COST_WARPS), threads = cost(own, COST_THREADS);
    double splits = cost(own, COST_SPLITS), lanes = threads / warps;
    double full =
        facts_total(own->facts, QUANTITY_THREADS) / facts_total(own->facts, QUANTITY_WARPS);
    Branch *branches = BUFFER_ITEMS(&judge->branches, Branch);
    size_t count = BUFFER_COUNT(&judge->branches, Branch), over = count;
    while (over && SPLIT_LANES * branches[over - 1].lanes < lanes)
        over--;
    if (over) {
        blame_branch(own, branches[over - 1].place, warps, threads, branches[over - 1].lanes);
    } else if (lanes < SPLIT_LANES * full) {
        judge->unblamed_warps += warps;
        judge->unblamed_threads += threads;
    }
    if (splits > 0) {
        blame(judge, FINDING_DIVERGENCE, own->place, (Load){0}, FIGURES(0, 0, splits));
        blame_branch(own, own->place, judge->unblamed_warps, judge->unblamed_threads, full);
        judge->unblamed_warps = judge->unblamed_threads = 0;
    }
    double leaving =
        text_equal(own->executed->opcode, "EXIT") ? (double)own->executed->threads_on / threads : 0;
    if (splits < FREQUENT_SPLITS * warps && (leaving < FREQUENT_SPLITS || leaving >= 1))
        return;
    while (count && branches[count - 1].lanes <= lanes)
        count--;
    judge->branches.size = count * sizeof *branches;
    BUFFER_PUSH(&judge->branches, Branch, own->place, lanes);
}

void judge_add(KernelJudge *judge, const ExecutedInstruction *instruction, uint32_t place) {
    const KernelFacts *facts = &judge->facts;
    Case own = {.judge = judge, .facts = facts, .executed = instruction, .place = place};
    costs_of_instruction(instruction, &own.costs);
    judge->load.units[LOAD_ISSUE] += cost(&own, COST_WARPS) * load_of_issue(facts);
    judge->load.units[LOAD_DRAM] += cost(&own, COST_DRAM) * load_of_dram(facts);
    weigh_local(&own);
    weigh_fp64(&own);
    /* In a pipeline, single lanes drive the copies and wait by spinning. */
    if (instruction->warps && instruction->threads && facts_total(facts, QUANTITY_WARPS) > 0 &&
        facts_total(facts, TALLY_BULK_LOADS) == 0)
        weigh_lanes(&own);
    if (!instruction->memory)
        return;
    weigh_sectors(&own, MOVES_LOADS, TALLY_GLOBAL_LOAD_BYTES);
    weigh_sectors(&own, MOVES_STORES, TALLY_GLOBAL_STORE_BYTES);
    weigh_sectors(&own, MOVES_ATOMICS, TALLY_GLOBAL_ATOMIC_BYTES);
    weigh_banks(&own);
    weigh_atomics(&own);
}

static const Blame *blame_at(const KernelJudge *judge, FindingKind kind, uint32_t place) {
    return &BUFFER_ITEMS(&judge->blames, Blame)[(size_t)place * BLAMED_KINDS + kind];
}

/* Keeps those with at least a tenth of the worst one's weight. */
static void rank_places(const KernelJudge *judge, FindingKind kind, Verdict *verdict) {
    uint32_t ranked[VERDICT_PLACES + 1], count = 0;
    for (uint32_t place = 0;
         (size_t)place * BLAMED_KINDS + kind < BUFFER_COUNT(&judge->blames, Blame); place++) {
        double weight = blame_at(judge, kind, place)->weight;
        if (weight <= 0)
            continue;
        uint32_t at = count;
        for (; at && blame_at(judge, kind, ranked[at - 1])->weight < weight; at--)
            ranked[at] = ranked[at - 1];
        ranked[at] = place;
        count += count < VERDICT_PLACES;
    }
    for (uint32_t i = 0; i < count; i++)
        if (10 * blame_at(judge, kind, ranked[i])->weight >=
            blame_at(judge, kind, ranked[0])->weight)
            verdict->places[verdict->place_count++] = ranked[i];
}

static void add_counted(Buffer *text, double count, const char *then) {
    text_add_grouped_count(text, (WideCount)count);
    text_add(text, then);
}

static void add_evidence(FindingKind kind, const double *figures, Buffer *text) {
    switch (kind) {
    case FINDING_UNCOALESCED:
        add_counted(text, figures[0], " requests took ");
        text_format(text, "%.1f sectors each, where %.1f would hold their bytes.",
                    figures[1] / figures[0], figures[2] / figures[0]);
        break;
    case FINDING_BANK_CONFLICTS:
        text_format(text,
                    "Its requests took %.1f times the passes over shared memory that they need: ",
                    figures[0] / (figures[0] - figures[1]));
        add_counted(text, figures[1], " of ");
        add_counted(text, figures[0], " wavefronts were conflicts.");
        break;
    case FINDING_DIVERGENCE:
        text_add(text,
                 figures[2] > 0 ? "It split a warp " : "Some threads of each warp exit here, and ");
        if (figures[2] > 0)
            add_counted(text, figures[2], " times, and ");
        add_counted(text, figures[0], " instructions then ran with ");
        text_format(text, "%.1f of 32 threads active.", figures[1] / figures[0]);
        break;
    case FINDING_SPILLS:
        add_counted(text, figures[0], " loads and ");
        add_counted(text, figures[1],
                    " stores of warps went to local memory, for spilled registers or an array with "
                    "variable indices.");
        break;
    case FINDING_FP64:
        text_add(text, "Warps ran ");
        add_counted(text, figures[0], " double-precision instructions here, and ");
        add_counted(text, figures[1], " conversions between precisions.");
        break;
    default:
        add_counted(text, figures[0], " atomic operations took turns");
        if (figures[0] >= 1.5 * figures[1])
            text_format(text, ", with %.1f threads of a warp at each word",
                        figures[0] / figures[1]);
        text_add(text, figures[2] > 0 ? ". They all fall in a few cache lines (modelled)." : ".");
    }
}

/* It takes a time to tell a kernel that waits from one whose few warps keep a unit busy. */
static bool judge_occupancy(const KernelFacts *facts, const Load *load, Verdict *verdict,
                            Buffer *evidence) {
    double slots = facts_total(facts, QUANTITY_WARP_SLOTS),
           warps = facts_total(facts, QUANTITY_RESIDENT_WARPS), launches = (double)facts->launches;
    if (facts->time_ns <= 0 || slots == 0 || warps == 0 || warps > LOW_OCCUPANCY * slots ||
        facts_are_pipelined(facts) || !knows(facts, TALLY_WARP_INSTRUCTIONS))
        return false;
    double waves =
        facts_total(facts, QUANTITY_BLOCKS) / launches / facts->sm_count / facts->blocks_per_sm;
    double busy = load_peak(load) / facts->time_ns;
    double left = most(most(busy, warps / slots / AMPLE_OCCUPANCY), 1 / waves);
    verdict->share = 1 - left - launches * LAUNCH_FLOOR_NS / facts->time_ns;
    if (busy > IDLE_UNITS || verdict->share < LEAST_SHARE)
        return false;
    text_format(evidence, "An SM holds only %.0f of %.0f warps, limited by ", warps / launches,
                slots / launches);
    for (const char *at = facts->limiter; *at; at++)
        text_format(evidence, *at == '+' ? " and " : "%c", *at == '_' ? ' ' : *at);
    text_format(evidence,
                ", and no unit was busy for more than about %.0f%% of the time (modelled).",
                most(100 * busy, 1));
    return true;
}

bool judge_verdict(const KernelJudge *judge, FindingKind kind, Verdict *verdict, Buffer *evidence) {
    const KernelFacts *facts = &judge->facts;
    *verdict = (Verdict){0};
    Load load = judge->load;
    load_add_totals(&load, facts);
    if (kind == FINDING_OCCUPANCY)
        return judge_occupancy(facts, &load, verdict, evidence);
    if (kind == FINDING_FP64 &&
        (judge->doubles == 0 || judge->conversions < FEW_CONVERSIONS * judge->doubles))
        return false;
    Load relief = judge->relief[kind];
    /* What one load fetches in vain may be just what the next one needs. */
    for (int unit = LOAD_L2; kind == FINDING_UNCOALESCED && unit <= LOAD_DRAM; unit++)
        relief.units[unit] =
            least(relief.units[unit], most(load.units[unit] - judge->needed.units[unit], 0));
    verdict->share = load_saved_share(facts, &load, &relief);
    if (verdict->share < (facts->time_ns > 0 ? LEAST_SHARE : LEAST_MODELLED_SHARE))
        return false;
    rank_places(judge, kind, verdict);
    if (verdict->place_count)
        add_evidence(kind, blame_at(judge, kind, verdict->places[0])->figures, evidence);
    return verdict->place_count != 0;
}

bool judge_failed(const KernelJudge *judge) {
    return judge->blames.failed || judge->branches.failed;
}

void judge_clear(KernelJudge *judge) {
    buffer_clear(&judge->blames);
    buffer_clear(&judge->branches);
}
