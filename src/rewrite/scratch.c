#include "rewrite/scratch.h"

#include "sass/mma.h"
#include "sass/writer.h"

#include <stdlib.h>

enum {
    RESERVED_REGISTERS = 2, /* the hardware keeps the last two of a thread's count */
    REGISTERS_PER_SM = 65536,
    COST_BORROWED_PREDICATE = 40,
    COST_BUSY_SCOREBOARD = 20,
    COST_SLOW_SCOREBOARD = 300,
    COST_SPILL = 500,
};

unsigned scratch_registers_needed(unsigned pair) {
    return pair + 2 + RESERVED_REGISTERS;
}

/* The most registers with which as many warps fit in each scheduler's share of the file. */
static unsigned free_register_count(const Program *program) {
    const Arch *arch = program->arch;
    unsigned share = REGISTERS_PER_SM / (arch->schedulers_per_sm * WARP_SIZE);
    unsigned warps = arch->max_warps_per_sm / arch->schedulers_per_sm;
    while (warps > 1 && warps * round_up(program->registers, arch->register_step) > share)
        warps--;
    unsigned count = share / warps - share / warps % arch->register_step;
    return count > RZ ? RZ : count;
}

/* Compiled code loads R1 first and afterwards only adjusts it; code written by hand may not. */
static bool has_stack_pointer(const Program *program) {
    const RegisterSet only_stack_pointer = {{1U << STACK_POINTER}};
    for (uint32_t i = 0; i < program->site_count; i++) {
        const Instruction *instruction = &program->sites[i].instruction;
        RegisterSet written = registers_general(&instruction->writes);
        bool alone = !memcmp(&written, &only_stack_pointer, sizeof written);
        if (i == 0 ? !alone
                   : registers_has(&written, STACK_POINTER) &&
                         !(alone && registers_has(&instruction->reads, STACK_POINTER)))
            return false;
    }
    return true;
}

/* With setmaxnreg, a segment surely has the fewest registers that the kernel ever asks for, and
 * those that it writes itself. */
static void find_register_limits(Workspace *workspace) {
    const Program *program = workspace->graph->program;
    unsigned least = program->registers;
    for (uint32_t i = 0; i < program->site_count; i++) {
        const Instruction *instruction = &program->sites[i].instruction;
        if (instruction->opcode->effect == DOES_SET_REGISTER_LIMIT) {
            unsigned asked = (unsigned)word_get(instruction->word, FIELD(32, 10));
            least = asked < least ? asked : least;
            workspace->changes_limit = true;
        }
    }
    if (!workspace->changes_limit)
        least = free_register_count(program);
    memset(workspace->register_limits,
           least > RESERVED_REGISTERS ? (int)least - RESERVED_REGISTERS : 0,
           workspace->graph->segment_count);
    for (uint32_t i = 0; workspace->changes_limit && i < program->site_count; i++) {
        const Instruction *instruction = &program->sites[i].instruction;
        uint8_t *limit = &workspace->register_limits[workspace->graph->segment_of[i]];
        unsigned end = registers_general_end(&instruction->writes);
        if (end > *limit && !(program->sites[i].marks & SITE_IN_COLLECTIVE) &&
            (instruction_is_certain(instruction) || opcode_is_mma(instruction->opcode)))
            *limit = (uint8_t)end;
    }
}

static unsigned limit_after(const Graph *graph, const uint8_t *limits, uint32_t index) {
    const Segment *segment = &graph->segments[index];
    if (index == graph->segment_count ||
        segment_last(graph, segment)->opcode->effect != DOES_SET_REGISTER_LIMIT)
        return limits[index];
    unsigned asked = (unsigned)word_get(segment_last(graph, segment)->word, FIELD(32, 10));
    asked = asked > RESERVED_REGISTERS ? asked - RESERVED_REGISTERS : 0;
    return asked < limits[index] ? asked : limits[index];
}

