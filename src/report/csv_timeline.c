/* A timed report as CSV. */
#include "report/records.h"
#include "report/values.h"

/* Headings are written from blank rows. */
static const StoredProcess no_process;
static const StoredKernel no_kernel = {.registers = WIRE_NONE, .static_shared_bytes = WIRE_NONE};
static const StoredSetup no_setup = {.kernel = &no_kernel,
                                     .grid = {WIRE_NONE, WIRE_NONE, WIRE_NONE},
                                     .block = {WIRE_NONE, WIRE_NONE, WIRE_NONE},
                                     .dynamic_shared_bytes = WIRE_NONE};

typedef struct {
    const Report *report;
    Fields fields;
    FILE *out;
} Sheet;

/* The last column says of what kind the row's figures are. */
static void end_row(Sheet *sheet, const char *kind) {
    text_add(sheet->fields.text, sheet->fields.form == FIELDS_CSV_HEADING ? "kind" : kind);
    text_add(sheet->fields.text, "\n");
    text_flush(sheet->fields.text, sheet->out);
    sheet->fields.form = FIELDS_CSV;
}

static void add_names(const Fields *fields, const char *activity, const StoredKernel *kernel) {
    field_text(fields, "activity", activity);
    field_text(fields, "kernel", kernel->name);
    field_text(fields, "demangled", kernel->demangled);
    field_text(fields, "library", kernel->library);
}

static void write_activity(Sheet *sheet, size_t recording, const StoredActivity *activity) {
    static const char *const axes[] = {"grid_x",  "grid_y",  "grid_z",
                                       "block_x", "block_y", "block_z"};
    static const StoredOutcome timed = {"timed", "", "events", "", "", false},
                               lost = {"lost", "its time did not arrive", "", "", "", false};
    const Fields *fields = &sheet->fields;
    bool kernel = activity->kind == ACTIVITY_KERNEL;
    StoredLaunch launch =
        kernel ? activity->launch
               : (StoredLaunch){.setup = &no_setup,
                                .outcome = activity->duration_ns < 0 ? &lost : &timed,
                                .start_ns = activity->start_ns,
                                .duration_ns = activity->duration_ns,
                                .call = activity->call};
    const StoredSetup *setup = launch.setup;
    record_process(fields, recording, activity->process);
    field_signed(fields, "launch", kernel, (int64_t)launch.id);
    add_names(fields, kernel ? "kernel" : activity->direction, setup->kernel);
    record_device(fields, activity->device);
    field_count(fields, "stream", activity->stream);
    field_text(fields, "status", launch.outcome->status);
    field_text(fields, "skipped", launch.outcome->reason);
    record_launch_time(fields, &launch);
    for (size_t i = 0; i < COUNT_OF(axes); i++)
        field_number(fields, axes[i], i < 3 ? setup->grid[i] : setup->block[i - 3]);
    field_number(fields, "registers", setup->kernel->registers);
    field_number(fields, "static_shared_bytes", setup->kernel->static_shared_bytes);
    field_number(fields, "dynamic_shared_bytes", setup->dynamic_shared_bytes);
    record_transfer_facts(fields, activity);
    end_row(sheet, launch.duration_ns >= 0 ? "timed" : "");
}

/* What has no time follows what has. */
static void write_trace(Sheet *sheet) {
    const Report *report = sheet->report;
    write_activity(sheet, 0, &(StoredActivity){.kind = ACTIVITY_COPY, .process = &no_process});
    ActivityCursor activities = {.report = report};
    while (!ferror(sheet->out) && report_next_activity(&activities))
        write_activity(sheet, activities.recording, &activities.activity);
    activity_cursor_clear(&activities);
    for (LaunchCursor cursor = {.report = report};
         report->counted != report->launches && report_next_launch(&cursor);) {
        const StoredSetup *setup = cursor.launch.setup;
        if (cursor.launch.duration_ns < 0)
            write_activity(sheet, cursor.recording,
                           &(StoredActivity){.process = setup->process,
                                             .device = setup->kernel->device,
                                             .stream = setup->stream,
                                             .launch = cursor.launch,
                                             .from_device = WIRE_NONE,
                                             .to_device = WIRE_NONE});
    }
    StoredActivity transfer;
    for (size_t i = 0; report->timing.lost_transfers && i < report->request.recording_count; i++)
        for (TimelineCursor cursor = {.recording = &report->request.recordings[i]};
             timeline_next_transfer(&cursor, &transfer);)
            if (transfer.duration_ns < 0)
                write_activity(sheet, i, &transfer);
}

