#include "cli/nvprof_scopes.h"

#include <regex.h>
#include <stdarg.h>
#include <stdlib.h>

#include "wire/filter.h"

#define DIGITS "0123456789"
#define REGEX_FLAGS (REG_EXTENDED | REG_NOSUB)

const NvprofEvent nvprof_events[] = {
    {"inst_executed", "inst_executed"},
    {"thread_inst_executed", "thread_inst_executed"},
    {"not_predicated_off_thread_inst_executed", "not_predicated_off_thread_inst_executed"},
    {"branch", "branch"},
    {"divergent_branch", "divergent_branch"},
    {"warps_launched", "warps_launched"},
    {"threads_launched", "threads_launched"},
    {"sm_cta_launched", "blocks_launched"},
    {0},
};

void nvprof_notice(Buffer *notices, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    buffer_append_string(notices, text);
}

bool nvprof_scope_devices(NvprofScopes *scopes, const char *list, Status *status) {
    uint64_t devices = text_equal(list, "all") ? NVPROF_ALL_DEVICES : 0;
    for (const char *at = list; devices != NVPROF_ALL_DEVICES; at++) {
        size_t length = strspn(at, DIGITS);
        unsigned long ordinal = strtoul(at, NULL, 10);
        at += length;
        if (!length || ordinal >= NVPROF_MAX_DEVICES || (*at && *at != ','))
            return status_fail(status, "--devices takes ids such as 0,1 or all; not '%s'", list);
        devices |= UINT64_C(1) << ordinal;
        if (!*at)
            break;
    }
    scopes->current.devices = devices;
    scopes->current_is_used = false;
    return true;
}

static bool copy_field(char *field, size_t size, const char *start, const char *end,
                       Status *status) {
    if ((size_t)(end - start) >= size)
        return status_fail(status, "a field of --kernels is too long");
    snprintf(field, size, "%.*s", (int)(end - start), start);
    char pattern[NVPROF_FIELD_SIZE + 8];
    snprintf(pattern, sizeof pattern, "regex:%s", field);
    return !*field || filter_check_kernel_pattern(pattern, status);
}

/* A name may hold "::" too, so the four fields are told by an odd number of colons. */
bool nvprof_scope_kernels(NvprofScopes *scopes, const char *path, Status *status) {
    NvprofScope *scope = &scopes->current;
    *scope = (NvprofScope){.devices = scope->devices};
    scopes->current_is_used = false;
    size_t colons = 0;
    for (const char *at = path; *at; at++)
        colons += *at == ':';
    const char *name = path, *end = path + strlen(path), *name_end = end;
    if (colons == 1)
        return status_fail(
            status, "--kernels takes NAME or CONTEXT:STREAM:NAME:INVOCATION; not '%s'", path);
    if (colons % 2) {
        const char *stream = strchr(path, ':') + 1;
        name = strchr(stream, ':') + 1;
        name_end = strrchr(path, ':');
        if (!copy_field(scope->context, sizeof scope->context, path, stream - 1, status) ||
            !copy_field(scope->stream, sizeof scope->stream, stream, name - 1, status) ||
            !copy_field(scope->invocation, sizeof scope->invocation, name_end + 1, end, status))
            return false;
    }
    if (!copy_field(scope->name, sizeof scope->name, name, name_end, status))
        return false;
    snprintf(scope->regex, sizeof scope->regex, "regex:%s", scope->name);
    return true;
}

static void add_counter(NvprofScopes *scopes, MetricChoice choice, bool event) {
    uint64_t scope = UINT64_C(1) << (BUFFER_COUNT(&scopes->used, NvprofScope) - 1);
    size_t count = BUFFER_COUNT(&scopes->counters, NvprofCounter), events = 0;
    for (size_t i = 0; i < count; i++) {
        NvprofCounter *counter = &BUFFER_ITEMS(&scopes->counters, NvprofCounter)[i];
        events += counter->event;
        if (counter->event == event && text_equal(counter->choice.name, choice.name)) {
            counter->scopes |= scope;
            return;
        }
    }
    if (!buffer_extend(&scopes->counters, sizeof(NvprofCounter)))
        return;
    size_t position = event ? events : count;
    NvprofCounter *counter = &BUFFER_ITEMS(&scopes->counters, NvprofCounter)[position];
    memmove(counter + 1, counter, (count - position) * sizeof *counter);
    *counter = (NvprofCounter){choice, event, scope};
}

static void add_events(NvprofScopes *scopes, const char *name, Buffer *notices) {
    bool all = text_equal(name, "all"), found = false;
    for (const NvprofEvent *event = nvprof_events; event->name; event++) {
        MetricChoice choice;
        Status unused;
        if ((!all && !text_equal(event->name, name)) ||
            !metric_choice_find(event->metric, &choice, &unused))
            continue;
        snprintf(choice.name, sizeof choice.name, "%s", event->name);
        add_counter(scopes, choice, true);
        found = true;
    }
    if (all)
        nvprof_notice(notices, "--events all gives only the events that need no hardware counter");
    else if (!found)
        nvprof_notice(
            notices, "The event '%s' cannot be counted; --query-events lists those that can", name);
}

