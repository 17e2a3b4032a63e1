/* A report on traces as JSON and CSV. */
#ifndef WARPMETER_REPORT_TRACE_RECORDS_H
#define WARPMETER_REPORT_TRACE_RECORDS_H

#include "report/records.h"
#include "report/trace_summary.h"

void record_traffic(const Fields *fields, bool known, const Traffic *traffic);
void record_place(const Fields *fields, const PlaceSum *place);

/* Each adds the member "trace" to an open object. The launch may be NULL. */
void json_add_kernel_trace(Buffer *json, const TraceSum *sum);
void json_add_launch_trace(Buffer *json, const LaunchSum *launch);
/* The report's own member, followed by a comma. */
void json_write_trace(Buffer *json, const Report *report, FILE *out);

bool report_write_trace_csv(const Report *report, FILE *out, Status *status);

#endif
