#include "cli/nvprof_options.h"

#include <stdlib.h>

#include "cli/output.h"
#include "os/host.h"

#define HELP_INDENT 40
#define HELP_WIDTH 100
#define MAX_TIMEOUT_DIGITS 9

typedef enum {
    FLAG_IDLE,   /* changes nothing here */
    FLAG_ABSENT, /* asks for what warpmeter lacks, unless its value is "off" */
    FLAG_SUMMARY,
    FLAG_GPU_SUMMARY,
    FLAG_API_SUMMARY,
    FLAG_PER_GPU,
    FLAG_GPU_TRACE,
    FLAG_API_TRACE,
    FLAG_METRICS,
    FLAG_EVENTS,
    FLAG_ANALYSIS,
    FLAG_KERNELS,
    FLAG_DEVICES,
    FLAG_QUERY_METRICS,
    FLAG_QUERY_EVENTS,
    FLAG_CSV,
    FLAG_UNIT,
    FLAG_DEMANGLING,
    FLAG_LOG,
    FLAG_QUIET,
    FLAG_EXPORT,
    FLAG_IMPORT,
    FLAG_FORCE,
    FLAG_FROM_START,
    FLAG_TIMEOUT,
    FLAG_CHILDREN,
    FLAG_ALL_PROCESSES,
    FLAG_KEPT_CALLS,
    FLAG_KEPT,
    FLAG_CONCURRENT,
    FLAG_AGGREGATE,
    FLAG_PROCESS_NAME,
    FLAG_CONTEXT_NAME,
    FLAG_STREAM_NAME,
    FLAG_HELP,
    FLAG_VERSION,
} FlagId;

typedef struct {
    FlagId id;
    char letter;
    const char *name;
    const char *value; /* NULL if it takes none; if it starts in lower case, the choices */
    const char *help;  /* NULL keeps it out of the help */
} Flag;

#define SWITCH "on|off"

