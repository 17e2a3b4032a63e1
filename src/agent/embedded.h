/* The fatbins that the loaded programs and libraries hold, indexed by their kernels' names. */
#ifndef WARPMETER_AGENT_EMBEDDED_H
#define WARPMETER_AGENT_EMBEDDED_H

#include "base/intern.h"
#include "binary/fatbin.h"

typedef struct {
    Span image;
    char *path; /* of the object */
    CodeKind kind;
    Buffer code; /* what the driver would take from the image, unpacked */
} Embedded;

static inline uint64_t name_key(const char *name) {
    return hash_of(key_of_string(name));
}

/* Appends an Embedded for each fatbin whose code for `sm` has a kernel for every name_key in
 * `keys`. With `within`, only the object at that address is searched. An object is read
 * when first searched. False if memory ran out. Calls must not overlap. */
bool embedded_find(unsigned sm, const void *within, const Buffer *keys, Buffer *found);
void embedded_clear(Buffer *found);

/* Appends the name of each kernel in a cubin or in terminated PTX, with its terminator. */
void code_list_kernels(CodeKind kind, Span code, Buffer *names);

#endif
