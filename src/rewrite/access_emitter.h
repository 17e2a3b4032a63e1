/* What the probes that look at addresses have in common. Like all probes they never make a warp
 * diverge: every active lane runs every instruction, and each branch depends on a vote. */
#ifndef WARPMETER_REWRITE_ACCESS_EMITTER_H
#define WARPMETER_REWRITE_ACCESS_EMITTER_H

#include "rewrite/access_probes.h"
#include "sass/operations.h"

#define NOT(predicate) ((predicate) ^ PREDICATE_NOT)
#define MAX_EARLY_EXITS 4

/* A test has only `a`, `on` and `p`. Registers are pairs. */
typedef struct {
    const AccessProbes *all;
    const AccessProbe *probe;
    const MemoryOperand *operand;
    Assembler assembler;
    unsigned a, value, place, x, y; /* the second and third also serve the functions below */
    unsigned on;                    /* true in the lanes that make the access; read only */
    unsigned p, q, leader;
    uint32_t exits[MAX_EARLY_EXITS], exit_count;
} Emitter;

static inline void emit(Emitter *emitter, Word word) {
    assemble(&emitter->assembler, word);
}

static inline void emit_if(Emitter *emitter, unsigned guard, Word word) {
    emit(emitter, sass_guarded(guard, word));
}

static inline uint32_t emit_branch(Emitter *emitter, unsigned guard) {
    return assembler_branch(&emitter->assembler, guard);
}

static inline void emit_landing(Emitter *emitter, uint32_t branch) {
    assembler_land(&emitter->assembler, branch);
}

static inline bool wants(const Emitter *emitter, unsigned answer) {
    return emitter->probe->counters[answer] != WIRE_NONE;
}

/* Taken by the whole warp, if `holds` does in all or in any of its lanes. May take `p`. */
uint32_t emit_branch_on_vote(Emitter *emitter, VoteMode mode, unsigned holds);

/* Skips the rest of the test or detour. */
void emit_exit(Emitter *emitter, unsigned guard);

/* Puts the lanes for which `holds` does into `mask`, and skips the rest if there are none. */
void emit_lanes(Emitter *emitter, unsigned mask, unsigned holds);

/* Sets `p`, in every lane alike, if `holds` does in any. */
void emit_any(Emitter *emitter, unsigned holds);

/* Sets `to` in the lanes where `holds` does and (a & b & c) is 0. */
void emit_first(Emitter *emitter, unsigned to, unsigned holds, unsigned a, unsigned b, unsigned c);

/* Each gives the register or pair that holds it: `a`, or the program's own. The first uses `p`. */
unsigned emit_address(Emitter *emitter);
unsigned emit_low_address(Emitter *emitter);

/* Makes one of the active lanes the leader. Takes `place`, and the high half of `value`. */
void emit_leader(Emitter *emitter);

/* Comes before anything is added to a counter. Takes `place`, and the high half of `value`. */
void emit_row(Emitter *emitter);
/* The leader adds to the probe's counters how far each answer is from its baseline. Each is in the
 * low half of a pair other than `place`, which it takes, as it does every predicate. */
void emit_answers(Emitter *emitter, const unsigned pairs[ANSWERS]);
/* Likewise, with emit_row, for answers that are the numbers of lanes in masks. */
void emit_lanes_as_answers(Emitter *emitter, const unsigned pairs[ANSWERS]);
/* The leader adds all 64 bits of `value` to a counter of the ring's. */
void emit_ring_count(Emitter *emitter, unsigned counter);
uint32_t ring_counter_offset(const Emitter *emitter, unsigned counter);

/* Each kind of probe. A test ends in its branch to the detour, and returns its position. */
uint32_t sectors_test(Emitter *emitter);
void sectors_detour(Emitter *emitter);
uint32_t local_sectors_test(Emitter *emitter);
void local_sectors_detour(Emitter *emitter);
void bulk_bytes_detour(Emitter *emitter);
uint32_t banks_test(Emitter *emitter);
void banks_detour(Emitter *emitter);
uint32_t samples_test(Emitter *emitter);
void samples_detour(Emitter *emitter);
uint32_t record_test(Emitter *emitter);
void record_detour(Emitter *emitter);
void lifetime_detour(Emitter *emitter);

/* For tests: taken if the warp is other than whole with one `key`, or `a` has a bit of `bits`. */
uint32_t emit_branch_if_irregular(Emitter *emitter, unsigned key, bool is_pair, uint32_t bits);

#endif
