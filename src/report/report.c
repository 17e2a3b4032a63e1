#include "report/report.h"

#include <stdlib.h>

#include "arch/arch.h"

/* What summing needs and the report does not. */
typedef struct {
    Report *report;
    Interner kernels, reasons, reason_kernels, uses;
    Buffer key;
    Buffer kernel_sums; /* parallel to report->selected: an id plus one, once looked up */
    TallySet recorded;  /* in at least one launch */
    bool failed;
} Summing;

static bool has_occupancy(const StoredSetup *setup) {
    const StoredDevice *device = setup->kernel->device;
    return setup->warps_per_sm != WIRE_NONE && device && device->max_threads_per_sm >= WARP_SIZE;
}

static uint32_t warp_slots(const StoredSetup *setup) {
    return setup->kernel->device->max_threads_per_sm / WARP_SIZE;
}

bool setup_occupancy(const StoredSetup *setup, double *occupancy) {
    *occupancy = has_occupancy(setup) ? (double)setup->warps_per_sm / warp_slots(setup) : 0;
    return has_occupancy(setup);
}

void launch_quantities(const StoredLaunch *launch, Quantities *quantities) {
    if (!launch->counts) {
        *quantities = (Quantities){0};
        memset(quantities->missing, true, sizeof quantities->missing);
        return;
    }
    for (int i = 0; i < TALLY_COUNT; i++) {
        quantities->values[i] = launch->counts->tallies[i];
        quantities->missing[i] = !(launch->counts->known & TALLY_BIT(i));
    }
    const StoredSetup *setup = launch->setup;
    quantities_set_shape(quantities, setup->grid, setup->block);
    bool known = has_occupancy(setup);
    quantities->values[QUANTITY_RESIDENT_WARPS] = known ? setup->warps_per_sm : 0;
    quantities->values[QUANTITY_WARP_SLOTS] = known ? warp_slots(setup) : 0;
    quantities->missing[QUANTITY_RESIDENT_WARPS] = !known;
    quantities->missing[QUANTITY_WARP_SLOTS] = !known;
}

bool report_next_launch(LaunchCursor *cursor) {
    const Report *report = cursor->report;
    for (; cursor->recording < report->request.recording_count; cursor->recording++) {
        Recording *recording = &report->request.recordings[cursor->recording];
        if (!cursor->started)
            recording_rewind(recording);
        cursor->started = true;
        while (recording_next_launch(recording, &cursor->launch))
            if (report->selected.data[cursor->first_kernel + cursor->launch.setup->kernel->id])
                return true;
        cursor->first_kernel += BUFFER_COUNT(&recording->kernels, StoredKernel);
        cursor->started = false;
    }
    return false;
}

bool report_check(const Report *report, bool enough_memory, Status *status) {
    for (size_t i = 0; i < report->request.recording_count; i++)
        if (!recording_check(&report->request.recordings[i], status))
            return false;
    return enough_memory || status_no_memory(status);
}

/* The item of `items` that the key stands for, zeroed if it is new; NULL for lack of memory. */
static void *item_for_key(Summing *summing, Interner *index, Buffer *items, size_t size) {
    uint32_t number = 0;
    bool added = false;
    if (summing->key.failed || !interner_add(index, buffer_span(&summing->key), &number, &added) ||
        (added && !buffer_extend(items, size)))
        summing->failed = true;
    summing->key.size = 0;
    return summing->failed ? NULL : items->data + number * size;
}

