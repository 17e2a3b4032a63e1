/* nvprof's summaries: of the process, of each GPU and of each NVTX range. */
#include "report/nvprof_cells.h"

#include <stdlib.h>

#include "base/bisect.h"

enum {
    TYPE_WIDTH = 16,
    SHARE_WIDTH = 9,
    WIDTH = 10,
    NAME_WIDTH = 4,
};

typedef struct {
    uint32_t name;
    uint64_t calls, total, least, most;
} Sum;

/* Sums by name. It can be emptied in the time that its rows take, since ranges need many. */
typedef struct {
    Buffer rows;
    Buffer positions; /* by name: a row's, plus one */
} Sums;

typedef struct {
    NvprofPage *page;
    Sums range, gpu, api;
} Summary;

typedef struct {
    Unit total, mean, least, most;
} Units;

static void add(Summary *summary, Sums *sums, uint32_t name, int64_t duration) {
    size_t names = interner_count(&summary->page->profile->strings) + 1;
    if (!sums->positions.size && !buffer_extend(&sums->positions, names * sizeof(uint32_t)))
        return;
    uint32_t *position = &BUFFER_ITEMS(&sums->positions, uint32_t)[name];
    if (!*position) {
        BUFFER_PUSH(&sums->rows, Sum, .name = name, .least = UINT64_MAX);
        if (sums->rows.failed)
            return;
        *position = BUFFER_COUNT(&sums->rows, Sum);
    }
    Sum *sum = &BUFFER_ITEMS(&sums->rows, Sum)[*position - 1];
    uint64_t time = (uint64_t)duration;
    sum->calls++;
    sum->total += time;
    sum->least = time < sum->least ? time : sum->least;
    sum->most = time > sum->most ? time : sum->most;
}

static void empty(Sums *sums) {
    for (size_t i = 0; i < BUFFER_COUNT(&sums->rows, Sum); i++)
        BUFFER_ITEMS(&sums->positions, uint32_t)[BUFFER_ITEMS(&sums->rows, Sum)[i].name] = 0;
    sums->rows.size = 0;
}

static uint64_t mean_of(const Sum *sum) {
    return sum->total / sum->calls;
}

static uint64_t larger(uint64_t one, uint64_t other) {
    return one > other ? one : other;
}

static Units units_for(const NvprofPage *page, const Sums *sums) {
    uint64_t total = 0, mean = 0, least = 0, most = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&sums->rows, Sum); i++) {
        const Sum *sum = &BUFFER_ITEMS(&sums->rows, Sum)[i];
        total = larger(total, sum->total);
        mean = larger(mean, mean_of(sum));
        least = larger(least, sum->least);
        most = larger(most, sum->most);
    }
    return (Units){
        unit_for_column(page, SCALE_TIME, total), unit_for_column(page, SCALE_TIME, mean),
        unit_for_column(page, SCALE_TIME, least), unit_for_column(page, SCALE_TIME, most)};
}

static void print_header(NvprofPage *page, Units units) {
    static const char *const titles[] = {"Time", "Calls", "Avg", "Min", "Max"};
    cell_text(page, TYPE_WIDTH, "Type");
    cell_text(page, SHARE_WIDTH, "Time(%)");
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        cell_text(page, WIDTH, titles[i]);
    cell_name(page, NAME_WIDTH, "Name");
    end_row(page);
    if (!page_has_units_row(page))
        return;
    cell_bare(page, TYPE_WIDTH, "");
    cell_bare(page, SHARE_WIDTH, "%");
    cell_unit(page, WIDTH, units.total);
    cell_bare(page, WIDTH, "");
    cell_unit(page, WIDTH, units.mean);
    cell_unit(page, WIDTH, units.least);
    cell_unit(page, WIDTH, units.most);
    cell_bare(page, WIDTH, "");
    end_row(page);
}

static int compare_sums(const void *left, const void *right) {
    const Sum *one = left, *other = right;
    return one->total != other->total ? NVPROF_ORDER(other->total, one->total)
                                      : NVPROF_ORDER(one->name, other->name);
}

static void print_rows(Summary *summary, Sums *sums, Units units, const char *text_type,
                       const char *csv_type) {
    NvprofPage *page = summary->page;
    nvprof_sort_items(&sums->rows, sizeof(Sum), compare_sums);
    const Sum *rows = BUFFER_ITEMS(&sums->rows, Sum);
    size_t count = BUFFER_COUNT(&sums->rows, Sum);
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += rows[i].total;
    for (size_t i = 0; i < count; i++) {
        cell_text(page, TYPE_WIDTH, page->style.csv ? csv_type : i ? "" : text_type);
        cell_percent(page, SHARE_WIDTH, total > 0 ? rows[i].total / total * 100 : 0,
                     !page_has_units_row(page));
        cell_quantity(page, WIDTH, units.total, rows[i].total);
        cell_count(page, WIDTH, rows[i].calls);
        cell_quantity(page, WIDTH, units.mean, mean_of(&rows[i]));
        cell_quantity(page, WIDTH, units.least, rows[i].least);
        cell_quantity(page, WIDTH, units.most, rows[i].most);
        cell_name(page, NAME_WIDTH,
                  sums == &summary->gpu ? page_activity_name(page, rows[i].name)
                                        : nvprof_string(page->profile, rows[i].name));
        end_row(page);
    }
}

