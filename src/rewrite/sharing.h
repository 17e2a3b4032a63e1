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

/* Makes the generic addresses of __constant__ variables the original's, since such a pointer may
 * outlive the launch. Changes the program's words, so it comes before they are laid out. */
bool sharing_redirect_constants(CubinEdit *edit, Program *program, const Original *original,
                                Status *status);

/* Appends the names of the __constant__ variables if the program reads its own copies of them. */
void sharing_list_constants(const Program *program, Buffer *names);

#endif
