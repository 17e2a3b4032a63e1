/* Gives a recording the text of the source lines that it refers to. */
#ifndef WARPMETER_STORE_SOURCE_TEXT_H
#define WARPMETER_STORE_SOURCE_TEXT_H

#include "store/sources.h"

/* Looks for the file, and appends its contents if its state is one that has text. */
typedef SourceState (*SourceFinder)(const StoredFile *file, Buffer *contents);

/* Into a whole recording that is not open. A file's state only ever rises. */
bool source_text_store(const char *path, SourceFinder find, Status *status);
/* Likewise, but only until the recording is closed. */
void source_text_lend(Recording *recording, SourceFinder find);

#endif
