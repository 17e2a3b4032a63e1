/* The program's NVTX ranges and marks. All of this works before the session connects.
 * A domain is its name, at an address that is unique to it and stays valid. Texts are copied. */
#ifndef WARPMETER_AGENT_RANGES_H
#define WARPMETER_AGENT_RANGES_H

#include "wire/settings.h"

void ranges_mark(const char *domain, const char *text);

/* These give the range's depth, or a negative number if there is none. */
int ranges_push(const char *domain, const char *text);
int ranges_pop(const char *domain);

uint64_t ranges_start(const char *domain, const char *text);
void ranges_end(uint64_t id);

/* Whether this thread is within what --nvtx-include asks for. */
bool ranges_are_selected(const Settings *settings);

/* Reports those still open as unfinished. */
void ranges_finish(void);
/* Whether this thread is in the middle of one of these functions. */
bool ranges_are_locked_here(void);

#endif
