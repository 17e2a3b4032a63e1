/* The expressions of --nvtx-include. */
#include "wire/filter.h"

/* A stretch of a pattern, with its backslashes. */
typedef struct {
    const char *start, *end;
} Piece;

typedef struct {
    Piece domain;
    const OpenRange *ranges;
    size_t count;
} Scope;

/* The first `wanted` that no backslash escapes, or the end. */
static const char *find(Piece piece, char wanted) {
    const char *at = piece.start;
    while (at < piece.end && *at != wanted)
        at += *at == '\\' && at + 1 < piece.end ? 2 : 1;
    return at;
}

static bool is_empty(Piece piece) {
    return piece.start == piece.end;
}

/* Takes what comes before the separator, and the separator, off `rest`. */
static Piece take(Piece *rest, char separator) {
    Piece first = {rest->start, find(*rest, separator)};
    rest->start = first.end + (first.end < rest->end);
    return first;
}

static bool is_sign(Piece piece, char sign) {
    return piece.end - piece.start == 1 && *piece.start == sign;
}

static bool spells(Piece piece, const char *text) {
    for (const char *at = piece.start; at < piece.end; at++, text++) {
        at += *at == '\\' && at + 1 < piece.end;
        if (*at != *text)
            return false;
    }
    return !*text;
}

static Piece take_domain(Piece *rest) {
    static const char none[] = "";
    if (find(*rest, '@') == rest->end)
        return (Piece){none, none};
    Piece domain = take(rest, '@');
    return spells(domain, "<default domain>") ? (Piece){none, none} : domain;
}

typedef struct {
    Piece names; /* outermost first, between slashes */
    bool at_bottom, at_top, pushed_only;
} Term;

static Term take_term(Piece *rest) {
    Term term = {.names = take(rest, ',')};
    term.at_bottom = !is_empty(term.names) && *term.names.start == '[';
    term.names.start += term.at_bottom;
    term.at_top = find(term.names, ']') + 1 == term.names.end;
    term.names.end -= term.at_top;
    term.pushed_only = term.at_bottom || term.at_top || find(term.names, '/') < term.names.end;
    return term;
}

bool filter_check_range_pattern(const char *pattern, Status *status) {
    Piece rest = {pattern, pattern + strlen(pattern)};
    take_domain(&rest);
    do {
        Term term = take_term(&rest);
        do {
            if (is_empty(take(&term.names, '/')))
                return status_fail(status,
                                   "'%s' lacks a range's name; write NAME, NAME/, DOMAIN@NAME/ or "
                                   "OUTER/INNER",
                                   pattern);
        } while (!is_empty(term.names));
    } while (!is_empty(rest));
    return true;
}

/* Steps inward along the domain's stack; the outermost range is the last in the list. */
static const OpenRange *next_pushed(const Scope *scope, size_t *left) {
    while (*left) {
        const OpenRange *range = &scope->ranges[--*left];
        if (range->pushed && spells(scope->domain, range->domain))
            return range;
    }
    return NULL;
}

/* As a glob is matched: after a mismatch, the latest star takes one more range. */
static bool stack_matches(const Scope *scope, Term term) {
    Piece names = term.names, after_star = names;
    size_t left = scope->count, left_at_star = left;
    bool has_star = !term.at_bottom;
    for (;;) {
        if (is_empty(names)) {
            if (!term.at_top || !next_pushed(scope, &left))
                return true;
        } else {
            Piece name = take(&names, '/');
            if (is_sign(name, '*')) {
                has_star = true;
                after_star = names;
                left_at_star = left;
                continue;
            }
            const OpenRange *range = next_pushed(scope, &left);
            if (range && (is_sign(name, '+') || spells(name, range->text)))
                continue;
        }
        if (!has_star || !next_pushed(scope, &left_at_star))
            return false;
        names = after_star;
        left = left_at_star;
    }
}

static bool term_matches(const Scope *scope, Term term) {
    if (term.pushed_only)
        return stack_matches(scope, term);
    for (size_t i = 0; i < scope->count; i++)
        if (spells(scope->domain, scope->ranges[i].domain) &&
            spells(term.names, scope->ranges[i].text))
            return true;
    return false;
}

bool filter_selects_ranges(const Settings *settings, const OpenRange *ranges, size_t count) {
    for (uint32_t i = 0; i < settings->nvtx_range_count; i++) {
        const char *pattern = settings->nvtx_ranges[i];
        Piece rest = {pattern, pattern + strlen(pattern)};
        Scope scope = {take_domain(&rest), ranges, count};
        while (term_matches(&scope, take_term(&rest)))
            if (is_empty(rest))
                return true;
    }
    return !settings->nvtx_range_count;
}
