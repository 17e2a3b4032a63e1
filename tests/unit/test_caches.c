#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/span.h"
#include "model/cached_lines.h"
#include "model/caches.h"

enum {
    L2_LINES = 1 << 16,
    L1_LINES = 512,
    SMS = 8,
    SECTORS = LINE_BYTES / SECTOR_BYTES,
    ONE_PARTITION = 86,
    TWO_PARTITIONS = 90,
    FIRST_LINE = 0x7e400000
};

/* A site's index is its kind. */
static const ModelSite sites[] = {
    {MODEL_LOAD, 4, 0},
    {MODEL_LOAD_PAST_L1, 4, MODEL_RESULTS},
    {MODEL_STORE, 4, 2 * MODEL_RESULTS},
    {MODEL_ATOMIC, 4, 3 * MODEL_RESULTS},
};

/* Samples as twins do. */
typedef struct {
    Caches *caches;
    uint64_t samples;
    unsigned level;
    bool steady; /* the level stays */
    uint64_t results[COUNT_OF(sites)][MODEL_RESULTS];
} Launch;

static Launch start(unsigned sm) {
    CacheShape shape = {(uint64_t)L2_LINES * LINE_BYTES, (uint64_t)L1_LINES * LINE_BYTES, SMS, sm};
    Launch launch = {.caches = caches_new(shape, sites, COUNT_OF(sites))};
    assert_non_null(launch.caches);
    return launch;
}

static void touch(Launch *launch, ModelKind kind, uint32_t line, unsigned sm, unsigned sectors,
                  unsigned lanes) {
    if (!line_is_sampled(FIRST_LINE + line, launch->level))
        return;
    caches_add(launch->caches,
               (LineSample){FIRST_LINE + line, kind, sm, launch->level, sectors, lanes});
    if (!launch->steady && ++launch->samples >> SAMPLES_PER_LEVEL_LOG2 > launch->level &&
        launch->samples >> LEVEL_LAG >> launch->level > 1)
        launch->level++;
}

static void sweep(Launch *launch, ModelKind kind, uint32_t lines, unsigned first_sm) {
    for (uint32_t line = 0; line < lines; line++)
        touch(launch, kind, line, (first_sm + line) % SMS, 0xf, 32);
}

static void finish(Launch *launch) {
    assert_true(caches_finish(launch->caches, (uint64_t *)launch->results));
    caches_free(launch->caches);
}

#define assert_near(value, wanted) assert_in_range(value, 95 * (wanted) / 100, 105 * (wanted) / 100)

static void l1_keeps_sectors_for_its_own_sm(void **state) {
    (void)state;
    Launch launch = start(ONE_PARTITION);
    touch(&launch, MODEL_LOAD, 0, 0, 0x1, 8);
    touch(&launch, MODEL_LOAD, 0, 0, 0x3, 16);
    touch(&launch, MODEL_LOAD, 0, 1, 0x1, 8);
    touch(&launch, MODEL_LOAD_PAST_L1, 0, 0, 0x5, 16);
    finish(&launch);
    const uint64_t cached[MODEL_RESULTS] = {[MODEL_LOADED] = 4,
                                            [MODEL_L2_READ] = 3,
                                            [MODEL_L2_READ_HIT] = 2,
                                            [MODEL_DRAM_READ] = 2,
                                            [MODEL_FOOTPRINT] = 2};
    const uint64_t uncached[MODEL_RESULTS] = {[MODEL_LOADED] = 2,
                                              [MODEL_L2_READ] = 2,
                                              [MODEL_L2_READ_HIT] = 1,
                                              [MODEL_DRAM_READ] = 2,
                                              [MODEL_FOOTPRINT] = 1};
    assert_memory_equal(launch.results[MODEL_LOAD], cached, sizeof cached);
    assert_memory_equal(launch.results[MODEL_LOAD_PAST_L1], uncached, sizeof uncached);
}

/* How many times four passes over the lines bring them to the level that `result` is about. */
static double times_fetched(unsigned sm, uint32_t lines, unsigned sm_step, ModelResult result) {
    Launch launch = start(sm);
    launch.level = 4;
    for (unsigned pass = 0; pass < 4; pass++)
        sweep(&launch, MODEL_LOAD, lines, pass * sm_step);
    finish(&launch);
    assert_near(launch.results[MODEL_LOAD][MODEL_LOADED], 4 * lines * SECTORS);
    assert_near(launch.results[MODEL_LOAD][MODEL_FOOTPRINT], lines * SECTORS);
    return (double)launch.results[MODEL_LOAD][result] / lines / SECTORS;
}

static void passes_hit_only_in_a_cache_that_holds_them(void **state) {
    (void)state;
    assert_near(100 * times_fetched(ONE_PARTITION, SMS * L1_LINES / 2, 0, MODEL_L2_READ), 100);
    assert_near(100 * times_fetched(ONE_PARTITION, SMS * L1_LINES * 2, 0, MODEL_L2_READ), 400);
    assert_near(100 * times_fetched(ONE_PARTITION, L2_LINES * 3 / 4, 2, MODEL_DRAM_READ), 100);
    assert_near(100 * times_fetched(ONE_PARTITION, L2_LINES * 3 / 2, 2, MODEL_DRAM_READ), 400);
}