/* Registers that exist on every way into a segment still do, unless they were given back there. */
static bool spread_register_limits(Workspace *workspace) {
    const Graph *graph = workspace->graph;
    uint8_t *own = workspace->register_limits, *limits = malloc(graph->segment_count + 1);
    if (!limits)
        return false;
    memset(limits, RZ - RESERVED_REGISTERS, graph->segment_count + 1);
    limits[0] = own[0];
    for (bool again = true; again;) {
        again = false;
        for (uint32_t i = 1; i <= graph->segment_count; i++) {
            const Segment *segment = &graph->segments[i];
            unsigned least = segment->collective ? 0 : limits[i];
            for (uint32_t edge = segment->first_in; edge < segment->end_in; edge++) {
                unsigned before = limit_after(graph, limits, graph->in[edge].from);
                least = before < least ? before : least;
            }
            least = i < graph->segment_count && own[i] > least ? own[i] : least;
            again |= least < limits[i];
            limits[i] = (uint8_t)(least < limits[i] ? least : limits[i]);
        }
    }
    for (uint32_t i = 0; i < graph->segment_count; i++)
        own[i] = graph->segments[i].reachable ? limits[i] : own[i];
    free(limits);
    return true;
}

bool workspace_init(Workspace *workspace, const Graph *graph) {
    *workspace = (Workspace){.graph = graph,
                             .rooms = room_find(graph),
                             .register_limits = malloc(graph->segment_count),
                             .has_stack = has_stack_pointer(graph->program)};
    if (!workspace->rooms || !workspace->register_limits)
        return false;
    find_register_limits(workspace);
    return !workspace->changes_limit || spread_register_limits(workspace);
}

void workspace_clear(Workspace *workspace) {
    free(workspace->rooms);
    free(workspace->register_limits);
}

/* R0's partner is the stack pointer. */
uint8_t scratch_find_pair(const RegisterSet *taken, unsigned limit) {
    for (unsigned pair = 2; pair + 2 <= limit; pair += 2)
        if (!(taken->bits[pair / 64] >> pair % 64 & 3))
            return (uint8_t)pair;
    return RZ;
}

uint8_t scratch_find_predicate(const RegisterSet *taken) {
    for (uint8_t predicate = PT; predicate-- > 0;)
        if (!registers_has(taken, FILE_P + predicate))
            return predicate;
    return PT;
}

uint32_t scratch_choose_scoreboard(const Room *room, Scratch *scratch) {
    uint32_t least = NO_FIT;
    for (uint8_t scoreboard = SCOREBOARDS; scoreboard-- > 0;) {
        uint32_t cost = room->slow_scoreboards >> scoreboard & 1   ? COST_SLOW_SCOREBOARD
                        : room->busy_scoreboards >> scoreboard & 1 ? COST_BUSY_SCOREBOARD
                                                                   : 0;
        if (cost < least) {
            least = cost;
            scratch->scoreboard = scoreboard;
        }
    }
    return least;
}

static bool writes_scratch(const Instruction *instruction, const Scratch *scratch) {
    bool writes = registers_has(&instruction->writes, FILE_P + scratch->predicate);
    for (int i = 0; i < PAIR_KINDS; i++)
        writes |= scratch->pairs[i] != RZ &&
                  (registers_has(&instruction->writes, scratch->pairs[i]) ||
                   registers_has(&instruction->writes, scratch->pairs[i] + 1U));
    return writes;
}

/* Cycles in which an unused result may still land on a dead register. */
static unsigned overwrite_margin(const Graph *graph) {
    unsigned cautious = graph->program->arch->predicate_cycles;
    return cautious ? cautious : STALL_TO_MEMORY;
}

/* Anything may have been written just before the segment began. */
static uint8_t delay_after_writes(const Graph *graph, uint32_t site, const Scratch *scratch,
                                  unsigned margin) {
    unsigned cycles = 0;
    for (uint32_t first = graph->segments[graph->segment_of[site]].first; site-- > first;) {
        const Instruction *before = &graph->program->sites[site].instruction;
        cycles += (unsigned)word_get(before->word, FIELD_STALL);
        if (cycles >= margin)
            return 0;
        if (writes_scratch(before, scratch))
            break;
    }
    return (uint8_t)(margin - cycles);
}

