/* Finds the source files of a recording on this machine. */
#ifndef WARPMETER_CLI_SOURCE_FILES_H
#define WARPMETER_CLI_SOURCE_FILES_H

#include "store/reader.h"

/* Copies their lines into a recording that was just made, `here` or on another machine. A failure
 * is only reported, since the recording is whole without them. */
void source_files_store(const char *recording, bool here);
/* For a report on a recording that lacks some. */
void source_files_lend(Recording *recording);

#endif
