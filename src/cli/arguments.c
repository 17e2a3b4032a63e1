#include "cli/arguments.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "report/access_filter.h"
#include "wire/filter.h"

static const Option help_option = {OPTION_HELP, 'h', "help", NULL, NULL};

static const Option *find_option(const Command *command, char letter, const char *name) {
    for (const Option *option = command->options;; option++) {
        const Option *candidate = option->name ? option : &help_option;
        if (name ? text_equal(candidate->name, name) : candidate->letter == letter)
            return candidate;
        if (!option->name)
            return NULL;
    }
}

static bool refuse_option(const Command *command, const char *dashes, const char *name,
                          Status *status) {
    Suggestion suggestion = {.typed = name};
    for (const Option *option = command->options; option->name; option++)
        suggestion_offer(&suggestion, option->name);
    if (suggestion.best[0])
        return status_fail(status, "unknown option '%s%s'; did you mean '--%s'?", dashes, name,
                           suggestion.best);
    return status_fail(status, "unknown option '%s%s'; 'warpmeter %s --help' lists the options",
                       dashes, name, command->name);
}

/* `attached` is a value in the option's own word; without one, the next word is taken. */
static bool take(Arguments *arguments, const Option *option, const char *attached, char ***words,
                 Status *status) {
    if (attached && !option->value)
        return status_fail(status, "--%s takes no value", option->name);
    const char *value = !option->value ? "" : attached ? attached : *++*words;
    if (!value || (option->value && !*value))
        return status_fail(status, "--%s needs a value: %s", option->name, option->value);
    BUFFER_PUSH(&arguments->options, GivenOption, option, value);
    return true;
}

static bool parse_long(Arguments *arguments, const Command *command, char ***words,
                       Status *status) {
    const char *word = **words + 2, *equals = strchr(word, '=');
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    const Option *option = find_option(command, 0, name);
    if (!option)
        return refuse_option(command, "--", name, status);
    return take(arguments, option, equals ? equals + 1 : NULL, words, status);
}

static bool parse_letters(Arguments *arguments, const Command *command, char ***words,
                          Status *status) {
    const char *word = **words + 1;
    /* Read as letters, "-metrics" would be -m etrics. */
    if (find_option(command, 0, word))
        return refuse_option(command, "-", word, status);
    for (const char *letter = word; *letter; letter++) {
        const Option *option = find_option(command, *letter, NULL);
        if (!option)
            return refuse_option(command, "-", word, status);
        if (option->value)
            return take(arguments, option, letter[1] ? letter + 1 : NULL, words, status);
        if (!take(arguments, option, NULL, words, status))
            return false;
    }
    return true;
}

bool arguments_parse(Arguments *arguments, const Command *command, char **words, Status *status) {
    *arguments = (Arguments){0};
    for (bool options_ended = false; *words; words++) {
        const char *word = *words;
        if (options_ended || word[0] != '-' || !word[1]) {
            BUFFER_PUSH(&arguments->operands, char *, *words);
            options_ended = options_ended || command->runs_program;
        } else if (text_equal(word, "--")) {
            options_ended = true;
        } else if (!(word[1] == '-' ? parse_long : parse_letters)(arguments, command, &words,
                                                                  status)) {
            return false;
        }
    }
    BUFFER_PUSH(&arguments->operands, char *, NULL);
    return !(arguments->options.failed || arguments->operands.failed) || status_no_memory(status);
}

void arguments_clear(Arguments *arguments) {
    buffer_clear(&arguments->options);
    buffer_clear(&arguments->operands);
}

char *const *arguments_operands(const Arguments *arguments) {
    return BUFFER_ITEMS(&arguments->operands, char *);
}

size_t arguments_operand_count(const Arguments *arguments) {
    return BUFFER_COUNT(&arguments->operands, char *) - 1;
}

/* Steps through the uses of one option; `*position` starts at 0. */
const GivenOption *arguments_next_use(const Arguments *arguments, OptionId id, size_t *position) {
    while (*position < BUFFER_COUNT(&arguments->options, GivenOption)) {
        const GivenOption *given = &BUFFER_ITEMS(&arguments->options, GivenOption)[(*position)++];
        if (given->option->id == id)
            return given;
    }
    return NULL;
}

static const GivenOption *last_use(const Arguments *arguments, OptionId id) {
    const GivenOption *last = NULL;
    size_t position = 0;
    for (const GivenOption *given; (given = arguments_next_use(arguments, id, &position));)
        last = given;
    return last;
}

const char *arguments_value(const Arguments *arguments, OptionId id) {
    const GivenOption *given = last_use(arguments, id);
    return given ? given->value : NULL;
}

bool arguments_number(const Arguments *arguments, OptionId id, uint64_t *number, Status *status) {
    const GivenOption *given = last_use(arguments, id);
    if (!given)
        return true;
    errno = 0;
    *number = strtoull(given->value, NULL, 10);
    if (errno || given->value[strspn(given->value, "0123456789")])
        return status_fail(status, "--%s needs a whole number, 0 or more, not '%s'",
                           given->option->name, given->value);
    return true;
}

