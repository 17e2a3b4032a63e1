/* What the driver's handles stand for: modules, libraries, kernels and functions. */
#ifndef WARPMETER_AGENT_HANDLES_H
#define WARPMETER_AGENT_HANDLES_H

#include "agent/images.h"

struct Kernel;

typedef enum {
    HANDLE_MODULE,
    HANDLE_LIBRARY,
    HANDLE_KERNEL,
    HANDLE_FUNCTION
} HandleKind;

/* Its pointers last until the program unloads the owner. */
typedef struct {
    const void *key;
    HandleKind kind;
    const void *owner; /* the module or library that was loaded; it owns the image */
    CUcontext context; /* NULL for libraries and kernels, which outlive contexts */
    Image *image;      /* NULL if the load was not seen */
    char *name;        /* of a kernel or function, if known */
    int cache_config;
    struct Kernel *kernel; /* of a function, from its first launch */
    const void *function;  /* of a kernel, in the context where it was last wanted */
    CUmodule module;       /* of a function, if it was looked up in one */
    const void *named_at;  /* where that look-up's name lay; never read */
    const char *unfound;   /* why the search for its image failed, if there was one */
} Handle;

/* Takes the image over. */
void handles_add_loaded(const void *key, HandleKind kind, CUcontext context, Image *image);
void handles_add_function(CUfunction function, CUcontext context, CUmodule module,
                          const char *name);
/* Any other that the program got from `parent`. A NULL name is the parent's. */
void handles_add_part(const void *key, HandleKind kind, CUcontext context, const void *parent,
                      const char *name);
/* Gives a module whose load was not seen, and its functions, the image, which it takes over. */
void handles_adopt(CUmodule module, CUcontext context, Image *image);
void handles_set_unfound(const void *key, const char *reason);

/* Changes whenever a handle may have come to mean something else. */
uint64_t handles_epoch(void);

bool handles_find(const void *key, Handle *handle);
/* Appends the key of each CUkernel of that name. */
void handles_list_kernels(const char *name, Buffer *keys);
/* Appends the name_key of each function that was looked up in the module. */
void handles_list_names(CUmodule module, Buffer *keys);
bool handles_set_kernel(const void *key, struct Kernel *kernel);
void handles_set_function(const void *key, const void *function);

/* The program has set an attribute of this kernel or function. The count of such changes is kept
 * by name, since one function has several handles; other names may share it. */
void handles_note_change(const void *key);
const _Atomic unsigned *handles_change_count(const char *name);

void handles_set_cache_config(const void *key, int config);

/* Before the driver can reuse them: removes those of this owner, or else of this context, and
 * appends each Handle to `removed`. */
void handles_remove(const void *owner, CUcontext context, Buffer *removed);
/* Afterwards: frees what was removed, or puts it back if the driver refused. */
void handles_discard(Buffer *removed);
void handles_restore(Buffer *removed);

#endif
