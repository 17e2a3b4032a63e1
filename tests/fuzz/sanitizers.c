/* What the targets need of the sanitizers' runtime, whose headers only clang has. */
#include "fuzz.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
void __sanitizer_report_error_summary(const char *summary);
void __ubsan_get_current_report_data(const char **kind, const char **message, const char **file,
                                     unsigned *line, unsigned *column, char **address);

/* Adding 0 to a null pointer, as a walk over an empty Buffer does, is defined by gcc and by newer
 * C. It shares its check with real overflows, so that one goes on and is judged here. */
FUZZ_EXPORT void __ubsan_on_report(void) {
    const char *kind, *message, *file;
    unsigned line, column;
    char *address, report[1024];
    __ubsan_get_current_report_data(&kind, &message, &file, &line, &column, &address);
    if (strcmp(kind, "nullptr-with-offset") == 0)
        return;
    snprintf(report, sizeof report, "%s:%u:%u: %s", file, line, column, message);
    fuzz_fail(report);
}

// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

void fuzz_fail(const char *message) {
    __sanitizer_report_error_summary(message);
    abort();
}
