/* The instructions that add residents to memory. A test stands in the program's path, and the flush
 * itself after the function. */
#ifndef WARPMETER_REWRITE_FLUSHES_H
#define WARPMETER_REWRITE_FLUSHES_H

#include "rewrite/probes.h"

typedef struct {
    const Flush *flush;
    uint32_t branch, body;
} FlushDetour;

FlushDetour flush_write_test(const Probes *probes, const Flush *flush, Increments *increments);

/* Appends the positions of the exit instructions that it adds. */
void flush_write_detours(const Probes *probes, Buffer *detours, Writer *writer, Buffer *exits);

#endif
