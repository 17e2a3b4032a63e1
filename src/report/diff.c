#include "report/diff.h"

static DiffSide *side_of(Diff *diff, const StoredKernel *kernel, int side) {
    DiffKernel *both = groups_item(&diff->kernels, key_of_string(kernel->name), sizeof *both);
    if (both && !both->kernel)
        both->kernel = kernel;
    return both ? &both->sides[side] : NULL;
}

static void add_sum(DiffSide *side, const KernelSum *more, bool counts) {
    KernelSum *sum = &side->sum;
    if (counts && more->launches) {
        quantities_add(&sum->totals, &more->totals);
        sum->launches += more->launches;
    }
    quantities_add(&sum->joined, &more->joined);
    sum->time.count += more->time.count;
    sum->time.total_ns += more->time.total_ns;
    side->unjoined += more->time.count - more->joined_launches;
}

/* A launch that was paired with none of the other run is whole as far as its own run goes. */
static void add_launch(DiffSide *side, const Recording *recording, const StoredLaunch *launch) {
    bool in_second = launch->setup->process->in_second_run;
    bool counts = !recording_is_timed(recording) && (in_second || !*launch->outcome->unjoined);
    bool times = (recording_is_timed(recording) || recording_is_joined(recording)) && !in_second;
    side->launches += counts || recording_is_timed(recording);
    side->uncounted += counts && !launch->counts;
    side->untimed += times && launch->duration_ns < 0;
    uint32_t registers = launch->setup->kernel->registers;
    if (registers != WIRE_NONE && registers > side->registers)
        side->registers = registers;
}

static void add_report(Diff *diff, int which) {
    const Report *report = diff->reports[which];
    for (size_t i = 0; i < BUFFER_COUNT(&report->kernels, KernelSum); i++) {
        const KernelSum *sum = &BUFFER_ITEMS(&report->kernels, KernelSum)[i];
        DiffSide *side = side_of(diff, sum->setup->kernel, which);
        if (side)
            add_sum(side, sum, !report->timed);
    }
    for (LaunchCursor cursor = {.report = report}; report_next_launch(&cursor);) {
        if (text_equal(cursor.launch.outcome->status, "filtered"))
            continue;
        DiffSide *side = side_of(diff, cursor.launch.setup->kernel, which);
        if (side)
            add_launch(side, &report->request.recordings[cursor.recording], &cursor.launch);
    }
}

static Figure figure_of(bool known, bool whole, long double value) {
    return (Figure){!known ? FIGURE_UNKNOWN : whole ? FIGURE_WHOLE : FIGURE_PARTIAL, value};
}

static Figure metric_figure(const DiffSide *side, const MetricChoice *choice) {
    const Metric *metric = choice->metric;
    bool timed = metric_is_timed(metric);
    if (!timed && !side->sum.launches)
        return (Figure){0};
    bool whole = !timed ? !side->uncounted
                        : !side->untimed && (metric_is_of_residence(metric) || !side->unjoined);
    MetricValue value = kernel_metric(&side->sum, metric);
    if (!value.known && !timed && whole && metric_was_counted(metric, &side->sum.totals))
        return (Figure){FIGURE_IDLE, 0};
    return figure_of(value.known, whole,
                     choice->unit == UNIT_COUNT ? (long double)value.count
                                                : value.fraction * choice->scale);
}

Figure diff_figure(const DiffSide *side, const Measure *measure) {
    const TimeSum *time = &side->sum.time;
    switch (measure->kind) {
    case MEASURE_LAUNCHES:
        return figure_of(side->launches, true, side->launches);
    case MEASURE_TIME:
        return figure_of(time->count, !side->untimed, time->total_ns);
    case MEASURE_AVERAGE_TIME:
        return figure_of(time->count, !side->untimed, time_sum_average(time));
    case MEASURE_REGISTERS:
        return figure_of(side->registers, true, side->registers);
    default:
        return metric_figure(side, &measure->choice);
    }
}

static const DiffKernel *kernel_at(const Diff *diff, size_t index) {
    return GROUPS_AT(&diff->kernels, DiffKernel, index);
}

/* A report with no kernel lacks nothing: its kernels are what is missing. */
static bool lacks(const Diff *diff, int side, const Measure *measure) {
    bool any = false;
    for (size_t i = 0; i < GROUPS_COUNT(&diff->kernels, DiffKernel); i++) {
        const DiffSide *own = &kernel_at(diff, i)->sides[side];
        if (diff_figure(own, measure).state != FIGURE_UNKNOWN)
            return false;
        any = any || own->sum.launches || own->sum.time.count;
    }
    return any;
}

static bool refuse(const Diff *diff, int side, const Measure *measure, Status *status) {
    const char *name = measure->choice.name;
    bool metric = measure->kind == MEASURE_METRIC;
    return status_fail(status, "'%.200s' has no %s; record it with 'warpmeter %s%s'",
                       diff->reports[side]->request.recordings->path, name,
                       !metric                                   ? "time"
                       : metric_is_timed(measure->choice.metric) ? "analyze --metrics "
                                                                 : "count --metrics ",
                       metric ? name : "");
}