static void copies_in_two_partitions_take_up_room(void **state) {
    (void)state;
    assert_near(100 * times_fetched(TWO_PARTITIONS, L2_LINES / 3, 2, MODEL_DRAM_READ), 100);
    assert_near(100 * times_fetched(TWO_PARTITIONS, L2_LINES, 2, MODEL_DRAM_READ), 400);
}

static void only_lines_that_leave_are_written(void **state) {
    (void)state;
    Launch small = start(TWO_PARTITIONS), large = start(TWO_PARTITIONS);
    sweep(&small, MODEL_STORE, L2_LINES / 4, 0);
    sweep(&large, MODEL_STORE, L2_LINES * 3, 0);
    finish(&small);
    finish(&large);
    assert_near(small.results[MODEL_STORE][MODEL_L2_WRITTEN], L2_LINES / 4 * SECTORS);
    assert_int_equal(small.results[MODEL_STORE][MODEL_DRAM_WRITTEN], 0);
    assert_near(large.results[MODEL_STORE][MODEL_DRAM_WRITTEN], L2_LINES * 2.5 * SECTORS);
    assert_int_equal(large.results[MODEL_STORE][MODEL_DRAM_READ], 0);
}

static void an_eviction_is_charged_to_the_writer(void **state) {
    (void)state;
    Launch launch = start(ONE_PARTITION);
    launch.level = 5;
    launch.steady = true;
    sweep(&launch, MODEL_ATOMIC, L2_LINES / 4, 0);
    sweep(&launch, MODEL_LOAD, L2_LINES * 2, 0);
    finish(&launch);
    for (ModelResult result = MODEL_L2_ATOMIC; result <= MODEL_FOOTPRINT; result++)
        assert_near(launch.results[MODEL_ATOMIC][result], L2_LINES / 4 * SECTORS);
    assert_int_equal(launch.results[MODEL_LOAD][MODEL_DRAM_WRITTEN], 0);
}

static uint64_t fills_after(unsigned quarters_written) {
    Launch launch = start(TWO_PARTITIONS);
    for (uint32_t line = 0; line < L2_LINES * 4; line++)
        for (unsigned quarter = 0; quarter < quarters_written; quarter++)
            touch(&launch, MODEL_STORE, line, quarter, 0x2, 2);
    finish(&launch);
    return launch.results[MODEL_STORE][MODEL_DRAM_READ];
}

static void a_sector_is_filled_unless_writes_complete_it(void **state) {
    (void)state;
    assert_near(fills_after(3), L2_LINES * 3.9);
    assert_int_equal(fills_after(4), 0);
}

static uint32_t line_up_to_level(unsigned level) {
    uint32_t line = 1;
    while (!line_is_sampled(line, level) || line_is_sampled(line, level + 1))
        line++;
    return line;
}

static void late_and_bad_samples_are_dropped(void **state) {
    (void)state;
    Launch launch = start(TWO_PARTITIONS);
    caches_add(launch.caches, (LineSample){line_up_to_level(3), MODEL_LOAD, 0, 3, 1, 1});
    caches_add(launch.caches, (LineSample){line_up_to_level(2), MODEL_LOAD, 0, 2, 1, 1});
    caches_add(launch.caches, (LineSample){line_up_to_level(4), MODEL_LOAD, UINT16_MAX, 2, 1, 1});
    caches_add(launch.caches, (LineSample){0, COUNT_OF(sites), 0, 3, 1, 1});
    caches_add(launch.caches, (LineSample){0, MODEL_LOAD, 0, UINT8_MAX, 1, 1});
    caches_add(launch.caches, (LineSample){0, MODEL_STORE, 0, 3, 0xf0, 0});
    finish(&launch);
    assert_int_equal(launch.results[MODEL_LOAD][MODEL_LOADED], 2 << 3);
    assert_int_equal(launch.results[MODEL_STORE][MODEL_L2_WRITTEN], 0);
}

static void larger_launches_start_at_higher_levels(void **state) {
    (void)state;
    assert_int_equal(caches_first_level(1), 0);
    assert_true(caches_first_level(1 << 16) > caches_first_level(1 << 12));
    assert_int_equal(caches_first_level(UINT64_MAX), caches_first_level(1 << 30));
}

static void only_unsampled_lines_are_forgotten(void **state) {
    (void)state;
    CachedLines lines = {0};
    for (uint32_t line = 0; line < 30000; line++)
        cached_lines_find(&lines, line, 2)->writer = line + 1;
    assert_true(lines.count < 20000);
    for (uint32_t line = 0; line < 30000; line++)
        if (line_is_sampled(line, 2))
            assert_int_equal(cached_lines_find(&lines, line, 2)->writer, line + 1);
    cached_lines_free(&lines);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(l1_keeps_sectors_for_its_own_sm),
        cmocka_unit_test(passes_hit_only_in_a_cache_that_holds_them),
        cmocka_unit_test(copies_in_two_partitions_take_up_room),
        cmocka_unit_test(only_lines_that_leave_are_written),
        cmocka_unit_test(an_eviction_is_charged_to_the_writer),
        cmocka_unit_test(a_sector_is_filled_unless_writes_complete_it),
        cmocka_unit_test(late_and_bad_samples_are_dropped),
        cmocka_unit_test(larger_launches_start_at_higher_levels),
        cmocka_unit_test(only_unsampled_lines_are_forgotten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
