/* From a launch's raw counters to its values, by additions alone. */
#ifndef WARPMETER_REWRITE_FORMULA_H
#define WARPMETER_REWRITE_FORMULA_H

#include "base/buffer.h"
#include "base/status.h"

enum {
    SLOT_ZERO,
    SLOT_LAUNCHED_THREADS,
    SLOT_STARTED_WARPS, /* as counted: proves that the probes ran */
    SLOT_ESCAPES,
    FIXED_SLOTS,
};

#define SLOT_NONE UINT32_MAX /* for a counter that is read as it is */

/* value[to] += factor * value[from] */
typedef struct {
    uint32_t to, from;
    int32_t factor;
} FormulaStep;

typedef struct {
    uint32_t slot_count;
    Buffer counter_slots; /* uint32_t: the slot that each counter adds to */
    Buffer steps;         /* FormulaStep, in order */
} Formula;

static inline uint32_t formula_new_slot(Formula *formula) {
    return formula->slot_count++;
}

static inline size_t formula_counter_count(const Formula *formula) {
    return BUFFER_COUNT(&formula->counter_slots, uint32_t);
}

static inline void formula_add(Formula *formula, uint32_t to, int32_t factor, uint32_t from) {
    BUFFER_PUSH(&formula->steps, FormulaStep, to, from, factor);
}

/* A new slot that holds `factor * whole - part`. */
uint32_t formula_rest(Formula *formula, int32_t factor, uint32_t whole, uint32_t part);
/* Returns the slot that formula_rest made from this part, for a counter to add to instead. */
uint32_t formula_undo_rest(Formula *formula, uint32_t part);

/* Fills `values`, or fails with the reason why these counters cannot be trusted. */
bool formula_evaluate(const Formula *formula, const uint64_t *counters, uint64_t blocks,
                      uint64_t threads_per_block, uint64_t *values, Status *status);

void formula_clear(Formula *formula);

#endif
