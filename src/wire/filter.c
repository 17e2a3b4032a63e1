#include "wire/filter.h"

#include <fnmatch.h>
#include <regex.h>

#include "base/demangle.h"

#define REGEX_PREFIX "regex:"
#define REGEX_FLAGS (REG_EXTENDED | REG_NOSUB)

static const char *expression_of(const char *pattern) {
    size_t length = strlen(REGEX_PREFIX);
    return strncmp(pattern, REGEX_PREFIX, length) == 0 ? pattern + length : NULL;
}

bool filter_check_kernel_pattern(const char *pattern, Status *status) {
    const char *expression = expression_of(pattern);
    if (!*(expression ? expression : pattern))
        return status_fail(status, "the kernel pattern is empty; give a name or regex:EXPRESSION");
    if (!expression)
        return true;
    regex_t regex;
    int error = regcomp(&regex, expression, REGEX_FLAGS);
    if (error) {
        char reason[128];
        regerror(error, &regex, reason, sizeof reason);
        return status_fail(status, "'%s' is not a POSIX extended regular expression: %s",
                           expression, reason);
    }
    regfree(&regex);
    return true;
}

static bool matches(const char *pattern, const char *mangled, const DemangledName *name) {
    const char *expression = expression_of(pattern);
    if (!expression)
        return strcmp(pattern, mangled) == 0 || strcmp(pattern, name->full) == 0 ||
               strcmp(pattern, name->instance) == 0 || strcmp(pattern, name->qualified) == 0 ||
               strcmp(pattern, name->bare) == 0;
    regex_t regex;
    if (regcomp(&regex, expression, REGEX_FLAGS) != 0)
        return false;
    bool found = regexec(&regex, name->instance, 0, NULL, 0) == 0 ||
                 regexec(&regex, name->bare, 0, NULL, 0) == 0;
    regfree(&regex);
    return found;
}

bool filter_selects_kernel(const Settings *settings, const char *mangled) {
    if (!settings->kernel_count)
        return true;
    DemangledName name;
    if (!demangled_name_init(&name, mangled))
        return false;
    bool selected = false;
    for (uint32_t i = 0; i < settings->kernel_count && !selected; i++)
        selected = matches(settings->kernels[i], mangled, &name);
    demangled_name_clear(&name);
    return selected;
}

const char *filter_skipping_glob(const Settings *settings, const char *library_path) {
    const char *slash = strrchr(library_path, '/');
    for (uint32_t i = 0; i < settings->skipped_library_count; i++) {
        const char *glob = settings->skipped_libraries[i];
        if (fnmatch(glob, library_path, 0) == 0 || (slash && fnmatch(glob, slash + 1, 0) == 0))
            return glob;
    }
    return NULL;
}
