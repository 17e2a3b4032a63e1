#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "metrics/occupancy.h"
#include "metrics/selection.h"

static MetricChoice choose(const char *name) {
    MetricChoice choice = {0};
    Status status;
    assert_true(metric_choice_find(name, &choice, &status));
    return choice;
}

static MetricValue evaluate(const char *name, const Quantities *quantities) {
    return metric_evaluate(choose(name).metric, quantities);
}

static void every_name_finds_its_own_metric(void **state) {
    (void)state;
    for (size_t i = 0; i < metric_table_size; i++) {
        const Metric *metric = &metric_table[i];
        for (size_t earlier = 0; earlier < i; earlier++)
            assert_string_not_equal(metric_table[earlier].name, metric->name);
        if (metric->unavailable)
            continue;
        assert_ptr_equal(choose(metric->name).metric, metric);
        char name[METRIC_NAME_SIZE];
        for (const char *cursor = metric->other_names; metric_next_name(&cursor, name);)
            assert_ptr_equal(choose(name).metric, metric);
    }
    assert_ptr_equal(choose("sm__sass_thread_inst_executed_op_dfma_pred_on.sum").metric,
                     choose("flop_count_dp_fma").metric);
}

static void every_counted_tally_has_a_metric_of_its_own(void **state) {
    (void)state;
    TallySet alone = 0, used = 0;
    for (size_t i = 0; i < metric_table_size; i++) {
        const Metric *metric = &metric_table[i];
        used |= metric_tallies(metric);
        if (metric->unit == UNIT_COUNT && !metric->terms[1].weight)
            alone |= metric_tallies(metric);
    }
    assert_true(used == TALLY_ALL);
    assert_true((alone | TALLY_MODELLED) == TALLY_ALL);
}

static void a_group_is_of_one_kind_and_dram_is_never_exact(void **state) {
    (void)state;
    for (const Metric *metric = metric_table + 1; metric < metric_table + metric_table_size;
         metric++) {
        if (text_equal(metric[-1].group, metric->group))
            assert_string_equal(metric_kind(metric - 1), metric_kind(metric));
        if (strstr(metric->name, "dram_") || strstr(metric->name, "l2_") ||
            strstr(metric->name, "hit_rate"))
            assert_string_not_equal(metric_kind(metric), "exact");
        assert_false(metric[-1].unavailable && !metric->unavailable);
    }
}

static void loads_include_async_copies_and_matrices_as_the_hardware_counts(void **state) {
    (void)state;
    Quantities quantities = {.values = {[TALLY_GLOBAL_LOADS] = 1,
                                        [TALLY_GLOBAL_LOAD_SECTORS] = 32,
                                        [TALLY_GLOBAL_LOAD_BYTES] = 128,
                                        [TALLY_ASYNC_COPIES] = 2,
                                        [TALLY_ASYNC_COPY_SECTORS] = 16,
                                        [TALLY_ASYNC_COPY_BYTES] = 256,
                                        [TALLY_SHARED_LOAD_WAVEFRONTS] = 12,
                                        [TALLY_SHARED_LOAD_BYTES] = 512,
                                        [TALLY_MATRIX_LOAD_WAVEFRONTS] = 4,
                                        [TALLY_MATRIX_LOAD_BYTES] = 512}};
    assert_int_equal(evaluate("gld_transactions", &quantities).count, 48);
    assert_int_equal(evaluate("gld_direct_transactions", &quantities).count, 32);
    assert_true(evaluate("gld_transactions_per_request", &quantities).fraction == 16);
    assert_true(evaluate("gld_efficiency", &quantities).fraction == 0.25);
    assert_true(evaluate("gld_direct_efficiency", &quantities).fraction == 0.125);
    assert_int_equal(evaluate("shared_load_transactions", &quantities).count, 16);
    assert_true(evaluate("shared_efficiency", &quantities).fraction == 0.5);
    assert_false(evaluate("gst_efficiency", &quantities).known);
    quantities.missing[TALLY_ASYNC_COPIES] = true;
    assert_false(evaluate("gld_transactions_per_request", &quantities).known);
}

