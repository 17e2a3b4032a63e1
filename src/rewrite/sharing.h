/* Making a twin use the original module's variables and function pointers instead of its own. */
#ifndef WARPMETER_REWRITE_SHARING_H
#define WARPMETER_REWRITE_SHARING_H

#include "binary/cubin_edit.h"
#include "rewrite/program.h"

/* Where things are in the loaded original. Each returns false if it cannot be told. */
typedef struct {
    bool (*find_variable)(void *context, const char *name, uint64_t *address);
    bool (*find_function)(void *context, const char *name, uint64_t *address);
    void *context;
} Original;

bool original_function_address(const Original *original, const char *name, uint64_t *address,
                               Status *status);

/* Writes the original's addresses in place of the relocations that ask for them, and leaves out
 * the variables that nothing needs any more. Code must have moved already, with its relocations. */
bool sharing_bind(CubinEdit *edit, const Program *program, const Original *original,
                  Status *status);

/* Appends the names of the __constant__ variables, which a twin has its own copies of. */
void sharing_list_constants(const Cubin *cubin, Buffer *names);

#endif
