/* The code after a convergence region shares the count of warps of the code that opens it, unless
 * something in between can keep lanes from coming together. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "random_kernel.h"
#include "rewrite/plan.h"

enum {
    BAR = 0xb1d,
    BSYNC = 0x941,
    BREAK = 0x942,
    BSSY = 0x945,
    YIELD = 0x946,
    NO_TARGET = -1
};

/* The positions of `if (P0) inside;` in a region. */
enum {
    EARLIER = 1,
    BEFORE,
    OPENING,
    SKIP,
    INSIDE,
    CLOSING,
    AFTER,
    END,
    LENGTH
};

typedef struct {
    Word word;
    int target;
} Line;

static Word control(unsigned opcode, unsigned region) {
    return sass_guarded(PT, word_with(kernel_control_word(opcode, 0), FIELD(16, 4), region));
}

static Line jump_to(int target) {
    return (Line){sass_guarded(1, sass_branch()), target};
}

static Line plain(Word word) {
    return (Line){word, NO_TARGET};
}

static bool shares_in(Line earlier, Line before, Line inside, Line after, TallySet tallies) {
    const Line lines[LENGTH] = {plain(sass_move(STACK_POINTER, 0)),
                                earlier,
                                before,
                                {control(BSSY, 3), AFTER},
                                {sass_guarded(0, sass_branch()), CLOSING},
                                inside,
                                plain(control(BSYNC, 3)),
                                after,
                                plain(sass_exit())};
    const Arch *arch = arch_find(90);
    Word words[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        words[i] = lines[i].target == NO_TARGET
                       ? lines[i].word
                       : sass_with_distance(arch, opcode_find(arch, lines[i].word), lines[i].word,
                                            (int64_t)(lines[i].target - i - 1) * WORD_BYTES);
    Buffer bytes = small_cubin((Span){(const uint8_t *)words, sizeof words}, 32, (Span){0});
    Cubin cubin = {0};
    Program program = {0};
    Graph graph = {0};
    Plan plan = {0};
    Status status;
    bool shared = false;
    if (cubin_open(buffer_span(&bytes), &cubin, &status) &&
        program_load(&cubin, &(Buffer){0}, SMALL_KERNEL_SYMBOL, &program, &status) &&
        graph_build(&program, &graph, &status) && plan_build(&graph, tallies, &plan, &status))
        shared = plan.segments[graph.segment_of[AFTER]].leader == graph.segment_of[OPENING];
    else
        fail_msg("%s", status.message);
    plan_clear(&plan);
    graph_clear(&graph);
    program_clear(&program);
    cubin_close(&cubin);
    buffer_clear(&bytes);
    return shared;
}

static bool shares(Line before, Line inside, TallySet tallies) {
    return shares_in(plain(sass_nop()), before, inside, plain(sass_nop()), tallies);
}

static bool shares_between(Line earlier, Line before, Line after) {
    return shares_in(earlier, before, plain(sass_nop()), after, TALLY_DEFAULT);
}

static bool shares_around(Line inside) {
    return shares(plain(sass_nop()), inside, TALLY_DEFAULT);
}

static void plain_work_and_other_regions_keep_lanes_together(void **state) {
    (void)state;
    assert_true(shares_around(plain(sass_move(2, 0))));
    assert_true(shares_around(plain(control(BREAK, 4))));
    assert_true(shares_around(jump_to(CLOSING)));
}

static void lanes_that_may_leave_or_yield_do_not(void **state) {
    (void)state;
    assert_false(shares_around(plain(control(BREAK, 3))));
    assert_false(shares_around(plain(control(YIELD, 0))));
    assert_false(shares_around(plain(sass_guarded(1, sass_exit()))));
    assert_false(shares_around(jump_to(END)));
    assert_false(shares_around(jump_to(AFTER)));
    assert_false(shares_around(jump_to(INSIDE)));
    assert_false(shares_around(jump_to(OPENING)));
    assert_false(shares(plain(sass_nop()), plain(sass_nop()), TALLY_ALL));
}

static void nor_do_lanes_that_come_in_from_elsewhere(void **state) {
    (void)state;
    for (int target = INSIDE; target <= AFTER; target++)
        assert_false(shares(jump_to(target), plain(sass_nop()), TALLY_DEFAULT));
}

static void one_group_at_a_time_must_open_it(void **state) {
    (void)state;
    const Line nothing = plain(sass_nop()), yield = plain(control(YIELD, 0));
    const Line barrier = plain(control(BAR, 0)), again = jump_to(EARLIER);
    assert_true(shares_between(nothing, plain(sass_guarded(1, sass_exit())), nothing));
    assert_true(shares_between(nothing, nothing, again));
    assert_false(shares_between(yield, nothing, again));
    assert_false(shares_between(jump_to(OPENING), nothing, nothing));
    assert_false(shares_between(again, nothing, nothing));
    assert_false(shares_between(again, nothing, again));
    assert_true(shares_between(again, barrier, again));
    assert_false(shares_between(again, plain(sass_guarded(1, barrier.word)), again));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_work_and_other_regions_keep_lanes_together),
        cmocka_unit_test(lanes_that_may_leave_or_yield_do_not),
        cmocka_unit_test(nor_do_lanes_that_come_in_from_elsewhere),
        cmocka_unit_test(one_group_at_a_time_must_open_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
