/* The rules at their edges. The examples' recordings test them on real kernels. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "metrics/finding_host.h"
#include "metrics/finding_kernel.h"

#define WARPS 1000000
#define SECTOR_NS (32 / 0.85 / 1000)

typedef struct {
    Quantities totals;
    KernelJudge judge;
    Verdict verdict;
} Trial;

/* On 100 SMs at 1 GHz, with 1,000 GB/s. */
static void begin(Trial *trial, double time_ns) {
    *trial = (Trial){0};
    quantities_set_shape(&trial->totals, (const uint32_t[]){WARPS / 8, 1, 1},
                         (const uint32_t[]){256, 1, 1});
    trial->judge.facts = (KernelFacts){.totals = &trial->totals,
                                       .launches = 1,
                                       .time_ns = time_ns,
                                       .sm_count = 100,
                                       .blocks_per_sm = 1,
                                       .limiter = "registers+shared_memory",
                                       .cycles_per_ns = 1,
                                       .dram_bytes_per_ns = 1000};
}

static void run(Trial *trial, uint32_t place, const char *opcode, uint64_t times, uint64_t lanes,
                uint64_t splits) {
    judge_add(&trial->judge,
              &(ExecutedInstruction){opcode, times, times * lanes, times * lanes, splits, NULL},
              place);
}

/* Each warp loads 128 bytes. The other figures are sectors for each warp. */
static void load(Trial *trial, uint32_t place, WideCount sectors, WideCount from_dram) {
    Quantities memory = {.values = {[TALLY_GLOBAL_LOADS] = WARPS,
                                    [TALLY_GLOBAL_LOAD_BYTES] = 128ULL * WARPS,
                                    [TALLY_GLOBAL_LOAD_SECTORS] = sectors * WARPS,
                                    [TALLY_MODEL_L2_READ] = from_dram * WARPS,
                                    [TALLY_MODEL_DRAM_READ] = from_dram * WARPS}};
    judge_add(&trial->judge,
              &(ExecutedInstruction){"LDG", WARPS, 32ULL * WARPS, 32ULL * WARPS, 0, &memory},
              place);
}

/* Ends the trial. */
static bool finds(Trial *trial, FindingKind kind) {
    Buffer evidence = {0};
    bool found = judge_verdict(&trial->judge, kind, &trial->verdict, &evidence);
    assert_int_equal(found, evidence.size != 0);
    assert_true(!found || (trial->verdict.share > 0 && trial->verdict.share < 1));
    buffer_clear(&evidence);
    judge_clear(&trial->judge);
    return found;
}

static void a_stride_is_a_fault_unless_the_next_load_uses_the_rest(void **state) {
    (void)state;
    Trial trial;
    begin(&trial, 12 * SECTOR_NS * WARPS);
    load(&trial, 0, 4, 4);
    load(&trial, 1, 8, 8);
    assert_true(finds(&trial, FINDING_UNCOALESCED));
    assert_int_equal(trial.verdict.place_count, 1);
    assert_int_equal(trial.verdict.places[0], 1);
    assert_in_range((int)(100 * trial.verdict.share), 30, 33);

    begin(&trial, 8 * SECTOR_NS * WARPS);
    load(&trial, 0, 8, 8);
    load(&trial, 1, 8, 0);
    assert_false(finds(&trial, FINDING_UNCOALESCED));

    begin(&trial, 5 * SECTOR_NS * WARPS);
    load(&trial, 0, 5, 5);
    assert_false(finds(&trial, FINDING_UNCOALESCED));
}

static void a_loop_that_lanes_leave_is_blamed_on_its_own_branch(void **state) {
    (void)state;
    Trial trial;
    begin(&trial, 0);
    run(&trial, 0, "BRA", WARPS, 32, 1);
    run(&trial, 1, "FFMA", 100ULL * WARPS, 8, 0);
    run(&trial, 2, "BRA", 100ULL * WARPS, 8, WARPS);
    assert_true(finds(&trial, FINDING_DIVERGENCE));
    assert_int_equal(trial.verdict.places[0], 2);
}

static void waste_that_hides_behind_another_unit_saves_nothing(void **state) {
    (void)state;
    Trial trial;
    begin(&trial, 4 * SECTOR_NS * WARPS);
    load(&trial, 0, 4, 4);
    run(&trial, 1, "BRA", WARPS, 32, WARPS);
    run(&trial, 2, "FFMA", 40ULL * WARPS, 16, 0);
    assert_false(finds(&trial, FINDING_DIVERGENCE));
}

