#include "cli/nvprof_log.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>

#include "os/file.h"

#define ANONYMOUS "======== "

static void print(FILE *out, const char *prefix, const char *label, const char *text) {
    Buffer printable = {0};
    text_add_printable(&printable, text);
    fprintf(out, "%s%s%s\n", prefix, label, text_string(&printable));
    fflush(out);
    buffer_clear(&printable);
}

static void fail(NvprofLog *log, const char *reason) {
    if (!*log->failure.message)
        status_set(&log->failure, "cannot write the log '%.300s': %s", log->options->log, reason);
}

static void close_file(NvprofLog *log) {
    if (log->is_file) {
        bool failed = ferror(log->out);
        if (fclose(log->out) != 0 || failed)
            fail(log, strerror(errno));
    } else if (log->out) {
        fflush(log->out);
    }
    log->is_file = false;
    log->out = stderr;
}

/* A slip of the hand must not cost the user the program or the profile. */
static bool is_input(const NvprofOptions *options, const char *path) {
    const char *input = options->import ? options->import : options->program[0];
    return input && (options->import || strchr(input, '/')) && path_same_file(path, input);
}

static void open_file(NvprofLog *log, const char *path) {
    uint32_t number = 0;
    bool first = true;
    interner_add(&log->opened, key_of_string(path), &number, &first);
    bool refused = is_input(log->options, path);
    FILE *file = refused ? NULL : fopen(path, first ? "we" : "ae");
    if (!file)
        fail(log, refused ? "it is this command's input" : strerror(errno));
    log->is_file = file != NULL;
    log->out = file ? file : stderr;
}

void nvprof_log_select(NvprofLog *log, uint32_t pid, bool anonymous) {
    const char *pattern = log->options->log;
    close_file(log);
    snprintf(log->prefix, sizeof log->prefix, anonymous ? ANONYMOUS : "==%u== ", pid);
    if (!pattern || text_equal(pattern, "%2") || (!pid && nvprof_names_process(pattern)))
        return;
    Buffer path = {0};
    Status status;
    if (text_equal(pattern, "%1"))
        log->out = stdout;
    else if (nvprof_expand(&path, pattern, pid, WIRE_NONE, &status))
        fail(log, "its name is invalid");
    else
        open_file(log, text_string(&path));
    buffer_clear(&path);
}

void nvprof_log_line(NvprofLog *log, const char *format, ...) {
    char text[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!log->options->quiet)
        print(log->out, log->prefix, "", text);
}

void nvprof_log_warning(NvprofLog *log, const char *text) {
    if (log->options->quiet)
        return;
    /* Scripts take a line with commas for a row, and skip exactly three lines of a CSV log. */
    char plain[1024];
    snprintf(plain, sizeof plain, "%s", text);
    plain[0] = (char)toupper((unsigned char)plain[0]);
    bool csv = log->options->style.csv;
    for (char *comma = plain; csv && (comma = strchr(comma, ','));)
        *comma = ';';
    print(csv ? stderr : log->out, log->prefix, "Warning: ", plain);
}

void nvprof_log_error(NvprofLog *log, const char *text) {
    print(log->out ? log->out : stderr, ANONYMOUS, "Error: ", text);
}

void nvprof_log_close(NvprofLog *log) {
    close_file(log);
    interner_clear(&log->opened);
}
