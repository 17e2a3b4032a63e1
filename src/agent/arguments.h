/* A launch's arguments, in the form that the program gave them, with the twin's after them. */
#ifndef WARPMETER_AGENT_ARGUMENTS_H
#define WARPMETER_AGENT_ARGUMENTS_H

#include "cuda/types.h"
#include "rewrite/parameters.h"

/* Points into itself, and at the program's values. */
typedef struct {
    void **arguments, **extra; /* for the driver */
    AddedParameter added;
    Buffer storage;
    size_t size;
    void *list[32]; /* spares nearly every launch an allocation */
} TwinArguments;

/* Clear them either way. */
bool twin_arguments_init(TwinArguments *twin, void **arguments, void **extra, Parameters parameters,
                         AddedParameter added, Status *status);

static inline void twin_arguments_clear(TwinArguments *twin) {
    buffer_clear(&twin->storage);
}

#endif
