#include "report/records.h"

#include <inttypes.h>

#include "report/values.h"

/* Whether the value is to follow. */
static bool begin(const Fields *fields, const char *key, bool known) {
    Buffer *text = fields->text;
    if (fields->form == FIELDS_JSON) {
        text_add(text, text->size && text->data[text->size - 1] == '{' ? "\"" : ", \"");
        text_add(text, key);
        text_add(text, known ? "\": " : "\": null");
    } else if (fields->form == FIELDS_CSV_HEADING) {
        text_add(text, key);
    }
    return known && fields->form != FIELDS_CSV_HEADING;
}

static void end(const Fields *fields) {
    if (fields->form != FIELDS_JSON)
        text_add(fields->text, ",");
}

void field_null(const Fields *fields, const char *key) {
    begin(fields, key, false);
    end(fields);
}

void field_string(const Fields *fields, const char *key, const char *text) {
    if (begin(fields, key, text != NULL) && text)
        (fields->form == FIELDS_JSON ? json_add_string : csv_add_string)(fields->text, text);
    end(fields);
}

void field_text(const Fields *fields, const char *key, const char *text) {
    field_string(fields, key, text && *text ? text : NULL);
}

void field_count(const Fields *fields, const char *key, WideCount count) {
    if (begin(fields, key, true))
        text_add_count(fields->text, count);
    end(fields);
}

void field_count_if(const Fields *fields, const char *key, bool known, WideCount count) {
    if (known)
        field_count(fields, key, count);
    else
        field_null(fields, key);
}

void field_signed(const Fields *fields, const char *key, bool known, int64_t number) {
    if (begin(fields, key, known))
        value_add_signed(fields->text, number);
    end(fields);
}

void field_number(const Fields *fields, const char *key, uint32_t number) {
    field_signed(fields, key, number != WIRE_NONE, number);
}

void field_serial(const Fields *fields, const char *key, uint64_t number) {
    field_signed(fields, key, number != 0, (int64_t)number);
}

void field_real(const Fields *fields, const char *key, bool known, double number) {
    if (begin(fields, key, known))
        text_format(fields->text, "%.15g", number);
    end(fields);
}

void field_flag(const Fields *fields, const char *key, bool flag) {
    if (begin(fields, key, true))
        text_add(fields->text, flag ? "true" : "false");
    end(fields);
}

void record_process(const Fields *fields, size_t recording, const StoredProcess *process) {
    field_count(fields, "recording", recording);
    field_number(fields, "pid", process->pid);
    field_number(fields, "rank", process->rank);
}

void record_device(const Fields *fields, const StoredDevice *device) {
    field_number(fields, "device", device ? device->ordinal : WIRE_NONE);
}

void record_launch_time(const Fields *fields, const StoredLaunch *launch) {
    field_signed(fields, "start_ns", launch->duration_ns >= 0, launch->start_ns);
    field_signed(fields, "duration_ns", launch->duration_ns >= 0, launch->duration_ns);
    field_text(fields, "timed_by", launch->outcome->timed_by);
    field_text(fields, "fallback", launch->outcome->fallback);
    field_serial(fields, "graph_launch", launch->graph_launch);
    field_serial(fields, "call", launch->call);
}

void record_transfer_facts(const Fields *fields, const StoredActivity *transfer) {
    field_text(fields, "source", timeline_memory_name(transfer->from));
    field_text(fields, "target", timeline_memory_name(transfer->to));
    field_number(fields, "source_device", transfer->from_device);
    field_number(fields, "target_device", transfer->to_device);
    field_signed(fields, "bytes", transfer->kind != ACTIVITY_KERNEL, (int64_t)transfer->bytes);
}

void record_call(const Fields *fields, size_t recording, const StoredCall *call) {
    record_process(fields, recording, call->function->process);
    field_count(fields, "call", call->call);
    field_string(fields, "name", call->function->name);
    field_text(fields, "runtime_name", call->function->runtime_name);
    field_number(fields, "thread", call->thread);
    field_signed(fields, "result", true, call->result);
    field_signed(fields, "start_ns", true, call->start_ns);
    field_signed(fields, "duration_ns", true, call->duration_ns);
}

void record_range(const Fields *fields, size_t recording, const StoredRange *range,
                  uint64_t gpu_ns) {
    record_process(fields, recording, range->process);
    field_string(fields, "text", range->text);
    field_text(fields, "domain", range->domain);
    /* The last column of every CSV is called kind. */
    field_string(fields, fields->form == FIELDS_JSON ? "kind" : "range_kind",
                 timeline_range_kind_name(range->kind));
    field_number(fields, "thread", range->thread);
    field_signed(fields, "depth", range->kind == WIRE_PUSHED_RANGE, range->depth);
    field_flag(fields, "unfinished", range->unfinished);
    field_signed(fields, "start_ns", true, range->start_ns);
    field_signed(fields, "duration_ns", true, range->duration_ns);
    field_signed(fields, "gpu_ns", range->kind != WIRE_MARK, (int64_t)gpu_ns);
}

void record_allocation(const Fields *fields, size_t recording, const StoredAllocation *allocation) {
    char address[24];
    snprintf(address, sizeof address, "0x%" PRIx64, allocation->address);
    record_process(fields, recording, allocation->process);
    record_device(fields, allocation->device);
    field_text(fields, "memory", timeline_memory_name(allocation->memory));
    field_string(fields, "address", address);
    field_signed(fields, "bytes", true, allocation->bytes);
    field_signed(fields, "time_ns", true, allocation->time_ns);
    field_serial(fields, "call", allocation->call);
}

void record_time_sum(const Fields *fields, const TimeSum *sum) {
    field_count(fields, "total_ns", sum->total_ns);
    field_count(fields, "average_ns", time_sum_average(sum));
    field_count(fields, "min_ns", sum->min_ns);
    field_count(fields, "max_ns", sum->max_ns);
}
