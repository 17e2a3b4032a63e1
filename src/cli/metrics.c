/* warpmeter metrics */
#include "cli/arguments.h"
#include "cli/output.h"
#include "report/catalogue.h"
#include "report/values.h"

enum {
    LISTING_TABLE,
    LISTING_JSON,
    LISTING_MARKDOWN,
};

static int run_metrics(const Arguments *arguments, Status *status) {
    int format = LISTING_TABLE;
    uint64_t width;
    if (!arguments_choice(arguments, OPTION_FORMAT, &format, status) ||
        !output_parse_width(arguments, &width, status))
        return EXIT_BAD_INPUT;
    if (arguments_operand_count(arguments)) {
        status_set(status, "unexpected argument '%s'; 'warpmeter metrics' lists every metric",
                   arguments_operands(arguments)[0]);
        return EXIT_BAD_INPUT;
    }
    if (format == LISTING_TABLE) {
        Page page = output_page(stdout, width);
        catalogue_write_table(&page);
        return 0;
    }
    Buffer text = {0};
    (format == LISTING_JSON ? catalogue_add_json : catalogue_add_markdown)(&text);
    bool whole = !text.failed || status_no_memory(status);
    text_flush(&text, stdout);
    buffer_clear(&text);
    return whole ? 0 : EXIT_BAD_INPUT;
}

const Command metrics_command = {
    .name = "metrics",
    .summary = "List the metrics, and say why the others are unavailable",
    .usage = "[OPTIONS]",
    .description = "Lists the names that --metrics takes, with their meanings, and the metrics of "
                   "nvprof that warpmeter cannot give, with the reasons.",
    .options =
        (const Option[]){
            {OPTION_FORMAT, 0, "format", "table|json|markdown", "The format (default: table)"},
            WIDTH_OPTION,
            {0},
        },
    .examples =
        (const Example[]){
            {"warpmeter metrics | grep flop", "Find the floating-point metrics"},
            {"warpmeter metrics --format json", "For scripts, with Nsight Compute's names"},
            {0},
        },
    .run = run_metrics,
};
