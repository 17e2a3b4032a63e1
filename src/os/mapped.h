/* The memory of each program and library in this process, and the file that it came from. */
#ifndef WARPMETER_OS_MAPPED_H
#define WARPMETER_OS_MAPPED_H

#include "base/span.h"

typedef struct {
    const char *path;
    uintptr_t base;
    const void *segments; /* no two loaded objects have the same */
    unsigned segment_count;
    uint64_t unload_count; /* of all objects so far */
} MappedObject;

/* Nothing is unloaded during the calls, which must not use the loader or wait for its users. */
void mapped_visit(void (*visit)(const MappedObject *object, void *context), void *context);

/* Maps the object's file, for file_unmap in either case. False if it is gone or is another file. */
bool mapped_file(const MappedObject *object, Span *file);

/* Where those bytes of its file are in memory. False if they are not. */
bool mapped_part_of_file(const MappedObject *object, size_t offset, size_t size, Span *bytes);

/* From the address to the end of its segment; empty if it is not in the object. */
Span mapped_rest_at(const MappedObject *object, const void *address);

/* The initialised part of a segment, if that is writable, or else nothing. False after the last. */
bool mapped_variables(const MappedObject *object, unsigned segment, Span *variables);

#endif
