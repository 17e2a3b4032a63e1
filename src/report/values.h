/* How names and figures are written in each format. */
#ifndef WARPMETER_REPORT_VALUES_H
#define WARPMETER_REPORT_VALUES_H

#include <stdio.h>

#include "metrics/selection.h"
#include "store/reader.h"

/* Valid for any bytes: those that are not UTF-8 become U+FFFD. */
void json_add_string(Buffer *json, const char *text);
/* "" and NULL are null. */
void json_add_optional_string(Buffer *json, const char *text);
/* WIRE_NONE is null. */
void json_add_optional_number(Buffer *json, uint32_t number);

/* Quoted, and with an apostrophe before what a spreadsheet would take for a formula. */
void csv_add_string(Buffer *csv, const char *text);

/* A known value as a bare number, for JSON and CSV. */
void value_add_plain(Buffer *text, const MetricChoice *choice, MetricValue value);
#define MODELLED_MARK "~"
#define MODELLED_LEGEND                                                                            \
    "A " MODELLED_MARK " marks a figure that is modelled: from a simulation of the caches, which " \
    "start each launch empty."
/* For people; "-" if it is unknown, and after the mark if it is modelled. */
void value_add_readable(Buffer *text, const MetricChoice *choice, MetricValue value);
/* Never rounds to 0% or 100% what is neither. */
void value_add_percent(Buffer *text, double fraction);

/* For people: four digits at most, in the unit that suits. Units of size are powers of 1000. */
void value_add_duration(Buffer *text, uint64_t duration_ns);
/* As 12.35 G, and then the unit. */
void value_add_scaled(Buffer *text, double value, const char *unit);
void value_add_bytes(Buffer *text, WideCount bytes);
/* "-" where no time passed. */
void value_add_throughput(Buffer *text, WideCount bytes, uint64_t duration_ns);
void value_add_signed(Buffer *text, int64_t number);
/* "rank 3", or else "pid 1234". */
void value_add_process(Buffer *text, const StoredProcess *process);

/* Writes the text and empties it. */
void text_flush(Buffer *text, FILE *out);

#endif