static KernelSum *kernel_sum_for(Summing *summing, const LaunchCursor *cursor) {
    Buffer *sums = &summing->report->kernels;
    const StoredKernel *kernel = cursor->launch.setup->kernel;
    uint32_t *known =
        &BUFFER_ITEMS(&summing->kernel_sums, uint32_t)[cursor->first_kernel + kernel->id];
    if (*known)
        return &BUFFER_ITEMS(sums, KernelSum)[*known - 1];
    const uint32_t resources[] = {kernel->registers, kernel->static_shared_bytes};
    buffer_append(&summing->key, resources, sizeof resources);
    buffer_append_string(&summing->key, kernel->name);
    buffer_append_string(&summing->key, kernel->library);
    buffer_append_string(&summing->key, kernel->device ? kernel->device->name : "");
    KernelSum *sum = item_for_key(summing, &summing->kernels, sums, sizeof *sum);
    if (!sum)
        return NULL;
    sum->id = (uint32_t)(sum - BUFFER_ITEMS(sums, KernelSum));
    sum->setup = sum->setup ? sum->setup : cursor->launch.setup;
    *known = sum->id + 1;
    return sum;
}

static void add_counted(Summing *summing, const LaunchCursor *cursor) {
    Report *report = summing->report;
    const StoredLaunch *launch = &cursor->launch;
    KernelSum *sum = kernel_sum_for(summing, cursor);
    if (!sum)
        return;
    Quantities quantities;
    launch_quantities(launch, &quantities);
    quantities_add(&sum->totals, &quantities);
    sum->launches++;
    report->counted++;
    summing->recorded |= launch->counts->known;

    const StoredSetup *first = sum->setup, *setup = launch->setup;
    sum->grid_varies |= memcmp(first->grid, setup->grid, sizeof setup->grid) != 0;
    sum->block_varies |= memcmp(first->block, setup->block, sizeof setup->block) != 0;
    sum->shared_varies |= first->dynamic_shared_bytes != setup->dynamic_shared_bytes;
    sum->limiter_varies |= !text_equal(first->limiter, setup->limiter);

    if (report->request.rows != ROWS_OPCODE && report->request.rows != ROWS_INSTRUCTION)
        return;
    const uint32_t key[] = {sum->id, (uint32_t)cursor->recording, launch->counts->id};
    buffer_append(&summing->key, key, sizeof key);
    CountsUse *use = item_for_key(summing, &summing->uses, &report->uses, sizeof *use);
    if (use)
        *use = (CountsUse){
            key[0], key[1], launch->counts->code, key[2], launch->counts->known, use->times + 1};
}

static void add_uncounted(Summing *summing, const StoredLaunch *launch) {
    Report *report = summing->report;
    if (text_equal(launch->outcome->status, "filtered")) {
        report->filtered++;
        return;
    }
    buffer_append_string(&summing->key, launch->outcome->reason);
    ReasonSum *sum = item_for_key(summing, &summing->reasons, &report->reasons, sizeof *sum);
    if (!sum)
        return;
    sum->outcome = launch->outcome;
    sum->launches++;
    uint32_t number = (uint32_t)(sum - BUFFER_ITEMS(&report->reasons, ReasonSum));
    buffer_append(&summing->key, &number, sizeof number);
    buffer_append_string(&summing->key, launch->setup->kernel->name);
    bool added = false;
    if (!interner_add(&summing->reason_kernels, buffer_span(&summing->key), &number, &added))
        summing->failed = true;
    summing->key.size = 0;
    if (added && sum->kernel_count++ < COUNT_OF(sum->kernels))
        sum->kernels[sum->kernel_count - 1] = launch->setup->kernel->name;
}

#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))

static int compare_kernels(const void *left, const void *right) {
    const KernelSum *one = left, *other = right;
    return one->weight != other->weight ? ORDER(other->weight, one->weight)
                                        : ORDER(one->id, other->id);
}

static int compare_reasons(const void *left, const void *right) {
    const ReasonSum *one = left, *other = right;
    return one->launches != other->launches ? ORDER(other->launches, one->launches)
                                            : strcmp(one->outcome->reason, other->outcome->reason);
}

static int compare_uses(const void *left, const void *right) {
    const CountsUse *one = left, *other = right;
    if (one->kernel != other->kernel)
        return ORDER(one->kernel, other->kernel);
    return one->recording != other->recording ? ORDER(one->recording, other->recording)
                                              : ORDER(one->code, other->code);
}