/* Prints the sums so far as one table, and empties them. */
static void print_table(Summary *summary, bool gpu, bool api) {
    NvprofPage *page = summary->page;
    bool in_range = summary->range.rows.size, headed = in_range;
    const char *where = in_range ? " in this range" : "";
    /* As in nvprof, the GPU's rows choose the units. */
    Units units =
        units_for(page, summary->gpu.rows.size || in_range ? &summary->gpu : &summary->api);
    if (in_range || summary->gpu.rows.size) {
        print_header(page, units);
        headed = true;
    }
    print_rows(summary, &summary->range, units, "Range:", "Range:");
    print_rows(summary, &summary->gpu, units, "GPU activities:", "GPU activities");
    if (gpu && !summary->gpu.rows.size)
        page_line(page, "No kernels were profiled%s.", where);
    if (!headed && summary->api.rows.size)
        print_header(page, units);
    print_rows(summary, &summary->api, units, "API calls:", "API calls");
    if (api && !summary->api.rows.size)
        page_line(page, "No API activities were profiled%s.", where);
    empty(&summary->range);
    empty(&summary->gpu);
    empty(&summary->api);
}

/* An activity, and the call that started it. */
typedef struct {
    NvprofCall call;
    size_t call_number;
    int64_t duration;
    uint32_t name;
} Work;

static int compare_correlations(const void *left, const void *right) {
    return NVPROF_ORDER(((const Work *)left)->call.correlation,
                        ((const Work *)right)->call.correlation);
}

static int compare_work(const void *left, const void *right) {
    const Work *one = left, *other = right;
    return one->call.thread != other->call.thread
               ? NVPROF_ORDER(one->call.thread, other->call.thread)
               : NVPROF_ORDER(one->call_number, other->call_number);
}

/* By thread, then by the call's start. */
static void collect_work(NvprofPage *page, Spool *work) {
    const NvprofProfile *profile = page->profile;
    Spool calls = {0};
    for (size_t i = 0; i < profile->calls.count; i++)
        SPOOL_PUSH(&calls, Work, .call = *SPOOL_AT(&profile->calls, NvprofCall, i),
                   .call_number = i);
    spool_sort(&calls, compare_correlations);
    for (size_t i = 0; i < profile->activities.count; i++) {
        const NvprofActivity *activity = spool_at(&profile->activities, i);
        size_t place = 0;
        BISECT(place, calls.count,
               SPOOL_AT(&calls, Work, place)->call.correlation < activity->correlation);
        const Work *found = place < calls.count ? spool_at(&calls, place) : NULL;
        if (found && found->call.correlation == activity->correlation)
            SPOOL_PUSH(work, Work, found->call, found->call_number, activity->duration,
                       activity->name);
    }
    spool_sort(work, compare_work);
    page->failed |= spool_failed(&calls);
    spool_clear(&calls);
}

static bool is_before(const Work *work, const NvprofRange *range) {
    return work->call.thread != range->thread ? work->call.thread < range->thread
                                              : work->call.start < range->start;
}

/* Adds the work that was started inside the range, from position `next` on, so that ranges of one
 * name that overlap count it once. Returns the position after it. */
static size_t add_work(Summary *summary, const Spool *work, size_t next, const NvprofRange *range) {
    BISECT(next, work->count, is_before(spool_at(work, next), range));
    for (; next < work->count; next++) {
        const Work *item = spool_at(work, next);
        const NvprofCall *call = &item->call;
        if (call->thread != range->thread || call->start - range->start > range->duration)
            break;
        if (summary->page->style.gpu)
            add(summary, &summary->gpu, item->name, item->duration);
        if (summary->page->style.api &&
            (!next || SPOOL_AT(work, Work, next - 1)->call_number != item->call_number))
            add(summary, &summary->api, call->name, call->duration);
    }
    return next;
}

typedef struct {
    NvprofRange range;
    size_t number;
    const char *domain, *name;
} NamedRange;

static int compare_named(const void *left, const void *right) {
    const NamedRange *one = left, *other = right;
    if (one->range.thread != other->range.thread)
        return NVPROF_ORDER(one->range.thread, other->range.thread);
    if (one->domain != other->domain) /* the default domain comes last */
        return *one->domain && *other->domain ? strcmp(one->domain, other->domain)
               : *one->domain                 ? -1
                                              : 1;
    return one->name != other->name ? strcmp(one->name, other->name)
                                    : NVPROF_ORDER(one->number, other->number);
}

