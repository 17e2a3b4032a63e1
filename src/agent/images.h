/* The GPU code that the program has loaded, kept until a kernel in it needs a twin. */
#ifndef WARPMETER_AGENT_IMAGES_H
#define WARPMETER_AGENT_IMAGES_H

#include "binary/cubin.h"
#include "binary/fatbin.h"
#include "cuda/types.h"

#define MAX_JIT_OPTIONS 16

typedef struct {
    unsigned count;
    int *options;
    void **values;
} JitOptions;

typedef struct {
    uint64_t serial;
    Span bytes;
    Buffer copy;  /* holds the bytes, unless they are a library's constant data */
    char *origin; /* the library or file that it came from */
    FatbinWrapper wrapper;
    const void *anchored; /* to load in the original's place, or NULL */
    /* The options that shape compiled PTX, and that code once compiled. */
    unsigned option_count;
    int options[MAX_JIT_OPTIONS];
    void *values[MAX_JIT_OPTIONS];
    Buffer compiled;
    unsigned compiled_sm;
    bool linked; /* by the linker, whose code differs a little from what the driver runs */
} Image;

/* These give NULL if it is no image, or memory is short. `caller` is the code that loads it. */
Image *image_from_memory(const void *pointer, const void *caller, JitOptions jit);
/* For a fatbin in a loaded object, which the driver has already. */
Image *image_from_object(Span bytes, const char *path);
Image *image_from_file(const char *path, JitOptions jit);
void image_free(Image *image);

/* Appends the image's entries that can run on `sm`, the driver's choice first. */
bool image_rank_entries(Span image, unsigned sm, Buffer *entries, Status *status);

/* Compiles the entry's PTX for the current context's GPU, once. */
bool image_compile(Image *image, const CodeEntry *entry, unsigned sm, Span *cubin, Status *status);

/* Opens the cubin that the driver runs the kernel from, on the current context's GPU. Its bytes
 * last until the next call; calls must not overlap. */
bool image_open_kernel(Image *image, unsigned sm, const char *name, unsigned registers,
                       Cubin *cubin, Status *status);

#endif
