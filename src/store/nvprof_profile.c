#include "store/nvprof_profile.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

/* By CUPTI's number. */
static const char *const directions[] = {"",     "HtoD", "DtoH", "HtoA", "AtoH", "AtoA",
                                         "AtoD", "DtoA", "DtoD", "HtoH", "PtoP"};

static uint32_t add_string(NvprofProfile *profile, const char *text) {
    uint32_t number = 0;
    bool added = false;
    profile->failed |= !interner_add(&profile->strings, key_of_string(text), &number, &added);
    return number;
}

uint32_t nvprof_intern(NvprofProfile *profile, const char *text) {
    if (!interner_count(&profile->strings))
        add_string(profile, "");
    return add_string(profile, text);
}

const char *nvprof_string(const NvprofProfile *profile, uint32_t number) {
    if (number >= interner_count(&profile->strings))
        return "";
    return (const char *)interner_key(&profile->strings, number).data;
}

void nvprof_add_notice(NvprofProfile *profile, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    BUFFER_PUSH(&profile->notices, uint32_t, nvprof_intern(profile, text));
}

uint32_t nvprof_copy_kind(const char *direction) {
    for (uint32_t kind = 1; kind < COUNT_OF(directions); kind++)
        if (text_equal(directions[kind], direction))
            return kind;
    return 0;
}

uint32_t nvprof_copy_name(NvprofProfile *profile, uint32_t copy_kind) {
    char name[32] = "[CUDA memcpy]";
    if (copy_kind && copy_kind < COUNT_OF(directions))
        snprintf(name, sizeof name, "[CUDA memcpy %s]", directions[copy_kind]);
    return nvprof_intern(profile, name);
}

static int compare_activities(const void *left, const void *right) {
    const NvprofActivity *one = left, *other = right;
    return one->start != other->start ? NVPROF_ORDER(one->start, other->start)
                                      : NVPROF_ORDER(one->correlation, other->correlation);
}

static int compare_calls(const void *left, const void *right) {
    const NvprofCall *one = left, *other = right;
    return one->start != other->start ? NVPROF_ORDER(one->start, other->start)
                                      : NVPROF_ORDER(one->correlation, other->correlation);
}

static int compare_ranges(const void *left, const void *right) {
    const NvprofRange *one = left, *other = right;
    return one->start != other->start ? NVPROF_ORDER(one->start, other->start)
                                      : NVPROF_ORDER(other->duration, one->duration);
}

void nvprof_sort_items(Buffer *items, size_t size, int (*compare)(const void *, const void *)) {
    if (items->size)
        qsort(items->data, items->size / size, size, compare);
}

void nvprof_sort(NvprofProfile *profile) {
    spool_sort(&profile->activities, compare_activities);
    spool_sort(&profile->calls, compare_calls);
    spool_sort(&profile->ranges, compare_ranges);
}

bool nvprof_check(const NvprofProfile *profile, Status *status) {
    return !(profile->failed || spool_failed(&profile->activities) ||
             spool_failed(&profile->calls) || spool_failed(&profile->ranges) ||
             profile->devices.failed || profile->labels.failed || profile->notices.failed) ||
           status_no_memory(status);
}

void nvprof_clear(NvprofProfile *profile) {
    spool_clear(&profile->activities);
    spool_clear(&profile->calls);
    spool_clear(&profile->ranges);
    buffer_clear(&profile->devices);
    buffer_clear(&profile->labels);
    buffer_clear(&profile->notices);
    interner_clear(&profile->strings);
    *profile = (NvprofProfile){0};
}
