/* On random kernels, no probe may spoil a register that the program reads later, or touch one that
 * a load or store still uses. What a probe touches is read from its own instructions. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "planned_kernel.h"
#include "rewrite/flushes.h"
#include "warp_model.h"

#include <inttypes.h>

enum {
    KERNELS = 600,
    WARPS = 4,
    RESERVED_REGISTERS = 2
};

/* Of all the probes before one instruction. */
typedef struct {
    RegisterSet spoilt;   /* written and not put back */
    RegisterSet borrowed; /* written, but saved first and put back */
    unsigned awaited;     /* the scoreboards waited for before anything is saved on the stack */
} Footprint;

typedef struct {
    RegisterSet spoilt;
    RegisterSet awaiting[SCOREBOARDS];
    RegisterSet unguarded_sources, unguarded_results; /* in flight with no scoreboard */
} Lane;

typedef struct {
    PlannedKernel planned;
    Footprint footprints[KERNEL_MAX_WORDS];
    Lane lanes[WARP_SIZE];
    unsigned register_count;
    unsigned spoiling, borrowing; /* probes that ran */
} Check;

static void add_footprint(Footprint *footprint, const Buffer *words) {
    RegisterSet written = {0}, saved = {0}, restored = {0};
    unsigned waited = 0, awaited = (1U << SCOREBOARDS) - 1;
    for (size_t i = 0; i < BUFFER_COUNT(words, Word); i++) {
        Instruction instruction;
        assert_true(sass_decode(arch_find(90), BUFFER_ITEMS(words, Word)[i], &instruction));
        const char *name = instruction.opcode->name;
        waited |= (unsigned)word_get(instruction.word, FIELD_WAIT_MASK);
        if (!strcmp(name, "STL"))
            awaited &= waited;
        if (!strcmp(name, "STL") || !strcmp(name, "P2R")) {
            registers_remove_all(&instruction.reads, &written);
            registers_add_all(&saved, &instruction.reads);
        }
        registers_add_all(&written, &instruction.writes);
        registers_remove_all(&restored, &instruction.writes);
        if (!strcmp(name, "LDL") || !strcmp(name, "R2P"))
            registers_add_all(&restored, &instruction.writes);
    }
    for (int i = 0; i < REGISTER_SET_WORDS; i++) {
        footprint->borrowed.bits[i] |= saved.bits[i] & restored.bits[i];
        footprint->spoilt.bits[i] |= written.bits[i] & ~(saved.bits[i] & restored.bits[i]);
    }
    footprint->awaited &= awaited;
}

static void find_footprints(Check *check) {
    const Placement *placement = &check->planned.placement;
    Probes probes = {.plan = &check->planned.plan,
                     .placement = placement,
                     .table = {.parameter_offset = 0x218, .row_count = 16, .row_bytes = 4096}};
    for (uint32_t i = 0; i < KERNEL_MAX_WORDS; i++)
        check->footprints[i] = (Footprint){.awaited = UINT32_MAX};
    Writer writer = {.arch = arch_find(90)};
    probes_write_prologue(&probes, &writer);
    add_footprint(&check->footprints[0], &writer.words);
    for (size_t i = 0; i < BUFFER_COUNT(&placement->probes, Probe); i++) {
        const Probe *probe = &BUFFER_ITEMS(&placement->probes, Probe)[i];
        if (probe->saves)
            writer.words.size = 0;
        Increments increments = {.placement = placement, .writer = &writer};
        uint32_t branch = probes_write(&probes, probe, &increments);
        increments_finish(&increments);
        if (branch != NO_BRANCH)
            probes_write_detour(&probes, (ProbeDetour){probe, branch}, &writer);
        if (probe->restores)
            add_footprint(&check->footprints[probe->site], &writer.words);
    }
    for (size_t i = 0; i < BUFFER_COUNT(&placement->flushes, Flush); i++) {
        const Flush *flush = &BUFFER_ITEMS(&placement->flushes, Flush)[i];
        writer.words.size = 0;
        Increments increments = {.placement = placement, .writer = &writer};
        FlushDetour detour = flush_write_test(&probes, flush, &increments);
        Buffer returning = {0};
        if (flush->kind != FLUSH_LAST)
            buffer_append(&returning, &detour, sizeof detour);
        flush_write_detours(&probes, &returning, &writer, NULL);
        buffer_clear(&returning);
        add_footprint(&check->footprints[flush->site], &writer.words);
    }
    buffer_clear(&writer.words);
}

static void expect_apart(const Check *check, const Warp *warp, const RegisterSet *a,
                         const RegisterSet *b, const char *complaint) {
    for (int i = 0; i < REGISTER_SET_WORDS; i++)
        if (a->bits[i] & b->bits[i])
            fail_msg("seed %" PRIu64 ", instruction %u: register %d %s", check->planned.seed,
                     warp->position, 64 * i + __builtin_ctzll(a->bits[i] & b->bits[i]), complaint);
}

