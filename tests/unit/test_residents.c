/* On random kernels, what probes add to uniform registers must fit there, and must all be flushed.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "planned_kernel.h"
#include "warp_model.h"

#include <inttypes.h>

enum {
    KERNELS = 1000,
    WARPS = 3,
    UNIFORM_REGISTERS = 64,
    FLUSH_KINDS = FLUSH_AHEAD + 1
};

typedef struct {
    PlannedKernel planned;
    uint64_t held[UNIFORM_REGISTERS]
                 [4]; /* by register, and by the byte at which a counter starts */
    uint32_t burnt;
    unsigned flushes[FLUSH_KINDS], widths[64 + 1];
} Check;

static bool is_in_tier(const Probe *probe, const Tier *tier) {
    return probe->counter >= tier->first && probe->counter < tier->first + tier->count;
}

/* The most that its kind of counter could add. */
static void add_to(Check *check, const Probe *probe, const Warp *warp) {
    const Placement *placement = &check->planned.placement;
    uint64_t *held = &check->held[probe->resident][probe->shift / 8];
    CountKind kind = BUFFER_ITEMS(&check->planned.plan.counters, Counter)[probe->counter].kind;
    *held += lanes_count(kind == COUNT_ABSENT ? ~warp->active : warp->active);
    uint64_t most = is_in_tier(probe, &placement->tiers[TIER_ONCE]) ? WARP_SIZE
                    : probe->bits < 64 ? (uint64_t)WARP_SIZE * (check->burnt + 1)
                                       : UINT64_MAX;
    if (*held > most || (probe->bits < 64 && most >> probe->bits))
        fail_msg("seed %" PRIu64 ": counter %u may overflow", check->planned.seed, probe->counter);
    check->widths[probe->bits]++;
}

static bool is_taken(Check *check, const Flush *flush, const Warp *warp) {
    Lanes leaving = warp_jumping(warp);
    switch (flush->kind) {
    case FLUSH_NO_FUEL:
        return check->burnt == fuel_for(check->planned.placement.tiers[TIER_LOOPED].bits);
    case FLUSH_LAST:
        return leaving == warp->active;
    case FLUSH_PARTING:
        return leaving && warp->active == UINT32_MAX;
    default:
        return true;
    }
}

static void flush_tier(Check *check, const Flush *flush, const Tier *tier) {
    for (unsigned i = 0; i < tier->pair_count; i++)
        if (flush->reached >> tier->pairs[i] / 2 & 1)
            memset(check->held[tier->pairs[i]], 0, 2 * sizeof check->held[0]);
}

static void observe(const Warp *warp, void *context) {
    Check *check = context;
    const Placement *placement = &check->planned.placement;
    for (size_t i = 0; i < BUFFER_COUNT(&placement->probes, Probe); i++) {
        const Probe *probe = &BUFFER_ITEMS(&placement->probes, Probe)[i];
        if (probe->site == warp->position && probe->resident)
            add_to(check, probe, warp);
    }
    for (size_t i = 0; i < BUFFER_COUNT(&placement->flushes, Flush); i++) {
        const Flush *flush = &BUFFER_ITEMS(&placement->flushes, Flush)[i];
        if (flush->site != warp->position)
            continue;
        bool taken = is_taken(check, flush, warp);
        for (int tier = 0; taken && tier < TIERS; tier++)
            if (flush->kind != FLUSH_NO_FUEL || tier == TIER_LOOPED)
                flush_tier(check, flush, &placement->tiers[tier]);
        if (flush->kind == FLUSH_NO_FUEL)
            check->burnt = taken ? 1 : check->burnt + 1;
        check->flushes[flush->kind] += taken;
        if (taken && flush->kind == FLUSH_LAST)
            return;
    }
}

static void expect_own_places(const Placement *placement) {
    uint32_t taken[UNIFORM_REGISTERS] = {0};
    taken[placement->row] = taken[placement->row + 1] = taken[placement->temporary] = UINT32_MAX;
    taken[placement->one] = taken[placement->fuel] = UINT32_MAX;
    for (size_t i = 0; i < BUFFER_COUNT(&placement->probes, Probe); i++) {
        const Probe *probe = &BUFFER_ITEMS(&placement->probes, Probe)[i];
        for (unsigned bit = probe->shift; probe->resident && bit < probe->shift + probe->bits;
             bit++) {
            assert_false(taken[probe->resident + bit / 32] >> bit % 32 & 1);
            taken[probe->resident + bit / 32] |= 1U << bit % 32;
        }
    }
}

/* Plans it again for a GPU with so few uniform registers that counters must be narrow. */
static void squeeze(PlannedKernel *planned, Arch *arch, unsigned uniform_registers) {
    Status status;
    *arch = *planned->program.arch;
    arch->uniform_registers = uniform_registers;
    planned->program.arch = arch;
    placement_clear(&planned->placement);
    plan_clear(&planned->plan);
    assert_true(plan_build(&planned->graph, TALLY_DEFAULT, &planned->plan, &status));
    planned->placed = placement_build(&planned->plan, PLACE_BEST, &planned->placement, &status);
}

static void residents_fit_and_are_flushed(void **state) {
    (void)state;
    static Check check;
    static const Check empty;
    for (uint64_t seed = 0; seed < KERNELS; seed++) {
        Status status;
        Arch arch;
        if (!planned_kernel_init(&check.planned, seed, TALLY_DEFAULT, PLACE_BEST, &status))
            fail_msg("seed %" PRIu64 ": %s", seed, status.message);
        if (seed % 2)
            squeeze(&check.planned, &arch, 11 + seed / 2 % 8);
        Random random = {~seed};
        for (unsigned i = 0; check.planned.placed && i < WARPS; i++) {
            expect_own_places(&check.planned.placement);
            check.burnt = 0;
            warp_run(&check.planned.kernel, i ? WARP_SIZE : 1 + random_below(&random, WARP_SIZE),
                     &random, observe, &check);
            if (memcmp(check.held, empty.held, sizeof check.held) != 0)
                fail_msg("seed %" PRIu64 ": a warp ended with counts in its registers", seed);
        }
        planned_kernel_clear(&check.planned);
    }
    for (int kind = 0; kind < FLUSH_KINDS; kind++)
        assert_true(check.flushes[kind] > 0);
    assert_true(check.widths[8] && check.widths[16] && check.widths[64]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(residents_fit_and_are_flushed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