static bool offer(Diff *diff, Measure measure, bool required, Status *status) {
    for (int side = 0; side < SIDES; side++)
        if (lacks(diff, side, &measure))
            return !required || refuse(diff, side, &measure, status);
    measures_add(&diff->measures, measure);
    return true;
}

static void offer_main_measures(Diff *diff) {
    Status unused;
    offer(diff, measure_of_kind(MEASURE_LAUNCHES), false, &unused);
    offer(diff, measure_of_kind(MEASURE_TIME), false, &unused);
    offer(diff, measure_of_kind(MEASURE_REGISTERS), false, &unused);
    for (int side = 0; side < SIDES; side++) {
        const Report *report = diff->reports[side];
        for (size_t i = 0; i < selection_count(&report->metrics); i++) {
            const MetricChoice *choice = selection_at(&report->metrics, i);
            if (report->metrics_chosen || choice->metric->headline)
                offer(diff, (Measure){MEASURE_METRIC, *choice}, false, &unused);
        }
    }
}

static bool choose_measures(Diff *diff, const Buffer *named, Status *status) {
    const Report *old = diff->reports[SIDE_OLD], *new = diff->reports[SIDE_NEW];
    if (old->timed != new->timed && !old->joined && !new->joined)
        return status_fail(status,
                           "'%.200s' holds times and '%.200s' counts, so there is nothing to "
                           "compare; 'warpmeter report' joins them",
                           (old->timed ? old : new)->request.recordings->path,
                           (old->timed ? new : old)->request.recordings->path);
    if (!named->size)
        offer_main_measures(diff);
    for (size_t i = 0; i < BUFFER_COUNT(named, Measure); i++) {
        const Measure *measure = &BUFFER_ITEMS(named, Measure)[i];
        if (!offer(diff, *measure, measure->choice.named, status))
            return false;
    }
    for (size_t i = 0; i < BUFFER_COUNT(diff->rules, Rule); i++)
        if (!offer(diff, BUFFER_ITEMS(diff->rules, Rule)[i].measure, true, status))
            return false;
    return true;
}

static const char *doubt_about(const DiffKernel *kernel, const Figure figures[SIDES]) {
    static const char *const doubts[][SIDES] = {
        [FIGURE_UNKNOWN] = {"the old figure is unknown", "the new figure is unknown"},
        [FIGURE_PARTIAL] = {"the old figure leaves some launches out",
                            "the new figure leaves some launches out"},
        [FIGURE_IDLE] = {"the old figure is a ratio of nothing",
                         "the new figure is a ratio of nothing"}};
    if (!diff_side_is_present(&kernel->sides[SIDE_OLD]))
        return "the kernel is only in the new recording";
    if (!diff_side_is_present(&kernel->sides[SIDE_NEW]))
        return "the kernel is only in the old recording";
    const char *doubt = doubts[figures[SIDE_NEW].state][SIDE_NEW];
    return doubt ? doubt : doubts[figures[SIDE_OLD].state][SIDE_OLD];
}

static void apply_rule(Diff *diff, const Rule *rule) {
    static const char *const partial[SIDES] = {"the old recording is partial",
                                               "the new recording is partial"};
    for (int side = 0; side < SIDES; side++)
        if (*diff->reports[side]->request.recordings->run.partial)
            BUFFER_PUSH(&diff->failures, Failure, rule, NULL, partial[side]);
    if (!diff->kernels.items.size)
        BUFFER_PUSH(&diff->failures, Failure, rule, NULL, "there is no kernel to compare");
    for (size_t i = 0; i < GROUPS_COUNT(&diff->kernels, DiffKernel); i++) {
        const DiffKernel *kernel = kernel_at(diff, i);
        const Figure figures[SIDES] = {diff_figure(&kernel->sides[SIDE_OLD], &rule->measure),
                                       diff_figure(&kernel->sides[SIDE_NEW], &rule->measure)};
        if (figures[SIDE_OLD].state == FIGURE_IDLE && figures[SIDE_NEW].state == FIGURE_IDLE)
            continue;
        const char *doubt = doubt_about(kernel, figures);
        if (doubt || rule_is_broken(rule, figures[SIDE_OLD].value, figures[SIDE_NEW].value))
            BUFFER_PUSH(&diff->failures, Failure, rule, kernel, doubt);
    }
}

bool diff_init(Diff *diff, const Report *old, const Report *new, const Buffer *named,
               const Buffer *rules, Status *status) {
    *diff = (Diff){.reports = {old, new}, .rules = rules};
    add_report(diff, SIDE_NEW);
    add_report(diff, SIDE_OLD);
    if (!report_check(old, true, status) || !report_check(new, !diff->kernels.failed, status) ||
        !choose_measures(diff, named, status))
        return false;
    for (size_t i = 0; i < BUFFER_COUNT(rules, Rule); i++)
        apply_rule(diff, &BUFFER_ITEMS(rules, Rule)[i]);
    return !(diff->measures.failed || diff->failures.failed) || status_no_memory(status);
}

void diff_clear(Diff *diff) {
    groups_clear(&diff->kernels);
    buffer_clear(&diff->measures);
    buffer_clear(&diff->failures);
}
