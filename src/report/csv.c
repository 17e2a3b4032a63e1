/* The report as CSV. A figure that is unknown is an empty field. */
#include "report/profile.h"
#include "report/roofline_output.h"
#include "report/values.h"

#define KERNEL_COLUMNS "kernel,demangled,library"

static void add_text(Buffer *csv, const char *text) {
    if (*text)
        csv_add_string(csv, text);
    text_add(csv, ",");
}

static void add_count(Buffer *csv, WideCount count) {
    text_add_count(csv, count);
    text_add(csv, ",");
}

static void add_number(Buffer *csv, uint32_t number) {
    if (number != WIRE_NONE)
        text_add_count(csv, number);
    text_add(csv, ",");
}

static void add_kernel(Buffer *csv, const StoredKernel *kernel) {
    add_text(csv, kernel->name);
    add_text(csv, kernel->demangled);
    add_text(csv, kernel->library);
}

/* The last column says of what kind the row's figures are. */
static void end_row(Buffer *csv, const char *kind, FILE *out) {
    text_add(csv, kind);
    text_add(csv, "\n");
    text_flush(csv, out);
}

/* Of a row with these metrics: "exact", then "; timed: " and "; modelled: " with their names. */
static void end_metrics_row(Buffer *csv, const MetricSelection *metrics, FILE *out) {
    text_add(csv, "exact");
    selection_add_names(metrics, metric_is_timed, "; timed: ", csv);
    selection_add_names(metrics, metric_is_modelled, "; modelled: ", csv);
    end_row(csv, "", out);
}

static void add_metric_names(Buffer *csv, const MetricSelection *metrics) {
    for (size_t i = 0; i < selection_count(metrics); i++)
        text_format(csv, "%s,", selection_at(metrics, i)->name);
}

static void add_metrics(Buffer *csv, const MetricSelection *metrics, const Quantities *quantities,
                        const Quantities *joined) {
    for (size_t i = 0; i < selection_count(metrics); i++) {
        const MetricChoice *choice = selection_at(metrics, i);
        MetricValue value =
            metric_evaluate(choice->metric, metric_is_timed(choice->metric) ? joined : quantities);
        if (value.known)
            value_add_plain(csv, choice, value);
        text_add(csv, ",");
    }
}

static void add_launch_time(Buffer *csv, const StoredLaunch *launch) {
    const Fields fields = {csv, FIELDS_CSV};
    field_signed(&fields, "start_ns", launch->duration_ns >= 0, launch->start_ns);
    field_signed(&fields, "duration_ns", launch->duration_ns >= 0, launch->duration_ns);
    add_text(csv, launch->outcome->timed_by);
    add_text(csv, launch->outcome->unjoined);
}

static void write_launches(Buffer *csv, const Report *report, FILE *out) {
    text_add(csv, "recording,launch," KERNEL_COLUMNS ",pid,device,stream,status,skipped,grid_x,"
                  "grid_y,grid_z,block_x,block_y,block_z,registers,static_shared_bytes,"
                  "dynamic_shared_bytes,occupancy,limiter,");
    add_metric_names(csv, &report->metrics);
    text_add(csv, "rank,graph_launch,");
    end_row(csv, report->joined ? "start_ns,duration_ns,timed_by,unjoined,kind" : "kind", out);
    for (LaunchCursor cursor = {.report = report}; !ferror(out) && report_next_launch(&cursor);) {
        const StoredLaunch *launch = &cursor.launch;
        const StoredSetup *setup = launch->setup;
        add_count(csv, cursor.recording);
        add_count(csv, launch->id);
        add_kernel(csv, setup->kernel);
        add_number(csv, setup->process->pid);
        add_number(csv, setup->kernel->device ? setup->kernel->device->ordinal : WIRE_NONE);
        add_count(csv, setup->stream);
        add_text(csv, launch->outcome->status);
        add_text(csv, launch->outcome->reason);
        for (int axis = 0; axis < 3; axis++)
            add_number(csv, setup->grid[axis]);
        for (int axis = 0; axis < 3; axis++)
            add_number(csv, setup->block[axis]);
        add_number(csv, setup->kernel->registers);
        add_number(csv, setup->kernel->static_shared_bytes);
        add_number(csv, setup->dynamic_shared_bytes);
        double occupancy;
        if (setup_occupancy(setup, &occupancy))
            text_format(csv, "%.15g", 100 * occupancy);
        text_add(csv, ",");
        add_text(csv, setup->limiter);
        Quantities quantities;
        launch_quantities(launch, &quantities);
        add_metrics(csv, &report->metrics, &quantities, &quantities);
        add_number(csv, setup->process->rank);
        field_serial(&(Fields){csv, FIELDS_CSV}, "graph_launch", launch->graph_launch);
        if (report->joined)
            add_launch_time(csv, launch);
        if (launch->counts || launch->duration_ns >= 0)
            end_metrics_row(csv, &report->metrics, out);
        else
            end_row(csv, "", out);
    }
}