bool arguments_seconds(const Arguments *arguments, OptionId id, uint64_t *milliseconds,
                       Status *status) {
    const GivenOption *given = last_use(arguments, id);
    if (!given)
        return true;
    char *end;
    double seconds = strtod(given->value, &end);
    if (*end || !(seconds >= 0.001 && seconds <= 1e9))
        return status_fail(status, "--%s needs a number of seconds, such as 30 or 0.5, not '%s'",
                           given->option->name, given->value);
    *milliseconds = (uint64_t)llround(seconds * 1000);
    return true;
}

bool arguments_size(const Arguments *arguments, OptionId id, uint64_t *bytes, Status *status) {
    static const char prefixes[] = "KMGT";
    const GivenOption *given = last_use(arguments, id);
    if (!given)
        return true;
    char *unit;
    double size = strtod(given->value, &unit);
    bool plain = (size_t)(unit - given->value) == strspn(given->value, "0123456789.");
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix) {
        bool binary = *++unit == 'i';
        size *= pow(binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
        unit += binary;
    }
    if (!plain || (*unit && strcasecmp(unit, "B") != 0) || !(size >= 1 && size < 0x1p63))
        return status_fail(status, "--%s needs a size, such as 500M or 2G, not '%s'",
                           given->option->name, given->value);
    *bytes = (uint64_t)llround(size);
    return true;
}

static bool take_digits(const char **text, uint64_t *number) {
    char *end;
    errno = 0;
    *number = strtoull(*text, &end, 10);
    bool valid = isdigit((unsigned char)**text) && !errno;
    *text = end;
    return valid;
}

static bool take_ranges(const char *text, Buffer *ranges) {
    for (;; text++) {
        NumberRange range;
        if (!take_digits(&text, &range.first))
            return false;
        range.last = range.first;
        if (*text == '-') {
            text++;
            if (!take_digits(&text, &range.last) || range.last < range.first)
                return false;
        }
        buffer_append(ranges, &range, sizeof range);
        if (*text != ',')
            return !*text;
    }
}

bool arguments_ranges(const Arguments *arguments, OptionId id, Buffer *ranges, Status *status) {
    size_t position = 0;
    for (const GivenOption *given; (given = arguments_next_use(arguments, id, &position));)
        if (!take_ranges(given->value, ranges))
            return status_fail(status, "--%s needs numbers from 0, such as 3 or 0,5-9, not '%s'",
                               given->option->name, given->value);
    return !ranges->failed || status_no_memory(status);
}

static bool spells(const char *text, size_t length, const char *name) {
    return strlen(name) == length && memcmp(text, name, length) == 0;
}

bool arguments_spaces(const Arguments *arguments, uint32_t *spaces, Status *status) {
    size_t position = 0;
    uint32_t chosen = 0;
    for (const GivenOption *given;
         (given = arguments_next_use(arguments, OPTION_SPACE, &position));) {
        const char *name = given->value;
        do {
            size_t length = strcspn(name, ",");
            int space = 0;
            while (space < ACCESS_SPACES && !spells(name, length, access_space_names[space]))
                space++;
            if (space == ACCESS_SPACES)
                return status_fail(status,
                                   "--space takes global, local, shared or unseen, not '%.*s'",
                                   (int)length, name);
            *spaces = chosen |= 1U << space;
            name += length;
        } while (*name++);
    }
    return true;
}

bool arguments_choice(const Arguments *arguments, OptionId id, int *choice, Status *status) {
    const GivenOption *given = last_use(arguments, id);
    if (!given)
        return true;
    const char *name = given->option->value;
    for (*choice = 0; *name; ++*choice) {
        size_t length = strcspn(name, "|");
        if (spells(name, length, given->value))
            return true;
        name += length + (name[length] == '|');
    }
    return status_fail(status, "--%s takes %s, not '%s'", given->option->name, given->option->value,
                       given->value);
}

bool arguments_metrics(const Arguments *arguments, MetricSelection *selection, Buffer *list,
                       Status *status) {
    size_t position = 0;
    for (const GivenOption *given;
         (given = arguments_next_use(arguments, OPTION_METRICS, &position));) {
        if (!selection_add_list(selection, given->value, status))
            return false;
        if (list)
            text_format(list, "%s%s", list->size ? "," : "", given->value);
    }
    return true;
}

static bool take_patterns(const Arguments *arguments, OptionId id, const char **patterns,
                          uint32_t *count, Status *status) {
    size_t position = 0;
    for (const GivenOption *given; (given = arguments_next_use(arguments, id, &position));) {
        if (*count == WIRE_MAX_PATTERNS)
            return status_fail(status, "--%s can be given at most %d times; use wider patterns",
                               given->option->name, WIRE_MAX_PATTERNS);
        if (id == OPTION_KERNEL && !filter_check_kernel_pattern(given->value, status))
            return false;
        if (id == OPTION_NVTX_INCLUDE && !filter_check_range_pattern(given->value, status))
            return false;
        patterns[(*count)++] = given->value;
    }
    return true;
}

bool arguments_filters(const Arguments *arguments, Settings *settings, Status *status) {
    return take_patterns(arguments, OPTION_KERNEL, settings->kernels, &settings->kernel_count,
                         status) &&
           take_patterns(arguments, OPTION_SKIP_LIBRARY, settings->skipped_libraries,
                         &settings->skipped_library_count, status) &&
           take_patterns(arguments, OPTION_NVTX_INCLUDE, settings->nvtx_ranges,
                         &settings->nvtx_range_count, status);
}
