/* On random kernels, the planned counters must give what a warp really did at each instruction. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "planned_kernel.h"
#include "warp_model.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    KERNELS = 1500,
    BLOCKS = 2
};

typedef struct {
    PlannedKernel planned;
    uint64_t *counters;
    uint64_t truth[KERNEL_MAX_WORDS][TALLY_COUNT], reported[KERNEL_MAX_WORDS][TALLY_COUNT];
} Launch;

static const Tally checked_tallies[] = {TALLY_WARP_INSTRUCTIONS,      TALLY_THREAD_INSTRUCTIONS,
                                        TALLY_THREAD_INSTRUCTIONS_ON, TALLY_BRANCHES,
                                        TALLY_DIVERGENT_BRANCHES,     TALLY_GLOBAL_LOADS,
                                        TALLY_GLOBAL_STORES};

static Lanes lanes_where(const Warp *warp, Condition condition) {
    Lanes holds = warp_where(warp, condition.guard, condition.uniform_guard) &
                  warp_where(warp, condition.second, false);
    if (condition.test == TEST_NONE)
        return holds;
    Lanes first = warp_first_with_target(warp, holds);
    if (condition.test == TEST_FIRST_WITH_TARGET)
        return first;
    assert_int_equal(condition.test, TEST_TARGETS_DIFFER);
    return lanes_count(first) > 1 ? warp->active : 0;
}

/* What rewrite/plan.h says that a probe adds. */
static unsigned amount_of(const Warp *warp, const Counter *counter) {
    Lanes holds = lanes_where(warp, counter->condition);
    switch (counter->kind) {
    case COUNT_WARPS:
        return 1;
    case COUNT_ABSENT:
        return lanes_count(~warp->active);
    case COUNT_LANES:
        return lanes_count(holds);
    case COUNT_FAILED:
        return lanes_count(warp->active & ~holds);
    case COUNT_ANY:
        return holds != 0;
    case COUNT_NONE:
        return holds == 0;
    case COUNT_SPLIT:
        return holds != 0 && holds != warp->active;
    default:
        fail_msg("the model lacks counters of kind %d", counter->kind);
        return 0;
    }
}

static void record_truth(const Warp *warp, uint64_t *truth) {
    const Opcode *opcode = warp->instruction.opcode;
    truth[TALLY_WARP_INSTRUCTIONS]++;
    truth[TALLY_THREAD_INSTRUCTIONS] += lanes_count(warp->active);
    truth[TALLY_THREAD_INSTRUCTIONS_ON] += lanes_count(warp->on);
    if (opcode->flow > FLOW_REGROUP && opcode->flow != FLOW_EXIT) {
        unsigned splits = lanes_count(warp_first_with_target(warp, warp_jumping(warp))) - 1;
        truth[TALLY_BRANCHES] += splits ? splits : 1;
        truth[TALLY_DIVERGENT_BRANCHES] += splits;
    } else if (opcode->effect == DOES_LOAD) {
        unsigned condition = (unsigned)word_get(warp->instruction.word, FIELD(64, 4)) ^ PT;
        truth[TALLY_GLOBAL_LOADS] += (warp->on & warp_where(warp, condition, false)) != 0;
    } else if (opcode->effect == DOES_STORE) {
        truth[TALLY_GLOBAL_STORES] += warp->on != 0;
    }
}

static void observe(const Warp *warp, void *context) {
    Launch *launch = context;
    const Counter *counters = BUFFER_ITEMS(&launch->planned.plan.counters, Counter);
    const Buffer *placed = &launch->planned.placement.probes;
    for (size_t i = 0; i < BUFFER_COUNT(placed, Probe); i++) {
        const Probe *probe = &BUFFER_ITEMS(placed, Probe)[i];
        if (probe->site == warp->position)
            launch->counters[probe->counter] += amount_of(warp, &counters[probe->counter]);
    }
    record_truth(warp, launch->truth[warp->position]);
}