static void flops_weigh_a_multiply_add_twice_and_leave_the_rest_out(void **state) {
    (void)state;
    Quantities quantities = {.values = {[TALLY_FADD] = 1,
                                        [TALLY_FMUL] = 10,
                                        [TALLY_FFMA] = 100,
                                        [TALLY_FSPECIAL] = 1000,
                                        [TALLY_TENSOR_TF32] = 5,
                                        [TALLY_TENSOR_BF16] = 50,
                                        [TALLY_TENSOR_INT8] = 500}};
    assert_int_equal(evaluate("flop_count_sp", &quantities).count, 211);
    assert_int_equal(evaluate("flop_count_tensor", &quantities).count, 55);

    Quantities sum = {.missing = {[TALLY_FMUL] = true}};
    quantities_add(&sum, &quantities);
    assert_false(evaluate("flop_count_sp", &sum).known);
    assert_true(evaluate("flop_count_sp_add", &sum).known);
}

static void ratios_of_nothing_are_unknown_except_for_branches(void **state) {
    (void)state;
    Quantities quantities = {0};
    assert_false(evaluate("warp_execution_efficiency", &quantities).known);
    MetricValue branches = evaluate("branch_efficiency", &quantities);
    assert_true(branches.known && branches.fraction == 1);
    quantities.values[TALLY_DIVERGENT_BRANCHES] = 1;
    assert_false(evaluate("branch_efficiency", &quantities).known);
}

static void a_partly_filled_warp_is_launched_whole(void **state) {
    (void)state;
    Quantities quantities = {0};
    quantities_set_shape(&quantities, (uint32_t[]){1u << 30, 4, 2}, (uint32_t[]){11, 3, 1});
    assert_int_equal(evaluate("warps_launched", &quantities).count, (uint64_t)1 << 34);
    assert_int_equal(evaluate("threads_launched", &quantities).count, (uint64_t)33 << 33);
}

static const WireDevice hopper = {0, 90, 132, 2048, 32, 65536, 233472, 1024};

static void occupancy_names_what_limits_it(void **state) {
    (void)state;
    static const struct {
        uint32_t threads, registers, shared;
        int32_t carveout;
        uint32_t blocks;
        const char *limiter;
    } cases[] = {
        {256, 32, 0, -1, 8, "warps"},
        {768, 16, 0, -1, 2, "warps"},
        {32, 16, 0, -1, 32, "blocks"},
        {256, 33, 0, -1, 6, "registers"},
        {32, 96, 0, -1, 20, "registers"}, /* 21 would fit, were the file not in four parts */
        {128, 32, 48 * 1024, -1, 4, "shared_memory"},
        {128, 32, 48 * 1024, 50, 2, "shared_memory"},
        {128, 32, 48 * 1024, 0, 1, "shared_memory"},
        {384, 168, 200000, -1, 1, "registers+shared_memory"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        WireKernel kernel = {.registers = cases[i].registers};
        WireLaunch launch = {.block = {cases[i].threads, 1, 1},
                             .dynamic_shared_bytes = cases[i].shared,
                             .shared_carveout = cases[i].carveout};
        Occupancy occupancy;
        assert_true(occupancy_compute(&hopper, &kernel, &launch, &occupancy));
        assert_int_equal(occupancy.blocks_per_sm, cases[i].blocks);
        assert_int_equal(occupancy.warps_per_sm, cases[i].blocks * cases[i].threads / 32);
        assert_string_equal(occupancy.limiter, cases[i].limiter);
    }
}

static void occupancy_is_unknown_without_its_inputs(void **state) {
    (void)state;
    Occupancy occupancy;
    WireLaunch launch = {.block = {32, 1, 1}};
    WireDevice future = hopper;
    future.sm = 990;
    assert_false(occupancy_compute(&future, &(WireKernel){0}, &launch, &occupancy));
    assert_false(
        occupancy_compute(&hopper, &(WireKernel){.registers = WIRE_NONE}, &launch, &occupancy));
    assert_false(occupancy_compute(&hopper, &(WireKernel){0}, &(WireLaunch){0}, &occupancy));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_name_finds_its_own_metric),
        cmocka_unit_test(every_counted_tally_has_a_metric_of_its_own),
        cmocka_unit_test(a_group_is_of_one_kind_and_dram_is_never_exact),
        cmocka_unit_test(loads_include_async_copies_and_matrices_as_the_hardware_counts),
        cmocka_unit_test(flops_weigh_a_multiply_add_twice_and_leave_the_rest_out),
        cmocka_unit_test(ratios_of_nothing_are_unknown_except_for_branches),
        cmocka_unit_test(a_partly_filled_warp_is_launched_whole),
        cmocka_unit_test(occupancy_names_what_limits_it),
        cmocka_unit_test(occupancy_is_unknown_without_its_inputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
