/* Telling a CUDA runtime's look-ups from the program's own. A static runtime has no name or symbol
 * to know it by, but every runtime begins by looking up all entry points in one peculiar order. */
#ifndef WARPMETER_AGENT_RUNTIMES_H
#define WARPMETER_AGENT_RUNTIMES_H

#include <stdbool.h>

/* Notes this thread's next look-up, and returns whether a runtime makes it for its own use. */
bool runtimes_note_look_up(const char *name);

/* A runtime calls cuInit when it has them all. Its later look-ups are for the program. */
void runtimes_note_init(void);

#endif