// clang-format off
static const Flag flags[] = {
    {FLAG_SUMMARY, 's', "print-summary", NULL, "Sums of GPU work and API calls (the default)"},
    {FLAG_GPU_SUMMARY, 0, "print-gpu-summary", NULL, "Only the GPU's half"},
    {FLAG_API_SUMMARY, 0, "print-api-summary", NULL, "Only the API's half"},
    {FLAG_PER_GPU, 0, "print-summary-per-gpu", NULL, "A summary for each GPU"},
    {FLAG_GPU_TRACE, 0, "print-gpu-trace", NULL, "A row for each kernel, copy and memset"},
    {FLAG_API_TRACE, 0, "print-api-trace", NULL, "A row for each API call and NVTX event"},
    {FLAG_METRICS, 'm', "metrics", "A,B|all", "Count these metrics, and time nothing"},
    {FLAG_EVENTS, 'e', "events", "A,B|all", "Count these events, and time nothing"},
    {FLAG_KERNELS, 0, "kernels", "NAME", "Limit the metrics and events after it; also as CONTEXT:STREAM:NAME:INVOCATION"},
    {FLAG_DEVICES, 0, "devices", "N,M|all", "Limit the metrics, events and queries after it"},
    {FLAG_QUERY_METRICS, 0, "query-metrics", NULL, "List the metrics"},
    {FLAG_QUERY_EVENTS, 0, "query-events", NULL, "List the events"},
    {FLAG_CSV, 0, "csv", NULL, "Print tables as CSV"},
    {FLAG_UNIT, 'u', "normalized-time-unit", "ns|us|ms|s|col|auto", "The unit of times"},
    {FLAG_DEMANGLING, 0, "demangling", SWITCH, "Whether kernels' names are demangled"},
    {FLAG_LOG, 0, "log-file", "FILE", "Print there, and not on stderr"},
    {FLAG_QUIET, 0, "quiet", NULL, "Print nothing but errors"},
    {FLAG_EXPORT, 'o', "export-profile", "FILE", "Save the profile, and print no summary unless asked"},
    {FLAG_EXPORT, 0, "output-profile", "FILE", NULL},
    {FLAG_IMPORT, 'i', "import-profile", "FILE", "Print a saved profile, or a recording"},
    {FLAG_FORCE, 'f', "force-overwrite", NULL, "Replace the -o file if it exists"},
    {FLAG_FROM_START, 0, "profile-from-start", SWITCH, "With off, wait for cudaProfilerStart"},
    {FLAG_TIMEOUT, 't', "timeout", "SECONDS", "End the program after this long"},
    {FLAG_CHILDREN, 0, "profile-child-processes", NULL, "Report on child processes too"},
    {FLAG_KEPT_CALLS, 0, "profile-api-trace", "none|runtime|driver|all", "The API calls to keep"},
    {FLAG_KEPT, 0, "trace", "gpu|api|gpu,api|api,gpu", "What to keep"},
    {FLAG_PROCESS_NAME, 0, "process-name", "NAME", "The process's name in the -o file"},
    {FLAG_CONTEXT_NAME, 0, "context-name", "NAME", "The contexts' name; %i is the id"},
    {FLAG_STREAM_NAME, 0, "stream-name", "NAME", "The streams' name; %i is the id"},
    {FLAG_HELP, 'h', "help", NULL, "Print this help"},
    {FLAG_VERSION, 'V', "version", NULL, "Print the version"},
    {FLAG_ANALYSIS, 0, "analysis-metrics", NULL, NULL},
    {FLAG_ALL_PROCESSES, 0, "profile-all-processes", NULL, NULL},
    {FLAG_CONCURRENT, 0, "concurrent-kernels", SWITCH, NULL},
    {FLAG_AGGREGATE, 0, "aggregate-mode", SWITCH, NULL},
#define IDLE(name, value) {FLAG_IDLE, 0, name, value, NULL}
    IDLE("replay-mode", "disabled|kernel|application"),
    IDLE("skip-kernel-replay-save-restore", SWITCH),
    IDLE("device-buffer-size", "N"),
    IDLE("device-cdp-buffer-size", "N"),
    IDLE("profiling-semaphore-pool-size", "N"),
    IDLE("continuous-sampling-interval", "N"),
    IDLE("pc-sampling-period", "N"),
    IDLE("openacc-summary-mode", "MODE"),
    IDLE("cpu-profiling-explain-ccff", "FILE"),
    IDLE("cpu-profiling-frequency", "N"),
    IDLE("cpu-profiling-max-depth", "N"),
    IDLE("cpu-profiling-mode", "MODE"),
    IDLE("cpu-profiling-percentage-threshold", "N"),
    IDLE("cpu-profiling-scope", "SCOPE"),
    IDLE("cpu-profiling-show-ccff", SWITCH),
    IDLE("cpu-profiling-show-library", SWITCH),
    IDLE("cpu-profiling-thread-mode", "MODE"),
    IDLE("cpu-profiling-unwind-stack", SWITCH),
#define ABSENT(name, value) {FLAG_ABSENT, 0, name, value, NULL}
    {FLAG_ABSENT, 'a', "source-level-analysis", "NAMES", NULL},
    ABSENT("annotate-mpi", "off|openmpi|mpich"),
    ABSENT("cpu-profiling", SWITCH),
    ABSENT("cpu-thread-tracing", SWITCH),
    ABSENT("dependency-analysis", NULL),
    ABSENT("event-collection-mode", "kernel|continuous"),
    ABSENT("kernel-latency-timestamps", SWITCH),
    ABSENT("openacc-profiling", SWITCH),
    ABSENT("openmp-profiling", SWITCH),
    ABSENT("system-profiling", SWITCH),
    ABSENT("track-memory-allocations", SWITCH),
    ABSENT("unified-memory-profiling", "per-process-device|off"),
    ABSENT("print-dependency-analysis-trace", NULL),
    ABSENT("print-nvlink-topology", NULL),
    ABSENT("print-openacc-constructs", NULL),
    ABSENT("print-openacc-summary", NULL),
    ABSENT("print-openacc-trace", NULL),
    ABSENT("print-openmp-summary", NULL),
    ABSENT("print-pci-topology", NULL),
};
// clang-format on

