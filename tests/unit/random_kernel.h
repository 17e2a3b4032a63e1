/* Seeded kernels with random control flow: loops, jump tables, calls, conditional exits, guards,
 * and loads and stores with and without scoreboards. */
#ifndef WARPMETER_TESTS_RANDOM_KERNEL_H
#define WARPMETER_TESTS_RANDOM_KERNEL_H

#include "sass/build.h"
#include "sass/decode.h"
#include "small_cubin.h"

enum {
    KERNEL_FUNCTIONS = 3,
    KERNEL_MAX_STATEMENTS = 24,
    KERNEL_MAX_WORDS = 2 * KERNEL_FUNCTIONS * KERNEL_MAX_STATEMENTS + 32,
    KERNEL_CASES = 3,
    KERNEL_SMALL_LIMIT = 24,
    KERNEL_RETURN_ADDRESS = 20,
};

typedef struct {
    uint64_t state;
} Random;

/* SplitMix64. */
static inline uint32_t random_below(Random *random, uint64_t bound) {
    uint64_t mixed = random->state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return (uint32_t)((mixed ^ mixed >> 31) % bound);
}

/* Only a loop's own branch goes backward, and only right after its predicate is set; a function
 * calls only later ones. So every run ends once comparisons come out false. */
typedef struct {
    Random random;
    unsigned registers, pairs, predicates;
    uint32_t count;
    Word words[KERNEL_MAX_WORDS];
    uint32_t targets[KERNEL_MAX_WORDS][KERNEL_CASES]; /* labels at first, and then positions */
    unsigned target_counts[KERNEL_MAX_WORDS];
    bool is_target[KERNEL_MAX_WORDS];
} RandomKernel;

static inline uint32_t kernel_pick(RandomKernel *kernel, uint32_t bound) {
    return random_below(&kernel->random, bound);
}

static inline unsigned kernel_pair(RandomKernel *kernel) {
    return 2 + 2 * kernel_pick(kernel, kernel->pairs);
}

static inline unsigned kernel_register(RandomKernel *kernel) {
    unsigned pair = kernel_pair(kernel);
    return pair + kernel_pick(kernel, 2);
}

/* PT, or one time in `odds` any predicate or its negation. */
static inline unsigned kernel_guard(RandomKernel *kernel, unsigned odds) {
    if (kernel_pick(kernel, odds))
        return PT;
    unsigned predicate = kernel_pick(kernel, 12) ? kernel_pick(kernel, kernel->predicates) : PT;
    return predicate + PREDICATE_NOT * kernel_pick(kernel, 2);
}

static inline Word *kernel_put(RandomKernel *kernel, unsigned guard, Word word) {
    word = word_with(sass_guarded(guard, word), FIELD_STALL, 1 + kernel_pick(kernel, 6));
    word = word_with(word, FIELD_WRITE_SCOREBOARD, NO_SCOREBOARD);
    word = word_with(word, FIELD_READ_SCOREBOARD, NO_SCOREBOARD);
    if (!kernel_pick(kernel, 4))
        word = word_with(word, FIELD_WAIT_MASK, kernel_pick(kernel, 1 << SCOREBOARDS));
    kernel->words[kernel->count] = word;
    return &kernel->words[kernel->count++];
}

static inline Word kernel_control_word(unsigned opcode, unsigned source) {
    return word_with((Word){opcode | (uint64_t)source << 24, 0}, FIELD_PREDICATE_IN, PT);
}

static inline void kernel_put_conditional(RandomKernel *kernel, unsigned odds, Word word) {
    word = word_with(word, FIELD_PREDICATE_IN, kernel_guard(kernel, 5));
    kernel_put(kernel, kernel_guard(kernel, odds), word);
}

static inline uint32_t kernel_label(unsigned function, unsigned statement) {
    return function * (KERNEL_MAX_STATEMENTS + 1) + statement;
}

/* Gives the last instruction one more target. */
static inline void kernel_aim(RandomKernel *kernel, uint32_t label) {
    uint32_t last = kernel->count - 1;
    kernel->targets[last][kernel->target_counts[last]++] = label;
}

static inline void kernel_put_access(RandomKernel *kernel) {
    bool load = kernel_pick(kernel, 2);
    Word word = {load ? 0x381 : 0x386, load ? 0xe0900 : 0x900};
    word = word_with(word, FIELD_SOURCE_A, kernel_pair(kernel));
    word = word_with(word, load ? FIELD_DESTINATION : FIELD_SOURCE_B, kernel_register(kernel));
    if (load)
        word = word_with(word, FIELD(64, 4), kernel_guard(kernel, 5) ^ PT);
    Word *put = kernel_put(kernel, kernel_guard(kernel, 2), word);
    if (load && kernel_pick(kernel, 4))
        *put = word_with(*put, FIELD_WRITE_SCOREBOARD, kernel_pick(kernel, SCOREBOARDS));
    if (kernel_pick(kernel, 2))
        *put = word_with(*put, FIELD_READ_SCOREBOARD, kernel_pick(kernel, SCOREBOARDS));
}

static inline void kernel_put_work(RandomKernel *kernel) {
    unsigned guard = kernel_guard(kernel, 2), to = kernel_register(kernel);
    unsigned a = kernel_register(kernel), b = kernel_register(kernel);
    unsigned predicate = kernel_pick(kernel, kernel->predicates), uniform = 30 + to;
    const Word choices[] = {
        sass_equals(predicate, a, 0, PT),
        sass_equals(predicate, b, 0, PT),
        sass_move(to, 0),
        sass_logic(to, PT, LOGIC_XOR, a, b),
        sass_uniform_and(uniform, 30 + a, 1),
        sass_uniform_vote(VOTE_ANY, URZ, predicate, PT),
        kernel_control_word(0x946, 0), /* YIELD */
    };
    kernel_put(kernel, guard, choices[kernel_pick(kernel, COUNT_OF(choices))]);
}