static void fp64_is_an_accident_only_among_conversions(void **state) {
    (void)state;
    for (uint64_t conversions = 1; conversions <= 100; conversions *= 100) {
        Trial trial;
        begin(&trial, 0);
        run(&trial, 0, "F2F", conversions * WARPS, 32, 0);
        run(&trial, 0, "DFMA", 1000ULL * WARPS, 32, 0);
        assert_int_equal(finds(&trial, FINDING_FP64), conversions == 100);
    }
}

static bool has_low_occupancy(double time_ns, WideCount bulk_loads) {
    Trial trial;
    begin(&trial, time_ns);
    trial.totals.values[QUANTITY_RESIDENT_WARPS] = 8;
    trial.totals.values[QUANTITY_WARP_SLOTS] = 64;
    trial.totals.values[TALLY_BULK_LOADS] = bulk_loads;
    load(&trial, 0, 4, 4);
    return finds(&trial, FINDING_OCCUPANCY);
}

static void few_warps_are_a_fault_only_where_the_gpu_waits_for_them(void **state) {
    (void)state;
    assert_true(has_low_occupancy(20 * SECTOR_NS * WARPS, 0));
    assert_false(has_low_occupancy(20 * SECTOR_NS * WARPS, 1));
    assert_false(has_low_occupancy(5 * SECTOR_NS * WARPS, 0));
    assert_false(has_low_occupancy(0, 0));
}

#define LAUNCHES 100

typedef struct {
    int64_t gap_ns;
    bool waits, copies, in_graph;
} Loop;

/* Of kernels that take 4 us. */
static const HostWait *wait_at(const void *waits, size_t index) {
    return &((const HostWait *)waits)[index];
}

static HostJudge judge_loop(Loop loop) {
    static HostWait waits[LAUNCHES];
    int64_t step = 4000 + loop.gap_ns;
    for (int i = 0; i < LAUNCHES; i++)
        waits[i] = (HostWait){i * step - 500, 5000, "wait"};
    HostJudge judge = {.wait_at = wait_at, .waits = waits, .wait_count = loop.waits ? LAUNCHES : 0};
    for (int i = 0; i < LAUNCHES; i++) {
        host_judge_add(&judge, &(GpuWork){.start_ns = i * step,
                                          .duration_ns = 4000,
                                          .called_ns = i * step - 1000,
                                          .in_graph = loop.in_graph});
        if (loop.copies)
            host_judge_add(&judge, &(GpuWork){.start_ns = i * step + 5000,
                                              .duration_ns = 1000,
                                              .called_ns = i * step + 5000,
                                              .kernel = WIRE_NONE,
                                              .bytes = 4,
                                              .from = WIRE_MEMORY_DEVICE,
                                              .to = WIRE_MEMORY_PAGEABLE});
    }
    host_judge_finish(&judge, 4000ULL * LAUNCHES);
    return judge;
}

static void gaps_are_blamed_on_launches_or_on_waits(void **state) {
    (void)state;
    assert_int_equal(judge_loop((Loop){.gap_ns = 8000}).launch_bound.count, LAUNCHES - 1);
    assert_int_equal(judge_loop((Loop){.gap_ns = 1000}).launch_bound.count, 0);
    assert_int_equal(judge_loop((Loop){.gap_ns = 80000}).launch_bound.count, 0);
    assert_int_equal(judge_loop((Loop){.gap_ns = 8000, .in_graph = true}).launch_bound.count, 0);
    HostJudge waiting = judge_loop((Loop){.gap_ns = 8000, .waits = true});
    assert_int_equal(waiting.launch_bound.count, 0);
    assert_int_equal(waiting.synchronising.saving_ns, 5000 * (LAUNCHES - 1));
    HostJudge reading = judge_loop((Loop){.gap_ns = 8000, .waits = true, .copies = true});
    assert_int_equal(reading.synchronising.count + reading.pageable.count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stride_is_a_fault_unless_the_next_load_uses_the_rest),
        cmocka_unit_test(a_loop_that_lanes_leave_is_blamed_on_its_own_branch),
        cmocka_unit_test(waste_that_hides_behind_another_unit_saves_nothing),
        cmocka_unit_test(fp64_is_an_accident_only_among_conversions),
        cmocka_unit_test(few_warps_are_a_fault_only_where_the_gpu_waits_for_them),
        cmocka_unit_test(gaps_are_blamed_on_launches_or_on_waits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