static void add_metrics(NvprofScopes *scopes, const char *name, Buffer *notices) {
    MetricSelection selection = {0};
    Status refusal;
    if (!selection_add_list(&selection, name, &refusal))
        nvprof_notice(notices, "%s", refusal.message);
    for (size_t i = 0; i < selection_count(&selection); i++)
        if (selection_at(&selection, i)->named ||
            !metric_is_timed(selection_at(&selection, i)->metric))
            add_counter(scopes, *selection_at(&selection, i), false);
    selection_clear(&selection);
    if (text_equal(name, "all"))
        nvprof_notice(notices,
                      "--metrics all gives only the metrics that can be counted in one run; "
                      "'warpmeter metrics' names the others and why");
}

bool nvprof_scope_count(NvprofScopes *scopes, const char *list, bool events, Buffer *notices,
                        Status *status) {
    static const char separators[] = ", \t\n";
    if (!scopes->current_is_used) {
        if (BUFFER_COUNT(&scopes->used, NvprofScope) == NVPROF_MAX_SCOPES)
            return status_fail(status, "--kernels and --devices make over %d scopes",
                               NVPROF_MAX_SCOPES);
        buffer_append(&scopes->used, &scopes->current, sizeof scopes->current);
        scopes->current_is_used = true;
    }
    while (!scopes->used.failed && *(list += strspn(list, separators))) {
        char name[METRIC_NAME_SIZE];
        size_t length = strcspn(list, separators);
        snprintf(name, sizeof name, "%.*s", (int)length, list);
        list += length;
        (events ? add_events : add_metrics)(scopes, name, notices);
    }
    return !(scopes->used.failed || scopes->counters.failed) || status_no_memory(status);
}

static void add_patterns(Settings *settings, const NvprofScope *scope) {
    settings->kernels[settings->kernel_count++] = scope->regex;
    settings->kernels[settings->kernel_count++] = scope->name;
}

void nvprof_scopes_configure(const NvprofScopes *scopes, Settings *settings) {
    for (size_t i = 0; i < BUFFER_COUNT(&scopes->counters, NvprofCounter); i++)
        settings->tallies |=
            metric_tallies(BUFFER_ITEMS(&scopes->counters, NvprofCounter)[i].choice.metric);
    if (!scopes->counters.size)
        settings->max_launches = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&scopes->used, NvprofScope); i++) {
        const NvprofScope *scope = &BUFFER_ITEMS(&scopes->used, NvprofScope)[i];
        if (!*scope->name) {
            settings->kernel_count = 0;
            return;
        }
        add_patterns(settings, scope);
    }
}

/* A field that takes a number exactly, or else an expression that is found in its digits. */
typedef struct {
    const char *text;
    bool compiled;
    regex_t regex;
} Field;

static void field_init(Field *field, const char *text) {
    field->text = text;
    field->compiled = text[strspn(text, DIGITS)] && regcomp(&field->regex, text, REGEX_FLAGS) == 0;
}

static bool field_selects(const Field *field, uint64_t number) {
    if (!field->compiled)
        return !*field->text || strtoull(field->text, NULL, 10) == number;
    char digits[24];
    snprintf(digits, sizeof digits, "%llu", (unsigned long long)number);
    return regexec(&field->regex, digits, 0, NULL, 0) == 0;
}

typedef struct {
    uint64_t invocations;
    bool selected;
} Seen;

static void select_in_scope(const NvprofScope *scope, uint64_t bit, const NvprofProfile *profile,
                            Seen *by_name, Spool *selected) {
    Settings filter = {0};
    if (*scope->name)
        add_patterns(&filter, scope);
    Field fields[3];
    field_init(&fields[0], scope->context);
    field_init(&fields[1], scope->stream);
    field_init(&fields[2], scope->invocation);
    for (size_t i = 0; i < profile->activities.count; i++) {
        const NvprofActivity *kernel = SPOOL_AT(&profile->activities, NvprofActivity, i);
        Seen *seen = &by_name[kernel->name];
        if (!seen->invocations++)
            seen->selected = filter_selects_kernel(&filter, nvprof_string(profile, kernel->name));
        bool on_device =
            scope->devices == NVPROF_ALL_DEVICES || (kernel->place.device < NVPROF_MAX_DEVICES &&
                                                     scope->devices >> kernel->place.device & 1);
        if (seen->selected && on_device && field_selects(&fields[0], kernel->place.context) &&
            field_selects(&fields[1], kernel->stream) &&
            field_selects(&fields[2], seen->invocations))
            *SPOOL_CHANGE(selected, uint64_t, i) |= bit;
    }
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].compiled)
            regfree(&fields[i].regex);
}

bool nvprof_scopes_select(const NvprofScopes *scopes, const NvprofProfile *profile, Spool *selected,
                          Status *status) {
    for (size_t i = 0; i < profile->activities.count; i++)
        SPOOL_PUSH(selected, uint64_t, 0);
    for (size_t i = 0; !spool_failed(selected) && i < BUFFER_COUNT(&scopes->used, NvprofScope);
         i++) {
        Seen *by_name = calloc(interner_count(&profile->strings) + 1, sizeof *by_name);
        if (!by_name)
            return status_no_memory(status);
        select_in_scope(&BUFFER_ITEMS(&scopes->used, NvprofScope)[i], UINT64_C(1) << i, profile,
                        by_name, selected);
        free(by_name);
    }
    return !spool_failed(selected) || status_no_memory(status);
}

void nvprof_scopes_clear(NvprofScopes *scopes) {
    buffer_clear(&scopes->used);
    buffer_clear(&scopes->counters);
}