static void report(Launch *launch, const uint64_t *values) {
    const Plan *plan = &launch->planned.plan;
    const WireInstruction *instructions = BUFFER_ITEMS(&plan->instructions, WireInstruction);
    for (size_t i = 0; i < BUFFER_COUNT(&plan->instructions, WireInstruction); i++) {
        const uint32_t slots[] = {instructions[i].warps_slot, instructions[i].threads_slot,
                                  instructions[i].threads_on_slot};
        for (size_t tally = 0; tally < COUNT_OF(slots); tally++)
            if (slots[tally] != WIRE_NONE)
                launch->reported[instructions[i].offset / WORD_BYTES][tally] = values[slots[tally]];
    }
    for (size_t i = 0; i < BUFFER_COUNT(&plan->terms, WireTerm); i++) {
        const WireTerm *term = &BUFFER_ITEMS(&plan->terms, WireTerm)[i];
        launch->reported[instructions[term->instruction].offset / WORD_BYTES][term->tally] +=
            term->weight * values[term->slot];
    }
}

static void run(Launch *launch) {
    const PlannedKernel *planned = &launch->planned;
    const Formula *formula = &planned->plan.formula;
    Random random = {~planned->seed};
    unsigned threads = 1 + random_below(&random, 3 * WARP_SIZE);
    launch->counters = test_calloc(formula_counter_count(formula), sizeof(uint64_t));
    for (unsigned block = 0; block < BLOCKS; block++)
        for (unsigned first = 0; first < threads; first += WARP_SIZE)
            warp_run(&planned->kernel, threads - first < WARP_SIZE ? threads - first : WARP_SIZE,
                     &random, observe, launch);
    uint64_t *values = test_calloc(formula->slot_count, sizeof *values);
    Status status;
    if (!formula_evaluate(formula, launch->counters, BLOCKS, threads, values, &status))
        fail_msg("seed %" PRIu64 ": %s", planned->seed, status.message);
    report(launch, values);
    test_free(values);
    test_free(launch->counters);
}

/* Returns whether the tally counted anything. */
static bool compare(const Launch *launch, Tally tally) {
    bool counted = false;
    for (uint32_t i = 0; i < launch->planned.kernel.count; i++) {
        if (launch->reported[i][tally] != launch->truth[i][tally])
            fail_msg("seed %" PRIu64 ", instruction %u: %s is %" PRIu64 ", not %" PRIu64,
                     launch->planned.seed, i, tally_name(tally), launch->reported[i][tally],
                     launch->truth[i][tally]);
        counted |= launch->truth[i][tally] != 0;
    }
    return counted;
}

static void check_kernels(TallySet tallies, unsigned kernels) {
    static Launch launch;
    unsigned exercised[TALLY_COUNT] = {0};
    for (uint64_t seed = 0; seed < kernels; seed++) {
        memset(&launch, 0, sizeof launch);
        Status status;
        if (!planned_kernel_init(&launch.planned, seed, tallies, PLACE_BEST, &status))
            fail_msg("seed %" PRIu64 ": %s", seed, status.message);
        if (launch.planned.placed)
            run(&launch);
        for (size_t i = 0; i < COUNT_OF(checked_tallies); i++)
            if (tallies & TALLY_BIT(checked_tallies[i]))
                exercised[checked_tallies[i]] += compare(&launch, checked_tallies[i]);
        planned_kernel_clear(&launch.planned);
    }
    for (size_t i = 0; i < COUNT_OF(checked_tallies); i++)
        if (tallies & TALLY_BIT(checked_tallies[i]))
            assert_in_range(exercised[checked_tallies[i]], kernels / 4, kernels);
}

static void all_tallies_together_are_exact(void **state) {
    (void)state;
    check_kernels(TALLY_DEFAULT, KERNELS);
}

static void each_tally_alone_is_exact(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(checked_tallies); i++)
        check_kernels(TALLY_BIT(checked_tallies[i]), KERNELS / 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_tallies_together_are_exact),
        cmocka_unit_test(each_tally_alone_is_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
