/* Reading a command line. */
#ifndef WARPMETER_CLI_ARGUMENTS_H
#define WARPMETER_CLI_ARGUMENTS_H

#include "cli/command.h"
#include "metrics/selection.h"
#include "wire/settings.h"

/* `words` follow the command's name, end with NULL and are borrowed. Clear in either case. */
bool arguments_parse(Arguments *arguments, const Command *command, char **words, Status *status);
void arguments_clear(Arguments *arguments);

char *const *arguments_operands(const Arguments *arguments);
size_t arguments_operand_count(const Arguments *arguments);

/* The value given last ("" for an option that takes none), or NULL. */
const char *arguments_value(const Arguments *arguments, OptionId id);

/* Steps through an option's uses; `*position` starts at 0. */
const GivenOption *arguments_next_use(const Arguments *arguments, OptionId id, size_t *position);

/* These leave the result as it is if the option was not given. */
bool arguments_number(const Arguments *arguments, OptionId id, uint64_t *number, Status *status);
bool arguments_seconds(const Arguments *arguments, OptionId id, uint64_t *milliseconds,
                       Status *status);
/* As 500M or 2GiB. */
bool arguments_size(const Arguments *arguments, OptionId id, uint64_t *bytes, Status *status);
/* Appends a NumberRange for each part of each use, as in 3,10-19. */
bool arguments_ranges(const Arguments *arguments, OptionId id, Buffer *ranges, Status *status);
/* Takes every --space: a bit for each AccessSpace. */
bool arguments_spaces(const Arguments *arguments, uint32_t *spaces, Status *status);
/* The index of the value among those, separated by |, that the option's help shows. */
bool arguments_choice(const Arguments *arguments, OptionId id, int *choice, Status *status);
/* Takes every --metrics, and adds their text to `list` unless that is NULL. */
bool arguments_metrics(const Arguments *arguments, MetricSelection *selection, Buffer *list,
                       Status *status);
/* Takes every -k, --skip-library and --nvtx-include. */
bool arguments_filters(const Arguments *arguments, Settings *settings, Status *status);

#endif
