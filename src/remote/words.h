/* A list of words, such as a command line, that owns its text. */
#ifndef WARPMETER_REMOTE_WORDS_H
#define WARPMETER_REMOTE_WORDS_H

#include "base/buffer.h"

/* All zero is empty. */
typedef struct {
    Buffer text; /* each word with its terminator */
    Buffer list;
} Words;

void words_add(Words *words, const char *word);
/* Splits at white space, minding quotes and backslashes as a shell does, but expands nothing.
 * False if a quote is left open. */
bool words_add_split(Words *words, const char *line);
/* Takes the `text` of another list. False if it is cut short. */
bool words_add_packed(Words *words, Span packed);
/* Ends with NULL, and is valid until the next change. NULL if memory ran out. */
char **words_list(Words *words);
void words_clear(Words *words);

#endif
