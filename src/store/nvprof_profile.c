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
    nvprof_sort_items(&profile->activities, sizeof(NvprofActivity), compare_activities);
    nvprof_sort_items(&profile->calls, sizeof(NvprofCall), compare_calls);
    nvprof_sort_items(&profile->ranges, sizeof(NvprofRange), compare_ranges);
}

bool nvprof_check(const NvprofProfile *profile, Status *status) {
    return !(profile->failed || profile->activities.failed || profile->calls.failed ||
             profile->ranges.failed || profile->devices.failed || profile->labels.failed ||
             profile->notices.failed) ||
           status_no_memory(status);
}

void nvprof_clear(NvprofProfile *profile) {
    Buffer *buffers[] = {&profile->activities, &profile->calls,  &profile->ranges,
                         &profile->devices,    &profile->labels, &profile->notices};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_clear(buffers[i]);
    interner_clear(&profile->strings);
    *profile = (NvprofProfile){0};
}
