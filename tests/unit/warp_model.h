/* Runs a warp through a random kernel, lane by lane, knowing nothing of the rewriter's graph.
 * Comparisons and jump tables come out at random, and so does which lanes run together. */
#ifndef WARPMETER_TESTS_WARP_MODEL_H
#define WARPMETER_TESTS_WARP_MODEL_H

#include "random_kernel.h"

enum {
    WARP_FUEL = 400, /* instructions, after which comparisons are false and loops end */
    FALLS_THROUGH = KERNEL_MAX_WORDS,
};

typedef uint32_t Lanes;

typedef struct {
    const RandomKernel *kernel;
    Random *random;
    Lanes alive;
    Lanes predicates[2][PREDICATE_NOT]; /* ordinary, and uniform */
    uint32_t positions[WARP_SIZE], stacks[WARP_SIZE][KERNEL_FUNCTIONS], depths[WARP_SIZE];
    unsigned executed;

    /* The instruction that is about to run. */
    uint32_t position;
    Instruction instruction;
    Lanes active, on;            /* `on` have a true guard too */
    uint32_t targets[WARP_SIZE]; /* where each lane goes if it jumps */
} Warp;

typedef void (*WarpObserver)(const Warp *warp, void *context);

#define FOR_LANES(lane, lanes)                                                                     \
    for (unsigned(lane) = 0; (lane) < WARP_SIZE; (lane)++)                                         \
        if ((lanes) >> (lane)&1)

static inline unsigned lanes_count(Lanes lanes) {
    return (unsigned)__builtin_popcount(lanes);
}

static inline Lanes warp_where(const Warp *warp, unsigned predicate, bool uniform) {
    unsigned number = predicate % PREDICATE_NOT;
    Lanes holds = number == PT ? UINT32_MAX : warp->predicates[uniform][number];
    return warp->active & (predicate & PREDICATE_NOT ? ~holds : holds);
}

static inline Lanes warp_random_lanes(Warp *warp) {
    uint32_t kind = random_below(warp->random, 4);
    return kind == 0 ? 0 : kind == 1 ? UINT32_MAX : random_below(warp->random, 1ULL << WARP_SIZE);
}

/* The lanes that the instruction sends elsewhere. */
static inline Lanes warp_jumping(const Warp *warp) {
    Word word = warp->instruction.word;
    if (warp->instruction.opcode->flow <= FLOW_REGROUP)
        return 0;
    if (word_get(word, FIELD_UNIFORM_FORM))
        return warp_where(warp, (unsigned)word_get(word, FIELD(24, 4)), true);
    return warp->on & warp_where(warp, (unsigned)word_get(word, FIELD_PREDICATE_IN), false);
}

/* The lowest lane for each place that lanes go to, if `jumping` do. Falling through is one. */
static inline Lanes warp_first_with_target(const Warp *warp, Lanes jumping) {
    bool seen[FALLS_THROUGH + 1] = {0};
    Lanes first = 0;
    FOR_LANES(lane, warp->active) {
        uint32_t target = jumping >> lane & 1 ? warp->targets[lane] : FALLS_THROUGH;
        first |= (Lanes)!seen[target] << lane;
        seen[target] = true;
    }
    return first;
}

static inline void warp_fetch(Warp *warp) {
    const RandomKernel *kernel = warp->kernel;
    sass_decode(arch_find(90), kernel->words[warp->position], &warp->instruction);
    const Opcode *opcode = warp->instruction.opcode;
    warp->on = warp_where(warp, instruction_guard(&warp->instruction),
                          opcode->flags & OPCODE_UNIFORM_GUARD);
    unsigned cases =
        opcode->flow == FLOW_JUMP_TABLE ? 1 + random_below(warp->random, KERNEL_CASES) : 1;
    FOR_LANES(lane, warp->active) {
        warp->targets[lane] =
            opcode->flow == FLOW_RETURN
                ? warp->stacks[lane][warp->depths[lane] - 1]
                : kernel->targets[warp->position][random_below(warp->random, cases)];
    }
}

static inline void warp_execute(Warp *warp) {
    Flow flow = warp->instruction.opcode->flow;
    Lanes jumping = warp_jumping(warp);
    FOR_LANES(lane, warp->active) {
        bool jumps = jumping >> lane & 1;
        if (jumps && flow == FLOW_CALL)
            warp->stacks[lane][warp->depths[lane]++] = warp->position + 1;
        warp->depths[lane] -= jumps && flow == FLOW_RETURN;
        warp->positions[lane] = jumps ? warp->targets[lane] : warp->position + 1;
    }
    if (flow == FLOW_EXIT)
        warp->alive &= ~jumping;
    for (unsigned number = 0; number < PT; number++) {
        Lanes *predicate = &warp->predicates[0][number];
        if (registers_has(&warp->instruction.writes, FILE_P + number))
            *predicate = (*predicate & ~warp->on) |
                         (warp->executed < WARP_FUEL ? warp_random_lanes(warp) & warp->on : 0);
        if (registers_has(&warp->instruction.writes, FILE_UP + number) && warp->on)
            warp->predicates[1][number] = random_below(warp->random, 2) ? UINT32_MAX : 0;
    }
    warp->executed++;
}

/* Any lanes that wait at one place may go on together. A warp starts as one. */
static inline void warp_choose_lanes(Warp *warp) {
    unsigned leader = random_below(warp->random, WARP_SIZE);
    while (!(warp->alive >> leader & 1))
        leader = (leader + 1) % WARP_SIZE;
    warp->position = warp->positions[leader];
    warp->active = 0;
    FOR_LANES(lane, warp->alive) {
        warp->active |= (Lanes)(warp->positions[lane] == warp->position) << lane;
    }
    if (warp->position && !random_below(warp->random, 16))
        warp->active &= warp_random_lanes(warp) | 1U << leader;
}

/* Calls `observe` before each instruction that a warp of that many lanes executes. */
static inline void warp_run(const RandomKernel *kernel, unsigned lanes, Random *random,
                            WarpObserver observe, void *context) {
    Warp warp = {.kernel = kernel, .random = random, .alive = (Lanes)((1ULL << lanes) - 1)};
    for (unsigned number = 0; number < PT; number++) {
        warp.predicates[0][number] = warp_random_lanes(&warp);
        warp.predicates[1][number] = random_below(random, 2) ? UINT32_MAX : 0;
    }
    while (warp.alive) {
        warp_choose_lanes(&warp);
        do {
            warp_fetch(&warp);
            observe(&warp, context);
            warp_execute(&warp);
        } while (warp.instruction.opcode->flow == FLOW_NEXT && !kernel->is_target[++warp.position]);
    }
}

#endif
