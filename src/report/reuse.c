#include "report/reuse.h"

#include <stdlib.h>

#define MAX_LINES (1U << 16)
#define MOMENTS (4 * MAX_LINES)
#define WORDS (MOMENTS / 64)
#define SLOTS (2 * MAX_LINES)
/* To bound the time, the sample is halved after this many touches, unless it has few lines. */
#define TOUCHES_PER_LEVEL (1U << 22)
#define MIN_LINES 1024
#define MAX_LEVEL 40
/* Distances of fewer sampled lines than 2 to this power are mostly chance. */
#define VAGUE_BUCKETS 3

/* A line's distance is the number of lines whose last touch came at a later moment than its own. */
struct ReuseStack {
    unsigned level;
    uint32_t line_count, now, touches_at_level;
    uint64_t keys[MOMENTS];
    uint64_t latest[WORDS];   /* a bit for each moment that is its line's last */
    uint32_t tree[WORDS + 1]; /* Fenwick's, of the bits in each word */
    uint32_t slots[SLOTS];    /* by key: its last moment plus one, or 0 */
};

ReuseStack *reuse_stack_new(void) {
    return calloc(1, sizeof(ReuseStack));
}

unsigned reuse_stack_level(const ReuseStack *stack) {
    return stack->level;
}

static void flip_moment(ReuseStack *stack, uint32_t moment, int change) {
    stack->latest[moment / 64] ^= UINT64_C(1) << moment % 64;
    stack->line_count += (uint32_t)change;
    for (uint32_t node = moment / 64 + 1; node <= WORDS; node += node & -node)
        stack->tree[node] += (uint32_t)change;
}

static uint32_t lines_after(const ReuseStack *stack, uint32_t moment) {
    uint32_t up_to =
        (uint32_t)__builtin_popcountll(stack->latest[moment / 64] << (63 - moment % 64));
    for (uint32_t node = moment / 64; node; node &= node - 1)
        up_to += stack->tree[node];
    return stack->line_count - up_to;
}

static uint32_t *slot_of(ReuseStack *stack, uint64_t key) {
    uint32_t slot = (uint32_t)(key ^ key >> 24) % SLOTS;
    while (stack->slots[slot] && stack->keys[stack->slots[slot] - 1] != key)
        slot = (slot + 1) % SLOTS;
    return &stack->slots[slot];
}

static void push(ReuseStack *stack, uint32_t *slot, uint64_t key) {
    stack->keys[stack->now] = key;
    flip_moment(stack, stack->now, 1);
    *slot = ++stack->now;
}

/* Numbers the lines that are still followed from 0, in their order. */
static void compact(ReuseStack *stack) {
    uint32_t kept = 0;
    for (uint32_t moment = 0; moment < stack->now; moment++)
        if (stack->latest[moment / 64] >> moment % 64 & 1 &&
            reuse_follows(stack->keys[moment], stack->level))
            stack->keys[kept++] = stack->keys[moment];
    memset(stack->latest, 0, sizeof stack->latest);
    memset(stack->tree, 0, sizeof stack->tree);
    memset(stack->slots, 0, sizeof stack->slots);
    stack->line_count = stack->now = 0;
    for (uint32_t i = 0; i < kept; i++)
        push(stack, slot_of(stack, stack->keys[i]), stack->keys[i]);
}

static void touch(ReuseStack *stack, uint64_t key, ReuseSum *sum) {
    uint64_t weight = UINT64_C(1) << stack->level;
    if (stack->now && stack->keys[stack->now - 1] == key) {
        sum->touches[stack->level] += weight;
        return;
    }
    uint32_t *slot = slot_of(stack, key);
    if (*slot) {
        uint32_t distance = lines_after(stack, *slot - 1);
        sum->touches[stack->level + (distance ? 32 - (unsigned)__builtin_clz(distance) : 0)] +=
            weight;
        flip_moment(stack, *slot - 1, -1);
    } else if (stack->line_count < MAX_LINES) {
        sum->first_touches += weight;
    } else {
        return; /* at the last level, which only chosen addresses reach */
    }
    push(stack, slot, key);
}

void reuse_stack_touch(ReuseStack *stack, const uint64_t *keys, size_t count, ReuseSum *sum) {
    for (size_t i = 0; i < count; i++) {
        if (!reuse_follows(keys[i], stack->level))
            continue;
        touch(stack, keys[i], sum);
        stack->touches_at_level += stack->touches_at_level < TOUCHES_PER_LEVEL;
        bool thins =
            stack->level < MAX_LEVEL &&
            (stack->line_count == MAX_LINES ||
             (stack->touches_at_level == TOUCHES_PER_LEVEL && stack->line_count >= MIN_LINES));
        if (thins) {
            stack->level++;
            stack->touches_at_level = 0;
        }
        if (thins || stack->now == MOMENTS)
            compact(stack);
    }
    sum->level = stack->level > sum->level ? stack->level : sum->level;
}

void reuse_sum_finish(ReuseSum *sum) {
    unsigned first = sum->level ? sum->level + VAGUE_BUCKETS : 0;
    for (unsigned i = 0; i < first; i++) {
        sum->touches[first] += sum->touches[i];
        sum->touches[i] = 0;
    }
}
