/* The parts of the report for a terminal. Those that return false ran out of memory. */
#ifndef WARPMETER_REPORT_SECTIONS_H
#define WARPMETER_REPORT_SECTIONS_H

#include "report/report.h"

/* How many of the report's kernels are shown. */
size_t section_kernel_count(const Report *report);
/* A blank line, then the kernel's rank and name. */
void section_kernel_heading(const Report *report, const Page *page, size_t rank, uint64_t launches);

bool section_metrics_by_kernel(const Report *report, const Page *page);
bool section_metrics_by_launch(const Report *report, const Page *page);
bool section_opcodes(const Report *report, const Page *page);
bool section_instructions(const Report *report, const Page *page);

#endif
