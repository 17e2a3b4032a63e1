/* The rows of a timeline, each described once for both JSON and CSV. */
#ifndef WARPMETER_REPORT_RECORDS_H
#define WARPMETER_REPORT_RECORDS_H

#include "report/ranks.h"

typedef enum {
    FIELDS_JSON, /* members of an object that the caller opens and closes */
    FIELDS_CSV,  /* each followed by a comma */
    FIELDS_CSV_HEADING,
} FieldsForm;

typedef struct {
    Buffer *text;
    FieldsForm form;
} Fields;

/* What is unknown is null in JSON and empty in CSV. */
void field_null(const Fields *fields, const char *key);
void field_string(const Fields *fields, const char *key, const char *text);
/* "" is unknown. */
void field_text(const Fields *fields, const char *key, const char *text);
void field_count(const Fields *fields, const char *key, WideCount count);
void field_count_if(const Fields *fields, const char *key, bool known, WideCount count);
/* WIRE_NONE is unknown. */
void field_number(const Fields *fields, const char *key, uint32_t number);
/* 0 is unknown. */
void field_serial(const Fields *fields, const char *key, uint64_t number);
void field_signed(const Fields *fields, const char *key, bool known, int64_t number);
void field_real(const Fields *fields, const char *key, bool known, double number);
void field_flag(const Fields *fields, const char *key, bool flag);

void record_process(const Fields *fields, size_t recording, const StoredProcess *process);
void record_device(const Fields *fields, const StoredDevice *device);
/* The start, duration, method and call. */
void record_launch_time(const Fields *fields, const StoredLaunch *launch);
/* The memories and size. */
void record_transfer_facts(const Fields *fields, const StoredActivity *transfer);
void record_call(const Fields *fields, size_t recording, const StoredCall *call);
void record_range(const Fields *fields, size_t recording, const StoredRange *range,
                  uint64_t gpu_ns);
void record_allocation(const Fields *fields, size_t recording, const StoredAllocation *allocation);
void record_time_sum(const Fields *fields, const TimeSum *sum);

/* Members of the JSON report, each followed by a comma. Those of ranks are in every report. */
void json_write_ranks(Buffer *json, const Report *report, FILE *out);
void json_write_timeline(Buffer *json, const Report *report, FILE *out);
void csv_write_timeline(Buffer *csv, const Report *report, FILE *out);

#endif