static void pass_probes(const Check *check, const Warp *warp, Lane *lane) {
    const Footprint *footprint = &check->footprints[warp->position];
    RegisterSet in_flight = lane->unguarded_sources;
    registers_add_all(&in_flight, &lane->unguarded_results);
    for (unsigned i = 0; i < SCOREBOARDS; i++) {
        expect_apart(check, warp, &footprint->spoilt, &lane->awaiting[i], "is in flight");
        if (!(footprint->awaited >> i & 1))
            registers_add_all(&in_flight, &lane->awaiting[i]);
    }
    expect_apart(check, warp, &footprint->spoilt, &in_flight, "is in flight");
    expect_apart(check, warp, &footprint->borrowed, &in_flight, "is saved while in flight");
    registers_add_all(&lane->spoilt, &footprint->spoilt);
}

/* A program that reads a result, or overwrites a source, knows that the access is done with it. */
static void track_accesses(const Instruction *instruction, Lane *lane) {
    registers_remove_all(&lane->unguarded_results, &instruction->reads);
    registers_remove_all(&lane->unguarded_results, &instruction->writes);
    registers_remove_all(&lane->unguarded_sources, &instruction->writes);
    for (unsigned i = 0; i < SCOREBOARDS; i++)
        registers_remove_all(&lane->awaiting[i], &instruction->writes);
    if (instruction->opcode->space == SPACE_NONE)
        return;
    uint64_t results = word_get(instruction->word, FIELD_WRITE_SCOREBOARD);
    uint64_t sources = word_get(instruction->word, FIELD_READ_SCOREBOARD);
    if (sources == NO_SCOREBOARD)
        sources = results;
    RegisterSet read = registers_general(&instruction->reads);
    registers_add_all(
        sources == NO_SCOREBOARD ? &lane->unguarded_sources : &lane->awaiting[sources], &read);
    registers_add_all(results == NO_SCOREBOARD ? &lane->unguarded_results
                                               : &lane->awaiting[results],
                      &instruction->writes);
}

static void execute(const Check *check, const Warp *warp, Lane *lane, bool on) {
    const Instruction *instruction = &warp->instruction;
    RegisterSet read = on ? instruction->reads : (RegisterSet){0};
    registers_add(&read, instruction_guard_register(instruction));
    expect_apart(check, warp, &read, &lane->spoilt, "is read after a probe spoilt it");
    for (unsigned i = 0; i < SCOREBOARDS; i++)
        if (word_get(instruction->word, FIELD_WAIT_MASK) >> i & 1)
            lane->awaiting[i] = (RegisterSet){0};
    if (on) {
        registers_remove_all(&lane->spoilt, &instruction->writes);
        track_accesses(instruction, lane);
    }
}

static void observe(const Warp *warp, void *context) {
    Check *check = context;
    const Footprint *footprint = &check->footprints[warp->position];
    unsigned spoilt_end = registers_general_end(&footprint->spoilt);
    unsigned borrowed_end = registers_general_end(&footprint->borrowed);
    assert_in_range(spoilt_end, 0, check->register_count - RESERVED_REGISTERS);
    assert_in_range(borrowed_end, 0, check->register_count - RESERVED_REGISTERS);
    assert_false(registers_has(&footprint->spoilt, STACK_POINTER));
    check->spoiling += spoilt_end > 0;
    check->borrowing += borrowed_end > 0;
    FOR_LANES(lane, warp->active) {
        pass_probes(check, warp, &check->lanes[lane]);
        execute(check, warp, &check->lanes[lane], warp->on >> lane & 1);
    }
    if (warp->instruction.opcode->effect == DOES_SET_REGISTER_LIMIT)
        check->register_count = KERNEL_SMALL_LIMIT;
}

static void check_kernels(PlacementStyle style) {
    static Check check;
    unsigned placed = 0;
    check.spoiling = check.borrowing = 0;
    for (uint64_t seed = 0; seed < KERNELS; seed++) {
        Status status;
        if (!planned_kernel_init(&check.planned, seed, TALLY_DEFAULT, style, &status))
            fail_msg("seed %" PRIu64 ": %s", seed, status.message);
        placed += check.planned.placed;
        if (check.planned.placed)
            find_footprints(&check);
        else
            assert_non_null(strstr(status.message, "no register"));
        Random random = {~seed};
        for (unsigned i = 0; check.planned.placed && i < WARPS; i++) {
            memset(check.lanes, 0, sizeof check.lanes);
            check.register_count = check.planned.placement.registers;
            warp_run(&check.planned.kernel, WARP_SIZE, &random, observe, &check);
        }
        planned_kernel_clear(&check.planned);
    }
    assert_in_range(placed, KERNELS * 3 / 4, KERNELS);
    assert_true(check.spoiling > 0);
    assert_true(check.borrowing > 0);
}

static void the_best_probes_spare_the_program(void **state) {
    (void)state;
    check_kernels(PLACE_BEST);
}

static void plain_probes_spare_the_program(void **state) {
    (void)state;
    check_kernels(PLACE_PLAINLY);
}

static void spilling_probes_spare_the_program(void **state) {
    (void)state;
    check_kernels(PLACE_SPILLING);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_best_probes_spare_the_program),
        cmocka_unit_test(plain_probes_spare_the_program),
        cmocka_unit_test(spilling_probes_spare_the_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
