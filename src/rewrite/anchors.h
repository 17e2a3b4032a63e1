/* Learning where the driver put a module's functions.
 *
 * In separately compiled and debug code, a function pointer is the function's address, which no
 * driver call reveals. So before such a cubin is loaded it gets one more variable for each function
 * whose address it takes, initialised to that address. Its code stays as it is. A cubin with
 * Mercury code gets none: that has symbols of its own, and the program may need it. */
#ifndef WARPMETER_REWRITE_ANCHORS_H
#define WARPMETER_REWRITE_ANCHORS_H

#include "base/buffer.h"

/* The variable's name is this, and then the function's. */
#define ANCHOR_PREFIX "__warpmeter_address_"

/* Fills an empty buffer with the cubin or fatbin, anchored. False if it needs no anchors, or if
 * they cannot be added. */
bool anchors_add(Span image, Buffer *anchored);

#endif