static void sort(Buffer *items, size_t size, int (*compare)(const void *, const void *)) {
    if (items->size)
        qsort(items->data, items->size / size, size, compare);
}

static void rank(Report *report) {
    for (size_t i = 0; i < BUFFER_COUNT(&report->kernels, KernelSum); i++) {
        KernelSum *sum = &BUFFER_ITEMS(&report->kernels, KernelSum)[i];
        quantities_add(&report->totals, &sum->totals);
        sum->weight = sum->totals.values[TALLY_WARP_INSTRUCTIONS];
        if (sum->totals.missing[TALLY_WARP_INSTRUCTIONS] && selection_count(&report->metrics))
            sum->weight =
                metric_evaluate(selection_at(&report->metrics, 0)->metric, &sum->totals).count;
    }
    sort(&report->kernels, sizeof(KernelSum), compare_kernels);
    sort(&report->reasons, sizeof(ReasonSum), compare_reasons);
    sort(&report->uses, sizeof(CountsUse), compare_uses);
}

static bool select_metrics(Report *report, Status *status) {
    const ReportRequest *request = &report->request;
    for (size_t i = 0; request->metrics && i < selection_count(request->metrics); i++)
        selection_add(&report->metrics, *selection_at(request->metrics, i));
    report->metrics_chosen = true;
    if (selection_count(&report->metrics))
        return true;
    /* A list with names from a later warpmeter counts as none. */
    for (size_t i = 0; i < request->recording_count; i++)
        if (!selection_add_list(&report->metrics, request->recordings[i].run.metrics, status))
            report->metrics_chosen = false;
    return report->metrics_chosen || selection_add_list(&report->metrics, "all", status);
}

/* Refuses to fill a report with blanks where the user asks for what no launch recorded. */
static bool check_recorded(const Report *report, TallySet recorded, Status *status) {
    const MetricSelection *asked = report->request.metrics;
    for (size_t i = 0; report->counted && asked && i < selection_count(asked); i++) {
        const MetricChoice *choice = selection_at(asked, i);
        if (choice->named && metric_tallies(choice->metric) & ~recorded)
            return status_fail(status,
                               "%s was not recorded for any of these launches; record it with "
                               "'warpmeter count --metrics %s'",
                               choice->name, choice->name);
    }
    return true;
}

bool report_open(Report *report, const ReportRequest *request, Status *status) {
    *report = (Report){.request = *request};
    if (!select_metrics(report, status))
        return false;
    for (size_t i = 0; i < request->recording_count; i++) {
        const Buffer *kernels = &request->recordings[i].kernels;
        for (size_t k = 0; k < BUFFER_COUNT(kernels, StoredKernel); k++) {
            const char *name = BUFFER_ITEMS(kernels, StoredKernel)[k].name;
            BUFFER_PUSH(&report->selected, bool,
                        !request->selects || request->selects(request->filter, name));
        }
    }
    Summing summing = {.report = report};
    summing.failed = report->selected.failed || report->metrics.choices.failed ||
                     !buffer_extend(&summing.kernel_sums, report->selected.size * sizeof(uint32_t));
    for (LaunchCursor cursor = {.report = report};
         !summing.failed && report_next_launch(&cursor);) {
        report->launches++;
        if (cursor.launch.counts)
            add_counted(&summing, &cursor);
        else
            add_uncounted(&summing, &cursor.launch);
    }
    interner_clear(&summing.kernels);
    interner_clear(&summing.reasons);
    interner_clear(&summing.reason_kernels);
    interner_clear(&summing.uses);
    buffer_clear(&summing.key);
    buffer_clear(&summing.kernel_sums);
    if (!report_check(report, !summing.failed, status))
        return false;
    rank(report);
    return check_recorded(report, summing.recorded, status);
}

void report_close(Report *report) {
    selection_clear(&report->metrics);
    buffer_clear(&report->kernels);
    buffer_clear(&report->reasons);
    buffer_clear(&report->uses);
    buffer_clear(&report->selected);
}
