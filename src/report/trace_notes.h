/* What must be said beside any figure of a trace. */
#ifndef WARPMETER_REPORT_TRACE_NOTES_H
#define WARPMETER_REPORT_TRACE_NOTES_H

#include "report/report.h"

/* Appends a string for each way in which the accesses are not all that the traced launches made. */
void trace_add_caveats(const Report *report, Buffer *sentences);

/* Why a recording stopped keeping accesses, or "". */
const char *trace_stop_reason(const Report *report);

/* As global, shared. */
void trace_add_spaces(Buffer *text, uint32_t spaces);

#endif
