#include "rewrite/formula.h"

#include "arch/arch.h"

uint32_t formula_rest(Formula *formula, int32_t factor, uint32_t whole, uint32_t part) {
    uint32_t rest = formula_new_slot(formula);
    formula_add(formula, rest, factor, whole);
    formula_add(formula, rest, -1, part);
    return rest;
}

uint32_t formula_undo_rest(Formula *formula, uint32_t part) {
    FormulaStep *steps = BUFFER_ITEMS(&formula->steps, FormulaStep);
    for (size_t i = 1; i < BUFFER_COUNT(&formula->steps, FormulaStep); i++) {
        if (steps[i].from == part) {
            steps[i - 1].factor = steps[i].factor = 0;
            return steps[i].to;
        }
    }
    return SLOT_NONE;
}

bool formula_evaluate(const Formula *formula, const uint64_t *counters, uint64_t blocks,
                      uint64_t threads_per_block, uint64_t *values, Status *status) {
    memset(values, 0, formula->slot_count * sizeof *values);
    values[SLOT_LAUNCHED_THREADS] = blocks * threads_per_block;
    const uint32_t *slots = BUFFER_ITEMS(&formula->counter_slots, uint32_t);
    for (size_t i = 0; i < formula_counter_count(formula); i++)
        if (slots[i] != SLOT_NONE)
            values[slots[i]] += counters[i];
    if (values[SLOT_STARTED_WARPS] != blocks * (round_up(threads_per_block, WARP_SIZE) / WARP_SIZE))
        return status_fail(status, "the probes did not see every warp of the grid start");
    if (values[SLOT_ESCAPES])
        return status_fail(status, "it called code outside its module through a pointer");
    const FormulaStep *steps = BUFFER_ITEMS(&formula->steps, FormulaStep);
    for (size_t i = 0; i < BUFFER_COUNT(&formula->steps, FormulaStep); i++)
        values[steps[i].to] += (uint64_t)(int64_t)steps[i].factor * values[steps[i].from];
    for (uint32_t i = 0; i < formula->slot_count; i++)
        if (values[i] > INT64_MAX)
            return status_fail(status, "its counters contradict each other");
    return true;
}

void formula_clear(Formula *formula) {
    buffer_clear(&formula->counter_slots);
    buffer_clear(&formula->steps);
}