static void add_counts(Buffer *csv, InstructionCounts counts) {
    for (int i = 0; i < INSTRUCTION_TALLIES; i++) {
        if (counts.known & TALLY_BIT(i))
            text_add_count(csv, counts.values[i]);
        text_add(csv, ",");
    }
}

static void write_kernel(Buffer *csv, const Report *report, const KernelSum *kernel, FILE *out) {
    add_kernel(csv, kernel->setup->kernel);
    add_count(csv, kernel->launches);
    add_metrics(csv, &report->metrics, &kernel->totals, &kernel->joined);
    if (report->joined)
        record_joined_kernel(&(Fields){csv, FIELDS_CSV}, kernel);
    end_metrics_row(csv, &report->metrics, out);
}

static void write_opcodes(Buffer *csv, const Report *report, const KernelSum *kernel, FILE *out) {
    Histogram histogram = {0};
    histogram_add_kernel(&histogram, report, kernel);
    csv->failed |= histogram.opcodes.failed;
    for (size_t i = 0; i < BUFFER_COUNT(&histogram.opcodes, OpcodeSum); i++) {
        const OpcodeSum *sum = &BUFFER_ITEMS(&histogram.opcodes, OpcodeSum)[i];
        add_kernel(csv, kernel->setup->kernel);
        add_text(csv, sum->opcode);
        add_counts(csv, histogram_counts(&histogram, sum));
        end_row(csv, "exact", out);
    }
    histogram_clear(&histogram);
}

static void write_instructions(Buffer *csv, const Report *report, const KernelSum *kernel,
                               const MetricSelection *of_memory, FILE *out) {
    Profile profile = {0};
    for (size_t position = 0; profile_next_of_kernel(&profile, report, kernel, &position);)
        for (size_t i = 0; i < profile_size(&profile); i++) {
            const ListedInstruction *instruction = profile_instruction(&profile, i);
            add_kernel(csv, kernel->setup->kernel);
            add_count(csv, profile.recording - report->request.recordings);
            add_count(csv, profile.code);
            add_text(csv, instruction->function);
            add_count(csv, instruction->offset);
            add_text(csv, profile_opcode(&profile, instruction));
            add_counts(csv, profile_counts(&profile, instruction));
            Quantities quantities;
            if (selection_count(of_memory))
                profile_quantities(&profile, i, &quantities);
            add_metrics(csv, of_memory, &quantities, &quantities);
            end_metrics_row(csv, of_memory, out);
        }
}

/* Instructions have metrics only where addresses or the model were asked for. */
static MetricSelection metrics_of_instructions(const Report *report) {
    MetricSelection of_memory = {0};
    bool any = report->request.rows == ROWS_INSTRUCTION &&
               selection_tallies(&report->metrics) & ~TALLY_DEFAULT;
    for (size_t i = 0; any && i < selection_count(&report->metrics); i++)
        if (metric_is_of_memory(selection_at(&report->metrics, i)->metric))
            selection_add(&of_memory, *selection_at(&report->metrics, i));
    return of_memory;
}

static void write_by_kernel(Buffer *csv, const Report *report, FILE *out) {
    ReportRows rows = report->request.rows;
    MetricSelection of_memory = metrics_of_instructions(report);
    csv->failed |= of_memory.choices.failed;
    if (rows == ROWS_KERNEL) {
        text_add(csv, KERNEL_COLUMNS ",launches,");
        add_metric_names(csv, &report->metrics);
        if (report->joined)
            record_joined_kernel(&(Fields){csv, FIELDS_CSV_HEADING}, &(KernelSum){0});
        end_row(csv, "kind", out);
    } else {
        text_add(csv, KERNEL_COLUMNS ",");
        text_add(csv, rows == ROWS_OPCODE ? "opcode," : "recording,code,function,address,opcode,");
        for (int i = 0; i < INSTRUCTION_TALLIES; i++)
            text_format(csv, "%s,", instruction_count_names[i]);
        add_metric_names(csv, &of_memory);
        end_row(csv, "kind", out);
    }
    for (size_t i = 0; i < BUFFER_COUNT(&report->kernels, KernelSum); i++) {
        const KernelSum *kernel = &BUFFER_ITEMS(&report->kernels, KernelSum)[i];
        if (rows == ROWS_KERNEL)
            write_kernel(csv, report, kernel, out);
        else if (rows == ROWS_OPCODE)
            write_opcodes(csv, report, kernel, out);
        else
            write_instructions(csv, report, kernel, &of_memory, out);
    }
    selection_clear(&of_memory);
}

bool report_write_csv(const Report *report, FILE *out, Status *status) {
    Buffer csv = {0};
    ReportRows rows = report->request.rows;
    if (report->timed || rows == ROWS_CALL || rows == ROWS_RANGE || rows == ROWS_ALLOCATION)
        csv_write_timeline(&csv, report, out);
    else if (rows == ROWS_LAUNCH)
        write_launches(&csv, report, out);
    else
        write_by_kernel(&csv, report, out);
    bool enough_memory = !csv.failed;
    buffer_clear(&csv);
    return report_check(report, enough_memory, status);
}
