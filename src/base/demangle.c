#include "base/demangle.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the C++ ABI names it. */
char *__cxa_demangle(const char *mangled, char *output, size_t *length, int *status);

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void append(Buffer *text, const char *more) {
    buffer_append(text, more, strlen(more));
}

/* The demangler refuses symbols over 1,024 bytes, which CUTLASS's often are. Their leading
 * identifiers still name the function. */
static char *demangle_outline(const char *mangled) {
    bool nested = mangled[2] == 'N';
    const char *at = mangled + 2 + nested;
    Buffer text = {0};
    do {
        at += *at == 'L';
        if (*at < '1' || *at > '9')
            break;
        char *identifier = NULL;
        size_t length = strtoul(at, &identifier, 10);
        if (strnlen(identifier, length) < length)
            break;
        if (text.size)
            append(&text, "::");
        if (starts_with(identifier, "_GLOBAL__N"))
            append(&text, "(anonymous namespace)");
        else
            buffer_append(&text, identifier, length);
        at = identifier + length;
    } while (nested);
    bool complete = text.size && *at && (!nested || *at == 'I' || *at == 'E');
    buffer_append_string(&text, *at == 'I' ? "<...>(...)" : "(...)");
    if (!complete || text.failed)
        buffer_clear(&text);
    return (char *)text.data;
}

static char *demangle(const char *symbol) {
    /* With -rdc, nvcc puts a prefix that names the file before a static kernel's symbol. */
    const char *inner = starts_with(symbol, "__nv_static_") ? strstr(symbol, "__Z") : NULL;
    const char *mangled = inner ? inner + 1 : symbol;
    /* Without this check, a C kernel named "f" would be demangled as the type float. */
    if (!starts_with(mangled, "_Z"))
        return NULL;
    int status = 0;
    char *text = __cxa_demangle(mangled, NULL, NULL, &status);
    return text ? text : demangle_outline(mangled);
}

/* Whether the < or > at `at` is an operator, and so no bracket. */
static bool is_operator(const char *text, size_t at) {
    size_t start = at;
    while (start && strchr("<>=-", text[start - 1]))
        start--;
    if (start >= 8 && starts_with(text + start - 8, "operator"))
        return true;
    /* An expression prints as (a)<(b). */
    return start && text[start - 1] == ')' && text[at] == '<';
}

/* Where the bracket that closes just before `end` opens; `end` if it never does. */
static size_t opening_bracket(const char *text, size_t end) {
    size_t round = 0, angle = 0;
    for (size_t at = end; at--;) {
        if (strchr(")]}", text[at]))
            round++;
        else if (strchr("([{", text[at]) && round)
            round--;
        else if (!round && text[at] == '>' && !is_operator(text, at))
            angle++;
        else if (!round && angle && text[at] == '<' && !is_operator(text, at))
            angle--;
        if (!round && !angle)
            return at;
    }
    return end;
}

/* Walks back from `end` to one of `stops`, stepping over anything in brackets. */
static size_t start_of_name(const char *text, size_t end, const char *stops) {
    while (end && !strchr(stops, text[end - 1])) {
        size_t opening = opening_bracket(text, end);
        end = opening < end ? opening : end - 1;
    }
    return end;
}

bool demangled_name_init(DemangledName *name, const char *mangled) {
    char *full = demangle(mangled);
    const char *text = full ? full : mangled;
    const char *last_parenthesis = full ? strrchr(full, ')') : NULL;
    size_t start = 0, bare = 0, bare_end = strlen(text), instance_end = bare_end;
    if (last_parenthesis) {
        instance_end = opening_bracket(text, (size_t)(last_parenthesis - text) + 1);
        bare_end = instance_end;
        if (bare_end && text[bare_end - 1] == '>')
            bare_end = opening_bracket(text, bare_end);
        if (bare_end && text[bare_end - 1] == ']') /* an ABI tag */
            bare_end = opening_bracket(text, bare_end);
        bare = start_of_name(text, bare_end, ": ");
        start = start_of_name(text, bare, " ");
    }
    *name = (DemangledName){.full = full ? full : strdup(mangled),
                            .instance = strndup(text + start, instance_end - start),
                            .qualified = strndup(text + start, bare_end - start),
                            .bare = strndup(text + bare, bare_end - bare)};
    if (name->full && name->instance && name->qualified && name->bare)
        return true;
    demangled_name_clear(name);
    return false;
}

void demangled_name_clear(DemangledName *name) {
    free(name->full);
    free(name->instance);
    free(name->qualified);
    free(name->bare);
    *name = (DemangledName){0};
}