void nvprof_print_help(void) {
    Page page = output_page(stdout, WIDTH_AUTOMATIC);
    page.width = page.width < HELP_WIDTH ? page.width : HELP_WIDTH;
    fputs("Usage: warpmeter nvprof [OPTIONS] PROGRAM [ARGUMENTS]\n\n", stdout);
    page_paragraph(
        &page, TONE_PLAIN, 0,
        "Takes nvprof's command line, prints its tables on stderr and exits with its "
        "codes. In a FILE or NAME, %p is the process id, %h the host, %q{VAR} a variable "
        "and %% a percent sign. nvprof's other options are accepted, with a warning "
        "where the result differs.");
    fputs("\nOptions:\n", stdout);
    for (const Flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        char letter[] = {'-', flag->letter, ',', 0}, lead[96];
        snprintf(lead, sizeof lead, "  %3s --%s %s", flag->letter ? letter : "", flag->name,
                 flag->value ? flag->value : "");
        if (flag->help)
            page_item(&page, TONE_PLAIN, lead,
                      page.width < HELP_WIDTH ? HELP_INDENT / 2 : HELP_INDENT, flag->help);
    }
    fputs("\nExamples:\n  warpmeter nvprof ./app\n  warpmeter nvprof -m flop_count_sp ./app\n",
          stdout);
}

int nvprof_expand(Buffer *text, const char *pattern, uint32_t pid, uint32_t id, Status *status) {
    for (const char *at = pattern; *at; at++) {
        const char *close = NULL;
        if (*at != '%' || *++at == '%') {
            buffer_append(text, at, 1);
        } else if (*at == 'p' || (*at == 'i' && id != WIRE_NONE)) {
            text_format(text, "%u", *at == 'p' ? pid : id);
        } else if (*at == 'h') {
            text_add(text, host_name());
        } else if (*at == 'q' && at[1] == '{' && (close = strchr(at, '}'))) {
            char name[256];
            snprintf(name, sizeof name, "%.*s", (int)(close - at - 2), at + 2);
            const char *value = getenv(name);
            if (!value) {
                status_set(status, "'%.200s' uses the variable %s, which is not set", pattern,
                           name);
                return NVPROF_FAILURE;
            }
            text_add(text, value);
            at = close;
        } else {
            status_set(status,
                       "in '%.200s', '%%%.1s' means nothing; use %%p, %%h, %%q{VAR} or %%%%",
                       pattern, at);
            return NVPROF_BAD_OPTION;
        }
    }
    return !text->failed || status_no_memory(status) ? 0 : NVPROF_FAILURE;
}

bool nvprof_names_process(const char *pattern) {
    for (const char *at = pattern; (at = strchr(at, '%')) && at[1]; at += 2)
        if (at[1] == 'p')
            return true;
    return false;
}

/* Negative if the value is not among the choices. */
static int position_among(const char *choices, const char *value) {
    for (int position = 0; *choices; position++) {
        size_t length = strcspn(choices, "|");
        if (strlen(value) == length && strncmp(choices, value, length) == 0)
            return position;
        choices += length + (choices[length] == '|');
    }
    return -1;
}

typedef struct {
    NvprofOptions *options;
    bool serialised, api_trace, scope_is_idle;
    bool any_calls;
} Parser;

static void choose_table(Parser *parser, FlagId id) {
    NvprofStyle *style = &parser->options->style;
    bool trace = id == FLAG_GPU_TRACE || id == FLAG_API_TRACE;
    parser->options->summary |= !trace;
    parser->api_trace |= id == FLAG_API_TRACE;
    style->trace |= trace;
    style->per_gpu |= id == FLAG_PER_GPU;
    style->gpu |= id != FLAG_API_SUMMARY && id != FLAG_API_TRACE;
    style->api |= id == FLAG_SUMMARY || id == FLAG_API_SUMMARY || id == FLAG_API_TRACE;
}

static bool count(Parser *parser, const char *list, bool events, Status *status) {
    NvprofOptions *options = parser->options;
    options->counting = true;
    parser->scope_is_idle = false;
    return nvprof_scope_count(&options->scopes, list, events, &options->notices, status);
}

