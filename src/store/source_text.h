/* Gives a recording the text of the source lines that it refers to. */
#ifndef WARPMETER_STORE_SOURCE_TEXT_H
#define WARPMETER_STORE_SOURCE_TEXT_H

#include "store/sources.h"

/* Looks for the file, and appends its contents if its state is one that has text. `built` is the
 * latest time at which the run's code can have been compiled, or 0. */
typedef SourceState (*SourceFinder)(const StoredFile *file, uint64_t built, Buffer *contents);
/* When a file was last changed, in seconds; 0 if it is not there. */
typedef uint64_t (*TimeFinder)(const char *path);

/* Into a whole recording that is not open. A file's state only ever rises. */
bool source_text_store(const char *path, SourceFinder find, TimeFinder time_of, Status *status);
/* Likewise, but only until the recording is closed. */
void source_text_lend(Recording *recording, SourceFinder find, TimeFinder time_of);

#endif