static void write_sum(Sheet *sheet, const StoredKernel *kernel, const TransferSum *sum,
                      uint64_t by_events) {
    const Fields *fields = &sheet->fields;
    add_names(fields, sum->kind, kernel);
    field_text(fields, "source", timeline_memory_name(sum->from));
    field_text(fields, "target", timeline_memory_name(sum->to));
    field_count(fields, "calls", sum->time.count);
    record_time_sum(fields, &sum->time);
    field_count(fields, "timed_by_events", by_events);
    if (kernel == &no_kernel)
        field_count(fields, "bytes", sum->bytes);
    else
        field_null(fields, "bytes");
    end_row(sheet, "timed");
}

static void write_summary(Sheet *sheet) {
    const Report *report = sheet->report;
    write_sum(sheet, &no_kernel, &(TransferSum){0}, 0);
    for (size_t i = 0; i < BUFFER_COUNT(&report->kernels, KernelSum); i++) {
        const KernelSum *sum = &BUFFER_ITEMS(&report->kernels, KernelSum)[i];
        write_sum(sheet, sum->setup->kernel, &(TransferSum){.time = sum->time, .kind = "kernel"},
                  sum->by_events);
    }
    for (size_t i = 0; i < GROUPS_COUNT(&report->timing.transfers, TransferSum); i++) {
        const TransferSum *sum = GROUPS_AT(&report->timing.transfers, TransferSum, i);
        write_sum(sheet, &no_kernel, sum, sum->time.count);
    }
}

static void write_calls(Sheet *sheet) {
    const ReportRequest *request = &sheet->report->request;
    StoredCall call;
    record_call(&sheet->fields, 0,
                &(StoredCall){.function = &(StoredFunction){.process = &no_process}});
    end_row(sheet, "");
    for (size_t i = 0; i < request->recording_count; i++)
        for (TimelineCursor cursor = {.recording = &request->recordings[i]};
             !ferror(sheet->out) && timeline_next_call(&cursor, &call);) {
            record_call(&sheet->fields, i, &call);
            end_row(sheet, "timed");
        }
}

static void write_ranges(Sheet *sheet) {
    const ReportRequest *request = &sheet->report->request;
    StoredRange range = {.process = &no_process};
    record_range(&sheet->fields, 0, &range, 0);
    end_row(sheet, "");
    for (size_t i = 0; i < request->recording_count; i++)
        for (TimelineCursor cursor = {.recording = &request->recordings[i]};
             !ferror(sheet->out) && timeline_next_range(&cursor, &range);) {
            record_range(&sheet->fields, i, &range,
                         timing_range_gpu_ns(&sheet->report->timing, i, &range));
            end_row(sheet, "timed");
        }
}

static void write_allocations(Sheet *sheet) {
    const ReportRequest *request = &sheet->report->request;
    StoredAllocation allocation = {.process = &no_process};
    record_allocation(&sheet->fields, 0, &allocation);
    end_row(sheet, "");
    for (size_t i = 0; i < request->recording_count; i++)
        for (TimelineCursor cursor = {.recording = &request->recordings[i]};
             !ferror(sheet->out) && timeline_next_allocation(&cursor, &allocation);) {
            record_allocation(&sheet->fields, i, &allocation);
            end_row(sheet, "timed");
        }
}

void csv_write_timeline(Buffer *csv, const Report *report, FILE *out) {
    Sheet sheet = {report, {csv, FIELDS_CSV_HEADING}, out};
    switch (report->request.rows) {
    case ROWS_LAUNCH:
        write_trace(&sheet);
        break;
    case ROWS_CALL:
        write_calls(&sheet);
        break;
    case ROWS_RANGE:
        write_ranges(&sheet);
        break;
    case ROWS_ALLOCATION:
        write_allocations(&sheet);
        break;
    default:
        write_summary(&sheet);
    }
}
