/* For the programs that call every builder. A line a call: the call, its word for the target that
 * is named on the command line, and the text that it means on Hopper. */
#ifndef WARPMETER_TESTS_MEANINGS_H
#define WARPMETER_TESTS_MEANINGS_H

#include "sass/build.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define NOT PREDICATE_NOT
#define MEANS(call, text) print_word(#call, call, text)

static const Arch *target;

static inline bool choose_target(int argc, char **argv) {
    target = argc == 2 ? arch_find((unsigned)strtoul(argv[1], NULL, 10)) : NULL;
    if (!target)
        fprintf(stderr, "usage: %s SM\n", argv[0]);
    return target;
}

static inline void print_word(const char *call, Word word, const char *text) {
    word = word_with(sass_for_target(target, word), FIELD_STALL, 5);
    word = word_with(word, FIELD_WRITE_SCOREBOARD, NO_SCOREBOARD);
    word = word_with(word, FIELD_READ_SCOREBOARD, NO_SCOREBOARD);
    printf("%s\t%016" PRIx64 "%016" PRIx64 "\t%s\n", call, word.high, word.low, text);
}

#endif