static uint8_t overwrite_delay(const Graph *graph, uint32_t site, const Scratch *scratch) {
    return delay_after_writes(graph, site, scratch, overwrite_margin(graph));
}

static void take_pair(RegisterSet *set, unsigned pair) {
    registers_add(set, pair);
    registers_add(set, pair + 1);
}

uint32_t scratch_find(const Workspace *workspace, uint32_t site, Needs needs, Scratch *scratch) {
    const Graph *graph = workspace->graph;
    const Room *room = &workspace->rooms[site];
    const Instruction *instruction = &graph->program->sites[site].instruction;
    *scratch = (Scratch){.pairs = {RZ, RZ, RZ}, .predicate = PT};
    if (graph->program->sites[site].marks & SITE_ATTACHED)
        return NO_FIT;
    if (!needs.value && !needs.predicate)
        return 0;

    RegisterSet not_free = room->live, not_lent = room->untracked, never_lent = room->unspillable;
    registers_add_all(&not_free, &room->in_flight);
    if (needs.reads_operands) {
        registers_add_all(&not_lent, &instruction->reads);
        registers_add_all(&never_lent, &instruction->reads);
    }
    for (uint32_t predicate = FILE_P; predicate < FILE_UP; predicate++)
        if (registers_has(&room->in_flight, predicate) ||
            predicate == instruction_guard_register(instruction))
            registers_add(&not_lent, predicate);
    bool can_spill = workspace->has_stack && site > 0;
    bool pretend_full = workspace->always_spill && can_spill;

    uint32_t cost = scratch_choose_scoreboard(room, scratch);
    bool wanted[PAIR_KINDS] = {needs.value, needs.address, false};
    scratch->predicate =
        pretend_full && !needs.own_predicate ? PT : scratch_find_predicate(&not_free);
    if (scratch->predicate == PT) {
        scratch->predicate = scratch_find_predicate(&not_lent);
        if (scratch->predicate == PT || needs.own_predicate)
            return NO_FIT;
        wanted[PAIR_SAVED_PREDICATE] = true;
        scratch->restore_wait = room->predicate_scoreboards;
        cost += COST_BORROWED_PREDICATE;
    }
    unsigned limit = workspace->register_limits[graph->segment_of[site]];
    bool waits_for_tensors = false;
    for (int i = 0; i < PAIR_KINDS; i++) {
        if (!wanted[i])
            continue;
        uint8_t pair = pretend_full ? RZ : scratch_find_pair(&not_free, limit);
        if (pair == RZ) {
            pair = can_spill ? scratch_find_pair(&not_lent, limit) : RZ;
            if (pair == RZ && can_spill) {
                pair = scratch_find_pair(&never_lent, limit);
                waits_for_tensors = true;
            }
            if (pair == RZ)
                return NO_FIT;
            scratch->spilled |= (uint8_t)(1U << i);
            cost += COST_SPILL;
        }
        scratch->pairs[i] = pair;
        take_pair(&not_free, pair);
        take_pair(&not_lent, pair);
        take_pair(&never_lent, pair);
    }
    bool reads_program = needs.reads_operands || scratch->spilled;
    scratch->lead_in = waits_for_tensors ? TENSOR_CYCLES
                       : reads_program   ? MAX_STALL
                       : wanted[PAIR_SAVED_PREDICATE]
                           ? delay_after_writes(graph, site, scratch, MAX_STALL)
                           : overwrite_delay(graph, site, scratch);
    return cost + scratch->lead_in;
}

