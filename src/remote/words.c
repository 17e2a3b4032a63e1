#include "remote/words.h"

#include <ctype.h>

void words_add(Words *words, const char *word) {
    buffer_append_string(&words->text, word);
}

bool words_add_split(Words *words, const char *line) {
    char quote = 0;
    bool in_word = false;
    for (const char *at = line; *at; at++) {
        if (!quote && isspace((uint8_t)*at)) {
            if (in_word)
                words_add(words, "");
            in_word = false;
            continue;
        }
        in_word = true;
        if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
            buffer_append(&words->text, ++at, 1);
        else if (quote ? *at == quote : *at == '"' || *at == '\'')
            quote = quote ? 0 : *at;
        else
            buffer_append(&words->text, at, 1);
    }
    if (in_word)
        words_add(words, "");
    return !quote;
}

bool words_add_packed(Words *words, Span packed) {
    if (packed.size && packed.data[packed.size - 1])
        return false;
    buffer_append(&words->text, packed.data, packed.size);
    return true;
}

char **words_list(Words *words) {
    if (words->text.failed)
        return NULL;
    words->list.size = 0;
    char *text = (char *)words->text.data;
    for (size_t at = 0; at < words->text.size; at += strlen(text + at) + 1)
        BUFFER_PUSH(&words->list, char *, text + at);
    BUFFER_PUSH(&words->list, char *, NULL);
    return words->list.failed ? NULL : BUFFER_ITEMS(&words->list, char *);
}

void words_clear(Words *words) {
    buffer_clear(&words->text);
    buffer_clear(&words->list);
}
