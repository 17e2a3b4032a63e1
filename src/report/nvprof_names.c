/* Respells the C++ ABI's demangled names as nvprof's own demangler does. */
#include "report/nvprof.h"

#include <ctype.h>

#include "base/demangle.h"

#define DIGITS "0123456789"

typedef struct {
    const char *from, *to;
} Respelling;

static const Respelling words[] = {
    {"unsigned long long", "__int64"},
    {"long long", "__int64"},
    {"signed char", "char"},
    {"const*", "const *"},
    {"const&", "const &"},
    {"volatile*", "volatile *"},
    {"volatile&", "volatile &"},
};

static const Respelling suffixes[] = {
    {"", "int"},       {"u", "unsigned int"}, {"l", "long"}, {"ul", "unsigned long"},
    {"ll", "__int64"}, {"ull", "__int64"},
};

static bool is_word_character(char character) {
    return isalnum((unsigned char)character) || character == '_';
}

static bool ends_argument(const char *at) {
    return *at == ',' || *at == '>';
}

/* Returns the length of the prefix if the text has it. */
static size_t prefix_length(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
}

static size_t integer_length(const char *text) {
    size_t sign = *text == '-', digits = strspn(text + sign, DIGITS);
    return digits ? sign + digits : 0;
}

/* A template's value reads type=value. Returns how much of the text it took. */
static size_t add_value(Buffer *text, const char *at) {
    size_t length = prefix_length(at, "true") + prefix_length(at, "false");
    if (length && ends_argument(at + length)) {
        text_format(text, "bool=%d", *at == 't');
        return length;
    }
    length = integer_length(at);
    for (size_t i = 0; length && i < COUNT_OF(suffixes); i++) {
        size_t suffix = prefix_length(at + length, suffixes[i].from);
        if (ends_argument(at + length + suffix)) {
            text_format(text, "%s=%.*s", suffixes[i].to, (int)length, at);
            return length + suffix;
        }
    }
    /* Such as (char)97. nvprof drops an enum's value, and would give two kernels one name. */
    const char *close = *at == '(' ? at + 1 + strcspn(at + 1, "()") : at;
    length = *close == ')' ? integer_length(close + 1) : 0;
    if (!length || !ends_argument(close + 1 + length))
        return 0;
    text_format(text, "%.*s=%.*s", (int)(close - at - 1), at + 1, (int)length, close + 1);
    return (size_t)(close - at) + 1 + length;
}

static size_t add_word(Buffer *text, const char *at) {
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        size_t length = prefix_length(at, words[i].from);
        if (length && !(is_word_character(at[length - 1]) && is_word_character(at[length]))) {
            text_add(text, words[i].to);
            return length;
        }
    }
    return 0;
}

static void respell(Buffer *text, const char *name) {
    for (const char *at = name; *at;) {
        size_t before = (size_t)(at - name), taken = 0;
        if (before && (at[-1] == '<' || (before > 1 && at[-2] == ',')))
            taken = add_value(text, at);
        if (!taken && before && !is_word_character(at[-1]))
            taken = add_word(text, at);
        if (!taken && text_equal(at, "()")) {
            text_add(text, "(void)");
            return;
        }
        if (!taken && !prefix_length(at, " >"))
            buffer_append(text, at, 1);
        at += taken ? taken : 1;
    }
}

void nvprof_add_kernel_name(Buffer *text, const char *mangled) {
    DemangledName name;
    if (!demangled_name_init(&name, mangled)) {
        text->failed = true;
        return;
    }
    if (text_equal(name.full, mangled))
        text_add(text, mangled);
    else
        respell(text, name.full);
    demangled_name_clear(&name);
}
