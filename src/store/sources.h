/* Reads source lines and their text. After an error, ask recording_check. */
#ifndef WARPMETER_STORE_SOURCES_H
#define WARPMETER_STORE_SOURCES_H

#include "store/reader.h"

/* How a file compared with the one that was compiled. Only the last two have text. */
typedef enum {
    SOURCE_MISSING,    /* it was not found */
    SOURCE_WITHHELD,   /* a header of the toolkit, or the run kept no source */
    SOURCE_CHANGED,    /* its size differs */
    SOURCE_UNVERIFIED, /* its time differs, or the compiler noted none: it may have changed */
    SOURCE_MATCHES,
} SourceState;

const char *source_state_name(SourceState state);

#endif
