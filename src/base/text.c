#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

void text_add(Buffer *text, const char *more) {
    buffer_append(text, more, strlen(more));
}

void text_format(Buffer *text, const char *format, ...) {
    char short_text[256];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(short_text, sizeof short_text, format, arguments);
    va_end(arguments);
    if (length < (int)sizeof short_text) {
        buffer_append(text, short_text, length < 0 ? 0 : (size_t)length);
        return;
    }
    char *room = buffer_extend(text, (size_t)length + 1);
    if (!room)
        return;
    va_start(arguments, format);
    vsnprintf(room, (size_t)length + 1, format, arguments);
    va_end(arguments);
    text->size--;
}

static void add_digits(Buffer *text, WideCount count, bool grouped) {
    char digits[56];
    size_t start = sizeof digits;
    unsigned written = 0;
    do {
        if (grouped && written && written % 3 == 0)
            digits[--start] = ',';
        /* Wide division is a slow library call. */
        WideCount rest = count >> 64 ? count / 10 : (uint64_t)count / 10;
        digits[--start] = (char)('0' + (unsigned)(count - rest * 10));
        count = rest;
        written++;
    } while (count);
    buffer_append(text, digits + start, sizeof digits - start);
}

void text_add_count(Buffer *text, WideCount count) {
    add_digits(text, count, false);
}

void text_add_grouped_count(Buffer *text, WideCount count) {
    add_digits(text, count, true);
}

size_t text_decode_character(const char *text, uint32_t *character) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    *character &= 0x7fu >> size;
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *character = *character << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *character >= 0xd800 && *character <= 0xdfff;
    return *character < smallest[size] || *character > 0x10ffff || surrogate ? 0 : size;
}

static bool is_control(uint32_t character) {
    bool reorders = (character >= 0x2028 && character <= 0x202e) ||
                    (character >= 0x2066 && character <= 0x2069);
    return character < 0x20 || (character >= 0x7f && character < 0xa0) || reorders;
}

void text_add_printable(Buffer *text, const char *foreign) {
    const char *clean = foreign;
    while (*foreign) {
        uint32_t character = 0;
        size_t size = text_decode_character(foreign, &character);
        if (size && !is_control(character)) {
            foreign += size;
            continue;
        }
        buffer_append(text, clean, (size_t)(foreign - clean));
        text_format(text, "\\x%02x", (uint8_t)*foreign);
        clean = ++foreign;
    }
    text_add(text, clean);
}

void text_add_shell_word(Buffer *text, const char *word) {
    bool plain = *word != 0;
    for (const char *at = word; *at; at++)
        plain = plain && (isalnum((uint8_t)*at) || strchr("%+,-./:=@_", *at));
    if (plain) {
        text_add(text, word);
        return;
    }
    text_add(text, "'");
    for (; *word; word++)
        buffer_append(text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    text_add(text, "'");
}

const char *text_string(Buffer *text) {
    if (!buffer_extend(text, 1))
        return "";
    text->size--;
    return (const char *)text->data;
}

static bool starts_character(char byte) {
    return ((uint8_t)byte & 0xc0) != 0x80;
}

size_t text_width(const char *text) {
    size_t width = 0;
    for (; *text; text++)
        width += starts_character(*text);
    return width;
}

size_t text_prefix_size(const char *text, size_t width) {
    size_t size = 0;
    for (; text[size]; size++)
        if (starts_character(text[size]) && width-- == 0)
            break;
    return size;
}

static size_t smaller(size_t left, size_t right) {
    return left < right ? left : right;
}

void suggestion_offer(Suggestion *suggestion, const char *candidate) {
    const char *typed = suggestion->typed;
    size_t length = strlen(candidate), typed_length = strlen(typed);
    size_t edits[sizeof suggestion->best];
    if (length >= sizeof suggestion->best)
        return;
    for (size_t j = 0; j <= length; j++)
        edits[j] = j;
    for (size_t i = 0; i < typed_length; i++) {
        size_t diagonal = edits[0]++;
        for (size_t j = 0; j < length; j++) {
            size_t replaced =
                diagonal + (tolower((uint8_t)typed[i]) != tolower((uint8_t)candidate[j]));
            diagonal = edits[j + 1];
            edits[j + 1] = smaller(replaced, smaller(edits[j], edits[j + 1]) + 1);
        }
    }
    size_t distance = edits[length];
    bool near =
        distance <= (typed_length + 1) / 2 || (typed_length > 2 && strstr(candidate, typed));
    if (near && (!suggestion->best[0] || distance < suggestion->distance)) {
        memcpy(suggestion->best, candidate, length + 1);
        suggestion->distance = distance;
    }
}
