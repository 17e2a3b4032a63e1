/* What the commands share in showing their results. */
#ifndef WARPMETER_CLI_OUTPUT_H
#define WARPMETER_CLI_OUTPUT_H

#include "cli/command.h"
#include "report/report.h"
#include "wire/settings.h"

/* In the order of the --format option. */
typedef enum {
    FORMAT_TABLE,
    FORMAT_CSV,
    FORMAT_JSON,
    FORMAT_PERFETTO,
    FORMAT_HTML,
    FORMAT_NCU_CSV,
    FORMAT_NPY,
} ReportFormat;

// clang-format off
#define KERNEL_OPTION(verb) \
    {OPTION_KERNEL, 'k', "kernel", "NAME|regex:RE", verb " only these kernels; repeat it for " \
     "several. NAME is a whole name: bare, demangled or mangled"}
#define WIDTH_OPTION \
    {OPTION_WIDTH, 0, "width", "N", "Fit tables to N columns; with 0, names are never shortened"}
#define SPACE_OPTION(verb) \
    {OPTION_SPACE, 0, "space", "A,B", verb " only these spaces: global, local, shared, or " \
     "unseen for textures, surfaces and bulk copies"}
#define ALLOCATION_OPTION(verb) \
    {OPTION_ALLOCATION, 0, "allocation", "N,A-B", verb " only requests that touch these " \
     "allocations, which count from 0 in each process"}
#define BASELINE_OPTION \
    {OPTION_BASELINE, 0, "baseline", "FILE", "A recording of 'warpmeter time' on the same " \
     "program, to measure how far tracing stretched each kernel"}
#define FORMATS "table|csv|json|perfetto|html|ncu-csv"
#define FORMATS_HELP \
    "The report's format (default: table). html is a page that works offline; perfetto is a " \
    "timeline for ui.perfetto.dev"
#define NCU_CSV_HELP ", and ncu-csv has the layout of Nsight Compute's --csv --page raw"
#define STYLE_OPTIONS(rows, top_default) \
    {OPTION_FORMAT, 0, "format", FORMATS, FORMATS_HELP NCU_CSV_HELP}, \
    ROW_OPTIONS(rows, top_default)
#define ROW_OPTIONS(rows, top_default) \
    {OPTION_BY, 0, "by", rows, "What a row of the report is (default: kernel, and for CSV, " \
     "launch)"}, \
    {OPTION_TOP, 0, "top", "N", "Show in a table only the N rows with the most instructions, " \
     "time or requests; 0 for all (default: " top_default ")"}, \
    WIDTH_OPTION
// clang-format on

typedef struct {
    ReportFormat format;
    ReportRows rows;
    uint64_t top, width;
} ReportStyle;

/* For a width that the user did not give. */
#define WIDTH_AUTOMATIC UINT64_MAX

bool output_parse_width(const Arguments *arguments, uint64_t *width, Status *status);
/* Reads STYLE_OPTIONS. Keeps `top` unless it is given. */
bool output_parse_style(const Arguments *arguments, ReportStyle *style, Status *status);
/* Refuses a format or rows that only other kinds of recording have. */
bool output_check_style(const ReportStyle *style, Mode mode, Status *status);
/* Whether it shows each launch of a trace. */
bool output_shows_launches(const ReportStyle *style);
/* For one that the user names, which may be a draft that a killed warpmeter left. Close it in
 * either case. */
bool output_open_recording(Recording *recording, const char *path, Status *status);
/* The same, but it refuses a recording that is not timed. */
bool output_open_baseline(Recording *baseline, const char *path, Status *status);

Page output_page(FILE *out, uint64_t width);
bool output_report(const Report *report, const ReportStyle *style, FILE *out, Status *status);

/* One line on stderr, made printable. */
void output_message(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Says so if the filter's -k patterns select none of the recordings' kernels. */
void output_unmatched_kernels(const Recording *recordings, size_t count, const Settings *filter);

#endif
