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
    FORMAT_NCU_CSV,
} ReportFormat;

// clang-format off
#define KERNEL_OPTION(verb) \
    {OPTION_KERNEL, 'k', "kernel", "NAME|regex:RE", verb " only these kernels; repeat it for " \
     "several. NAME is a whole name: bare, demangled or mangled"}
#define WIDTH_OPTION \
    {OPTION_WIDTH, 0, "width", "N", "Fit tables to N columns; with 0, names are never shortened"}
#define STYLE_OPTIONS(rows, top_default) \
    {OPTION_FORMAT, 0, "format", "table|csv|json|perfetto|ncu-csv", "The report's format " \
     "(default: table). perfetto is a timeline for ui.perfetto.dev, and ncu-csv has the layout " \
     "of Nsight Compute's --csv --page raw"}, \
    {OPTION_BY, 0, "by", rows, "What a row of the report is (default: kernel, and for CSV, " \
     "launch)"}, \
    {OPTION_TOP, 0, "top", "N", "Show in a table only the N rows with the most instructions or " \
     "time; 0 for all (default: " top_default ")"}, \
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
/* Refuses a format or rows that only the other kind of recording has. */
bool output_check_style(const ReportStyle *style, bool timed, Status *status);

Page output_page(FILE *out, uint64_t width);
bool output_report(const Report *report, const ReportStyle *style, FILE *out, Status *status);

/* One line on stderr, made printable. */
void output_message(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Says so if the filter's -k patterns select none of the recordings' kernels. */
void output_unmatched_kernels(const Recording *recordings, size_t count, const Settings *filter);

#endif