static bool apply_to_counting(Parser *parser, const Flag *flag, const char *value, Status *status) {
    NvprofOptions *options = parser->options;
    switch (flag->id) {
    case FLAG_METRICS:
    case FLAG_EVENTS:
        return count(parser, value, flag->id == FLAG_EVENTS, status);
    case FLAG_ANALYSIS:
        nvprof_notice(&options->notices, "--analysis-metrics is taken as --metrics all");
        return count(parser, "all", false, status);
    case FLAG_KERNELS:
        parser->scope_is_idle = true;
        return nvprof_scope_kernels(&options->scopes, value, status);
    case FLAG_DEVICES:
        parser->scope_is_idle = true;
        return nvprof_scope_devices(&options->scopes, value, status);
    default:
        options->query_metrics |= flag->id == FLAG_QUERY_METRICS;
        options->query_events |= flag->id == FLAG_QUERY_EVENTS;
        options->query_devices |= options->scopes.current.devices;
        return true;
    }
}

static bool apply(Parser *parser, const Flag *flag, const char *value, Status *status) {
    NvprofOptions *options = parser->options;
    bool has_choices = flag->value && *flag->value >= 'a';
    int choice = has_choices ? position_among(flag->value, value) : 0;
    bool off = text_equal(value, "off");
    if (choice < 0)
        return status_fail(status, "--%s takes %s; not '%s'", flag->name, flag->value, value);
    if (flag->id >= FLAG_SUMMARY && flag->id <= FLAG_API_TRACE)
        choose_table(parser, flag->id);
    if (flag->id >= FLAG_METRICS && flag->id <= FLAG_QUERY_EVENTS)
        return apply_to_counting(parser, flag, value, status);
    // clang-format off
    switch (flag->id) {
    case FLAG_CSV:          options->style.csv = true; break;
    case FLAG_UNIT:         options->style.unit = choice; break;
    case FLAG_DEMANGLING:   options->style.mangled = off; break;
    case FLAG_LOG:          options->log = value; break;
    case FLAG_QUIET:        options->quiet = true; break;
    case FLAG_EXPORT:       options->export = value; break;
    case FLAG_IMPORT:       options->import = value; break;
    case FLAG_FORCE:        options->force = true; break;
    case FLAG_FROM_START:   options->await_start = off; break;
    case FLAG_CHILDREN:     options->children = true; break;
    case FLAG_CONCURRENT:   parser->serialised = off; break;
    case FLAG_PROCESS_NAME: options->process_name = value; break;
    case FLAG_CONTEXT_NAME: options->context_name = value; break;
    case FLAG_STREAM_NAME:  options->stream_name = value; break;
    case FLAG_HELP:         options->help = true; break;
    case FLAG_VERSION:      options->version = true; break;
    // clang-format on
    case FLAG_KEPT_CALLS:
        options->kept.runtime_calls = text_equal(value, "runtime") || text_equal(value, "all");
        options->kept.driver_calls = text_equal(value, "driver") || text_equal(value, "all");
        break;
    case FLAG_KEPT:
        options->kept.gpu = strstr(value, "gpu");
        parser->any_calls = strstr(value, "api");
        break;
    case FLAG_TIMEOUT:
        if (!*value || value[strspn(value, "0123456789")] || strlen(value) > MAX_TIMEOUT_DIGITS)
            return status_fail(status, "--timeout takes whole seconds; not '%s'", value);
        options->timeout_s = strtoul(value, NULL, 10);
        break;
    case FLAG_ALL_PROCESSES:
        return status_fail(status, "--profile-all-processes is not possible; give the program, "
                                   "with --profile-child-processes if it starts others");
    case FLAG_AGGREGATE:
        if (off)
            nvprof_notice(&options->notices,
                          "--aggregate-mode off is ignored: counts are of the whole GPU");
        break;
    case FLAG_ABSENT:
        if (!off && !text_equal(value, "kernel"))
            nvprof_notice(&options->notices, "--%s is ignored: warpmeter has no such results",
                          flag->name);
        break;
    default:
        break;
    }
    return true;
}

static const Flag *find_flag(const char *name, char letter) {
    for (const Flag *flag = flags; flag < flags + COUNT_OF(flags); flag++)
        if (name ? text_equal(flag->name, name) : flag->letter == letter)
            return flag;
    return NULL;
}

