#include "report/ranks.h"

#include <stdlib.h>

bool report_has_ranks(const Report *report) {
    for (size_t i = 0; i < report->request.recording_count; i++) {
        const Buffer *processes = &report->request.recordings[i].processes;
        for (size_t p = 0; p < BUFFER_COUNT(processes, StoredProcess); p++)
            if (BUFFER_ITEMS(processes, StoredProcess)[p].rank != WIRE_NONE)
                return true;
    }
    return false;
}

/* NULL for a process that is no rank. */
static RankSum *rank_of(Ranks *ranks, const StoredProcess *process) {
    return process->rank == WIRE_NONE
               ? NULL
               : groups_item(&ranks->ranks, KEY_OF(process->rank), sizeof(RankSum));
}

static void list_ranks(Ranks *ranks, const Recording *recording) {
    for (size_t i = 0; i < BUFFER_COUNT(&recording->processes, StoredProcess); i++) {
        const StoredProcess *process = &BUFFER_ITEMS(&recording->processes, StoredProcess)[i];
        RankSum *sum = rank_of(ranks, process);
        if (sum && !sum->process)
            *sum = (RankSum){.process = process, .host = recording->run.host};
    }
}

static bool is_whole_count(const Report *report, const Metric *metric) {
    return metric->unit == UNIT_COUNT && !metric_is_modelled(metric) &&
           metric_evaluate(metric, &report->totals).known;
}

/* Instructions if every launch has them, else the first exact count that every launch has. */
static const Metric *choose_metric(const Report *report) {
    MetricChoice instructions;
    Status unused;
    if (metric_choice_find("inst_executed", &instructions, &unused) &&
        is_whole_count(report, instructions.metric))
        return instructions.metric;
    for (size_t i = 0; i < selection_count(&report->metrics); i++)
        if (is_whole_count(report, selection_at(&report->metrics, i)->metric))
            return selection_at(&report->metrics, i)->metric;
    return NULL;
}

static WideCount amount_of(const Report *report, const Metric *metric, const StoredLaunch *launch) {
    if (!metric)
        return report_has_times(report) ? (uint64_t)launch->duration_ns : 1;
    Quantities quantities;
    launch_quantities(launch, &quantities);
    return metric_evaluate(metric, &quantities).count;
}

/* `amounts` has a row for each kernel, with a column for each rank. */
static void sum_launches(Ranks *ranks, const Report *report, WideCount *amounts) {
    const Metric *metric = report_has_times(report) ? NULL : choose_metric(report);
    ranks->measure = report_has_times(report) ? "gpu_ns" : metric ? metric->name : "launches";
    for (LaunchCursor cursor = {.report = report}; report_next_launch(&cursor);) {
        const StoredLaunch *launch = &cursor.launch;
        RankSum *sum = rank_of(ranks, launch->setup->process);
        if (!sum || launch->setup->process->in_second_run)
            continue;
        uint32_t kernel = BUFFER_ITEMS(&report->kernel_ids,
                                       uint32_t)[cursor.first_kernel + launch->setup->kernel->id];
        if (!kernel || (report_has_times(report) ? launch->duration_ns < 0 : !launch->counts)) {
            sum->missing++;
            continue;
        }
        WideCount amount = amount_of(report, metric, launch);
        sum->launches++;
        sum->amount += amount;
        amounts[(kernel - 1) * GROUPS_COUNT(&ranks->ranks, RankSum) +
                (size_t)(sum - GROUPS_AT(&ranks->ranks, RankSum, 0))] += amount;
    }
}

static Spread spread_of(const Ranks *ranks, const WideCount *amounts) {
    size_t count = GROUPS_COUNT(&ranks->ranks, RankSum);
    Spread spread = {0};
    WideCount sum = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t rank = GROUPS_AT(&ranks->ranks, RankSum, i)->process->rank;
        if (!i || amounts[i] < spread.min || (amounts[i] == spread.min && rank < spread.min_rank)) {
            spread.min = amounts[i];
            spread.min_rank = rank;
        }
        if (!i || amounts[i] > spread.max || (amounts[i] == spread.max && rank < spread.max_rank)) {
            spread.max = amounts[i];
            spread.max_rank = rank;
        }
        sum += amounts[i];
    }
    spread.max_over_mean = sum ? (double)spread.max * (double)count / (double)sum : 0;
    return spread;
}

static int compare_ranks(const void *left, const void *right) {
    return ORDER(((const RankSum *)left)->process->rank, ((const RankSum *)right)->process->rank);
}

bool ranks_init(Ranks *ranks, const Report *report) {
    *ranks = (Ranks){.measure = ""};
    for (size_t i = 0; i < report->request.recording_count; i++)
        list_ranks(ranks, &report->request.recordings[i]);
    size_t count = GROUPS_COUNT(&ranks->ranks, RankSum),
           kernels = BUFFER_COUNT(&report->kernels, KernelSum);
    if (!count)
        return !ranks->ranks.failed;
    WideCount *amounts = calloc((kernels + 1) * count, sizeof *amounts);
    if (!amounts)
        return false;
    sum_launches(ranks, report, amounts);
    for (size_t i = 0; i < GROUPS_COUNT(&report->timing.gpus, GpuSum); i++) {
        const GpuSum *gpu = GROUPS_AT(&report->timing.gpus, GpuSum, i);
        RankSum *sum = rank_of(ranks, gpu->process);
        if (sum)
            sum->amount += gpu->transfer_ns;
    }
    for (size_t i = 0; i < kernels; i++) {
        Spread spread = spread_of(ranks, amounts + i * count);
        buffer_append(&ranks->kernels, &spread, sizeof spread);
    }
    for (size_t i = 0; i < count; i++)
        amounts[i] = GROUPS_AT(&ranks->ranks, RankSum, i)->amount;
    ranks->total = spread_of(ranks, amounts);
    free(amounts);
    sort_items(&ranks->ranks.items, sizeof(RankSum), compare_ranks);
    return !ranks->ranks.failed && !ranks->kernels.failed;
}

void ranks_clear(Ranks *ranks) {
    groups_clear(&ranks->ranks);
    buffer_clear(&ranks->kernels);
}