/* Dead predicates first, so that fewer need saving. */
static bool find_flush_predicates(RegisterSet not_free, RegisterSet not_lent, Flush *flush) {
    for (int i = 0; i < FLUSH_PREDICATES; i++) {
        uint8_t predicate = scratch_find_predicate(&not_free);
        if (predicate == PT) {
            predicate = scratch_find_predicate(&not_lent);
            flush->borrowed |= (uint8_t)(1U << predicate);
        }
        if (predicate == PT)
            return false;
        flush->predicates[i] = predicate;
        registers_add(&not_free, FILE_P + predicate);
        registers_add(&not_lent, FILE_P + predicate);
    }
    return true;
}

/* The last flush waits for every scoreboard, and its lanes never run the program again. */
bool scratch_find_for_flush(const Workspace *workspace, Flush *flush) {
    const Graph *graph = workspace->graph;
    const Site *site = &graph->program->sites[flush->site];
    const Room *room = &workspace->rooms[flush->site];
    if (site->marks & (SITE_ATTACHED | SITE_IN_COLLECTIVE))
        return false;
    RegisterSet not_free = room->live, not_lent = room->in_flight;
    registers_add_all(&not_free, &room->in_flight);
    if (flush->kind == FLUSH_LAST) {
        flush->leaving = scratch_find_predicate(&not_free);
        if (flush->leaving == PT && instruction_condition(&site->instruction) != PT)
            return false;
        not_free = not_lent = room->untracked;
    } else {
        Scratch scratch;
        scratch_choose_scoreboard(room, &scratch);
        flush->scoreboard = scratch.scoreboard;
        flush->restore_wait = room->predicate_scoreboards;
    }
    for (int i = 0; i < PAIR_KINDS; i++) {
        flush->pairs[i] = scratch_find_pair(
            &not_free, workspace->register_limits[graph->segment_of[flush->site]]);
        if (flush->pairs[i] == RZ)
            return false;
        take_pair(&not_free, flush->pairs[i]);
    }
    return find_flush_predicates(not_free, not_lent, flush);
}

static bool find_stamp_pairs(RegisterSet taken, unsigned limit, bool needs_address,
                             Scratch *scratch) {
    scratch->pairs[PAIR_VALUE] = scratch_find_pair(&taken, limit);
    if (scratch->pairs[PAIR_VALUE] == RZ || !needs_address)
        return scratch->pairs[PAIR_VALUE] != RZ;
    take_pair(&taken, scratch->pairs[PAIR_VALUE]);
    scratch->pairs[PAIR_ADDRESS] = scratch_find_pair(&taken, limit);
    return scratch->pairs[PAIR_ADDRESS] != RZ;
}

/* Only lanes that pass the exit's guard are touched, so unless a second predicate keeps some of
 * them, nothing is live. */
bool scratch_find_for_stamp(const Workspace *workspace, bool needs_address, EndStamp *stamp) {
    const Graph *graph = workspace->graph;
    const Room *room = &workspace->rooms[stamp->site];
    unsigned limit = workspace->register_limits[graph->segment_of[stamp->site]];
    RegisterSet taken_now = room->in_flight, taken_after_wait = room->untracked;
    if (instruction_condition(&graph->program->sites[stamp->site].instruction) != PT) {
        registers_add_all(&taken_now, &room->live);
        registers_add_all(&taken_after_wait, &room->live);
    }
    Scratch *scratch = &stamp->scratch;
    *scratch = (Scratch){.pairs = {RZ, RZ, RZ}, .predicate = PT};
    scratch_choose_scoreboard(room, scratch);
    if (!find_stamp_pairs(taken_now, limit, needs_address, scratch)) {
        stamp->wait = (1U << SCOREBOARDS) - 1;
        if (!find_stamp_pairs(taken_after_wait, limit, needs_address, scratch))
            return false;
    }
    scratch->lead_in = stamp->wait ? (uint8_t)overwrite_margin(graph)
                                   : overwrite_delay(graph, stamp->site, scratch);
    RegisterSet not_free = room->live;
    registers_add_all(&not_free, &room->in_flight);
    scratch->predicate = scratch_find_predicate(&not_free); /* only residence needs one */
    return true;
}