/* Takes one word of options, and moves past it and its value. Letters may share a dash. */
static int take_word(Parser *parser, char ***cursor, Status *status) {
    const char *word = *(*cursor)++;
    bool is_long = word[1] == '-';
    for (const char *letter = word + 1; *letter; letter++) {
        const Flag *flag = find_flag(is_long ? word + 2 : NULL, *letter);
        if (!flag) {
            status_set(status, "unknown option '%s'%s", word,
                       strchr(word, '=') ? "; a value is a word of its own" : "");
            return NVPROF_BAD_OPTION;
        }
        if (flag->value && (!**cursor || (!is_long && letter[1]))) {
            status_set(status, "--%s needs a value in the next word: %s", flag->name, flag->value);
            return NVPROF_NO_VALUE;
        }
        if (!apply(parser, flag, flag->value ? *(*cursor)++ : "", status))
            return NVPROF_BAD_OPTION;
        if (is_long)
            break;
    }
    return 0;
}

static int check_names(const NvprofOptions *options, Status *status) {
    bool log_is_stream = options->log && position_among("%1|%2", options->log) >= 0;
    const char *files[] = {options->export, log_is_stream ? NULL : options->log};
    const char *names[] = {files[0], files[1], options->process_name, options->context_name,
                           options->stream_name};
    enum {
        FIRST_WITH_ID = 3
    };
    int code = 0;
    for (size_t i = 0; !code && i < COUNT_OF(names); i++) {
        Buffer text = {0};
        code = names[i]
                   ? nvprof_expand(&text, names[i], 0, i < FIRST_WITH_ID ? WIRE_NONE : 0, status)
                   : 0;
        buffer_clear(&text);
    }
    for (size_t i = 0; !code && options->children && i < COUNT_OF(files); i++) {
        if (files[i] && !nvprof_names_process(files[i])) {
            status_set(status,
                       "with --profile-child-processes, '%s' needs %%p, so that each process has "
                       "its own file",
                       files[i]);
            code = NVPROF_BAD_OPTION;
        }
    }
    return code;
}

static int check(const NvprofOptions *options, Status *status) {
    const char *conflict = NULL;
    if (options->summary && options->style.trace)
        conflict = "ask for summaries or for traces, not for both";
    else if (options->import && options->program[0])
        conflict = "-i prints a saved profile, and cannot run a program too";
    else if (options->import && options->export)
        conflict = "-i and -o cannot go together";
    if (conflict) {
        status_set(status, "%s", conflict);
        return NVPROF_BAD_OPTION;
    }
    int code = check_names(options, status);
    if (code || options->program[0] || options->import || options->query_metrics ||
        options->query_events)
        return code;
    status_set(status, "no application specified.");
    return NVPROF_NO_PROGRAM;
}

int nvprof_options_parse(NvprofOptions *options, char **words, Status *status) {
    *options = (NvprofOptions){.style.unit = NVPROF_BY_VALUE,
                               .kept = {true, true, true},
                               .scopes.current.devices = NVPROF_ALL_DEVICES};
    Parser parser = {.options = options, .any_calls = true};
    while (*words && words[0][0] == '-' && words[0][1] && !text_equal(*words, "--")) {
        int code = take_word(&parser, &words, status);
        if (code || options->help || options->version)
            return code;
    }
    options->program = words + (*words && text_equal(*words, "--"));
    options->kept.runtime_calls &= parser.any_calls;
    options->kept.driver_calls &= parser.any_calls;
    if (!options->summary && !options->style.trace)
        options->style.gpu = options->style.api = true;
    if (parser.serialised && !options->counting)
        nvprof_notice(
            &options->notices,
            "--concurrent-kernels off is ignored: kernels overlap as they do without a profiler");
    if (parser.api_trace && options->counting)
        nvprof_notice(&options->notices,
                      "--print-api-trace is ignored: a run that counts times nothing");
    if (parser.scope_is_idle)
        nvprof_notice(
            &options->notices,
            "--kernels and --devices apply only to the --metrics and --events after them");
    return check(options, status);
}

void nvprof_options_clear(NvprofOptions *options) {
    nvprof_scopes_clear(&options->scopes);
    buffer_clear(&options->notices);
}
