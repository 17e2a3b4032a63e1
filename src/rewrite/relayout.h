/* Writing a function out again with its probes in line.
 *
 * Jump tables, return addresses and function pointers are data, and keep the old offsets. So a
 * function that has any begins with a stretch as long as those offsets reach, which holds a branch
 * to the new place at each of them. An instruction that reads its own address runs there too. */
#ifndef WARPMETER_REWRITE_RELAYOUT_H
#define WARPMETER_REWRITE_RELAYOUT_H

#include "rewrite/access_probes.h"

/* Positions count words from the start of the new section. */
typedef struct {
    uint32_t start;       /* of the site's probes */
    uint32_t instruction; /* of the site itself */
} Move;

typedef struct {
    Buffer code;
    Buffer exits; /* uint32_t: the positions of added exit instructions */
    Buffer calls; /* Relocation: for added calls */
} NewFunction;

/* `addresses` holds the original address of each function that a pointer can reach.
 * `moves`, by site, is filled in for this function. False if out of memory. */
bool relayout_function(const AccessProbes *all, const Function *function, const uint64_t *addresses,
                       Move *moves, NewFunction *result);
void new_function_clear(NewFunction *function);

#endif