/* Prints the ranges that are like the one at `at`, and returns the position after them. */
static size_t print_range(Summary *summary, const Spool *named, size_t at, const Spool *work) {
    NvprofPage *page = summary->page;
    const NamedRange first = *SPOOL_AT(named, NamedRange, at);
    const NamedRange *before = at ? spool_at(named, at - 1) : NULL;
    bool new_thread = !before || before->range.thread != first.range.thread;
    if (new_thread)
        page_line(page, "%s  Thread \"<unnamed>\" (id = %u)", page->prefix, first.range.thread);
    if (new_thread || before->domain != first.domain)
        page_line(page, "%s    Domain \"%s\"", page->prefix, or_unnamed(first.domain));
    page_line(page, "%s      Range \"%s\"", page->prefix, first.name);
    size_t next_work = 0;
    for (const NamedRange *item = &first; item && item->range.thread == first.range.thread &&
                                          item->domain == first.domain && item->name == first.name;
         item = ++at < named->count ? spool_at(named, at) : NULL) {
        add(summary, &summary->range, item->range.name, item->range.duration);
        next_work = add_work(summary, work, next_work, &item->range);
    }
    print_table(summary, page->style.gpu, page->style.api);
    end_row(page);
    return at;
}

static void print_ranges(Summary *summary) {
    NvprofPage *page = summary->page;
    const NvprofProfile *profile = page->profile;
    Spool named = {0}, work = {0};
    for (size_t i = 0; i < profile->ranges.count; i++) {
        const NvprofRange *range = spool_at(&profile->ranges, i);
        if (!range->mark)
            SPOOL_PUSH(&named, NamedRange, *range, i, nvprof_string(profile, range->domain),
                       nvprof_string(profile, range->name));
    }
    spool_sort(&named, compare_named);
    if (named.count) {
        collect_work(page, &work);
        end_row(page);
        page_line(page, "%sNVTX result:", page->prefix);
    }
    for (size_t at = 0; at < named.count;)
        at = print_range(summary, &named, at, &work);
    page->failed |= spool_failed(&named) || spool_failed(&work);
    spool_clear(&named);
    spool_clear(&work);
}

/* Of one device, or with NULL, of all. */
static void add_activities(Summary *summary, const NvprofDevice *device) {
    const Spool *activities = &summary->page->profile->activities;
    for (size_t i = 0; i < activities->count; i++) {
        const NvprofActivity *activity = SPOOL_AT(activities, NvprofActivity, i);
        if (!device || activity->place.device == device->ordinal)
            add(summary, &summary->gpu, activity->name, activity->duration);
    }
}

static int compare_devices(const void *left, const void *right) {
    return NVPROF_ORDER(((const NvprofDevice *)left)->ordinal,
                        ((const NvprofDevice *)right)->ordinal);
}

static void print_devices(Summary *summary) {
    NvprofPage *page = summary->page;
    Buffer devices = {0};
    buffer_append(&devices, page->profile->devices.data, page->profile->devices.size);
    nvprof_sort_items(&devices, sizeof(NvprofDevice), compare_devices);
    for (size_t i = 0; i < BUFFER_COUNT(&devices, NvprofDevice); i++) {
        const NvprofDevice *device = &BUFFER_ITEMS(&devices, NvprofDevice)[i];
        end_row(page);
        page_line(page, "%sDevice \"%s\"", page->prefix, page_device_name(page, device->ordinal));
        add_activities(summary, device);
        print_table(summary, true, false);
    }
    if (!devices.size)
        print_table(summary, true, false);
    page->failed |= devices.failed;
    buffer_clear(&devices);
}

void nvprof_print_summary(NvprofPage *page) {
    Summary summary = {.page = page};
    const Spool *calls = &page->profile->calls;
    if (page->style.per_gpu)
        print_devices(&summary);
    else if (page->style.gpu)
        add_activities(&summary, NULL);
    for (size_t i = 0; page->style.api && i < calls->count; i++) {
        const NvprofCall *call = SPOOL_AT(calls, NvprofCall, i);
        add(&summary, &summary.api, call->name, call->duration);
    }
    print_table(&summary, page->style.gpu && !page->style.per_gpu, page->style.api);
    if (!page->style.per_gpu)
        print_ranges(&summary);
    Sums *all[] = {&summary.range, &summary.gpu, &summary.api};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        page->failed |= all[i]->rows.failed || all[i]->positions.failed;
        buffer_clear(&all[i]->rows);
        buffer_clear(&all[i]->positions);
    }
}
