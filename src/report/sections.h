/* The parts of the report for a terminal. Those that return false ran out of memory. */
#ifndef WARPMETER_REPORT_SECTIONS_H
#define WARPMETER_REPORT_SECTIONS_H

#include "report/report.h"
#include "store/traces.h"

/* Bounds the memory that a table of launches takes. */
#define ROWS_AT_ONCE 10000

/* How many of `count` rows are shown. */
size_t section_row_count(const Report *report, size_t count);
/* Writes the text as a paragraph, and empties it. */
void section_say(const Page *page, Tone tone, size_t indent, Buffer *text);
/* A blank line, then the text. */
void section_paragraph(const Page *page, Tone tone, const char *text);
/* Writes the table and clears it. */
bool section_finish_table(Table *table, const Page *page);
/* As 4x4, without the trailing axes that are 1. */
void section_add_sizes(Buffer *cell, const uint32_t sizes[3], bool varies);
/* As HtoD (pinned). */
void section_add_transfer(Buffer *cell, const char *kind, WireMemory from, WireMemory to);
/* The text, after its domain if it has one. */
void section_add_range(Buffer *cell, const char *domain, const char *text, size_t width);

/* As saxpy.cu:12. */
void section_add_line(Buffer *cell, const StoredSite *site);

/* How many of the report's kernels are shown. */
size_t section_kernel_count(const Report *report);
/* A blank line, then the kernel's rank and name. */
void section_kernel_heading(const Report *report, const Page *page, size_t rank, uint64_t launches);

bool section_metrics_by_kernel(const Report *report, const Page *page);
bool section_metrics_by_launch(const Report *report, const Page *page);
bool section_opcodes(const Report *report, const Page *page);
bool section_instructions(const Report *report, const Page *page);

bool section_times(const Report *report, const Page *page);
/* The same without its kernels and calls. */
bool section_other_times(const Report *report, const Page *page);
bool section_activity_trace(const Report *report, const Page *page);
bool section_call_trace(const Report *report, const Page *page);
bool section_range_trace(const Report *report, const Page *page);
bool section_allocation_trace(const Report *report, const Page *page);

bool section_trace_summary(const Report *report, const Page *page);
bool section_traffic_by_launch(const Report *report, const Page *page);
bool section_traffic_by_allocation(const Report *report, const Page *page);
bool section_traffic_by_line(const Report *report, const Page *page);
bool section_trace_charts(const Report *report, const Page *page);

/* Nothing, unless there are several ranks. */
bool section_ranks(const Report *report, const Page *page);

#endif