static inline void kernel_put_statement(RandomKernel *kernel, unsigned function, unsigned statement,
                                        unsigned length) {
    unsigned choice = kernel_pick(kernel, 24), predicate = kernel_pick(kernel, kernel->predicates);
    unsigned forward_targets = 0;
    if (choice < 3) {
        kernel_put_conditional(kernel, choice ? 1 : 2, sass_branch());
        forward_targets = 1;
    } else if (choice < 5) {
        kernel_put(kernel, PT, sass_equals(predicate, kernel_register(kernel), 0, PT));
        kernel_put(kernel, predicate, sass_branch());
        kernel_aim(kernel, kernel_label(function, kernel_pick(kernel, statement + 1)));
    } else if (choice == 5) {
        /* BRA.U, on a uniform predicate. */
        kernel_put(kernel, PT,
                   word_with(kernel_control_word(0x547, predicate), FIELD_UNIFORM_FORM, 1));
        forward_targets = 1;
    } else if (choice == 6) {
        kernel_put_conditional(kernel, 2, kernel_control_word(0x949, kernel_pair(kernel)));
        forward_targets = KERNEL_CASES;
    } else if (choice == 7) {
        kernel_put_conditional(kernel, 1, sass_exit());
    } else if (choice < 10 && function + 1 < KERNEL_FUNCTIONS) {
        kernel_put_conditional(kernel, 2, kernel_control_word(0x944, 0));
        unsigned callee = function + 1 + kernel_pick(kernel, KERNEL_FUNCTIONS - function - 1);
        kernel_aim(kernel, kernel_label(callee, 0));
    } else if (choice == 10 && function) {
        kernel_put_conditional(kernel, 1, kernel_control_word(0x950, KERNEL_RETURN_ADDRESS));
    } else if (choice < 14) {
        kernel_put_access(kernel);
    } else {
        kernel_put_work(kernel);
    }
    while (forward_targets--)
        kernel_aim(kernel,
                   kernel_label(function, statement + 1 + kernel_pick(kernel, length - statement)));
}

/* Jump tables and returns add a register to the start of the section. */
static inline void kernel_link(RandomKernel *kernel, const uint32_t *labels) {
    const Arch *arch = arch_find(90);
    for (uint32_t i = 0; i < kernel->count; i++) {
        for (unsigned j = 0; j < kernel->target_counts[i]; j++) {
            kernel->targets[i][j] = labels[kernel->targets[i][j]];
            kernel->is_target[kernel->targets[i][j]] = true;
        }
        int64_t target = kernel->target_counts[i] == 1 ? kernel->targets[i][0] : 0;
        kernel->words[i] = sass_with_distance(arch, opcode_find(arch, kernel->words[i]),
                                              kernel->words[i], (target - i - 1) * WORD_BYTES);
    }
}

/* One in four gives up registers with setmaxnreg as it starts. */
static inline void random_kernel(uint64_t seed, RandomKernel *kernel) {
    *kernel = (RandomKernel){.random = {seed}};
    bool shrinks = !kernel_pick(kernel, 4);
    kernel->pairs = shrinks ? 10 : 3 + kernel_pick(kernel, 12);
    kernel->predicates = 1 + kernel_pick(kernel, PT);
    kernel->registers = shrinks ? 64 : 32;
    kernel_put(kernel, PT, sass_move(STACK_POINTER, 0));
    if (shrinks)
        kernel_put(kernel, PT, (Word){0x9c8 | (uint64_t)KERNEL_SMALL_LIMIT << 32, 0x80e0500});
    uint32_t labels[KERNEL_FUNCTIONS * (KERNEL_MAX_STATEMENTS + 1)] = {0};
    for (unsigned function = 0; function < KERNEL_FUNCTIONS; function++) {
        unsigned length = 1 + kernel_pick(kernel, KERNEL_MAX_STATEMENTS);
        for (unsigned statement = 0; statement < length; statement++) {
            labels[kernel_label(function, statement)] = kernel->count;
            kernel_put_statement(kernel, function, statement, length);
        }
        labels[kernel_label(function, length)] = kernel->count;
        /* Reading every register at the end leaves none dead on the way there. */
        if (!function && !kernel_pick(kernel, 2))
            for (unsigned pair = 2; pair < 2 + 2 * kernel->pairs; pair += 2)
                kernel_put(kernel, PT, sass_logic(RZ, PT, LOGIC_OR, pair, pair + 1));
        kernel_put(kernel, PT,
                   function ? kernel_control_word(0x950, KERNEL_RETURN_ADDRESS) : sass_exit());
    }
    kernel_link(kernel, labels);
}

static inline Buffer random_kernel_cubin(const RandomKernel *kernel) {
    Buffer tables = {0};
    for (uint32_t i = 0; i < kernel->count; i++) {
        if (kernel->target_counts[i] != KERNEL_CASES)
            continue;
        const uint32_t header[] = {i * WORD_BYTES, 0, KERNEL_CASES};
        buffer_append(&tables, header, sizeof header);
        for (unsigned j = 0; j < KERNEL_CASES; j++)
            BUFFER_PUSH(&tables, uint32_t, kernel->targets[i][j] * WORD_BYTES);
    }
    Span code = {(const uint8_t *)kernel->words, kernel->count * sizeof(Word)};
    Buffer cubin = small_cubin(code, kernel->registers, buffer_span(&tables));
    buffer_clear(&tables);
    return cubin;
}

#endif
