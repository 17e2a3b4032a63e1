/* The model's large blocks of memory. Fresh pages for each launch would cost more than simulating
 * it, so a few blocks of each size are kept for the next. Any thread may call these. */
#ifndef WARPMETER_MODEL_SPARES_H
#define WARPMETER_MODEL_SPARES_H

#include <stddef.h>

/* All 0; NULL if out of memory. */
void *spares_take(size_t bytes);
/* `bytes` is what was asked for. The block may be NULL. */
void spares_give(void *block, size_t bytes);

#endif
