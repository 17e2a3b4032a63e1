/* Sequences that must reach the twin whole. The compiler does not say why it emits them; most look
 * like workarounds for faults in the hardware. */
#ifndef WARPMETER_REWRITE_WORKAROUNDS_H
#define WARPMETER_REWRITE_WORKAROUNDS_H

#include "rewrite/program.h"

/* The words that a twin of this kernel must start with. `skipped` is set to their number if they
 * must run only once, and else to 0: then they run again after the twin's own prologue. */
Span workarounds_find_preamble(const Arch *arch, Span code, uint32_t *skipped);

/* Sets SITE_PINNED, SITE_REPEATED, SITE_ATTACHED and SITE_PARKED. */
bool workarounds_mark(Program *program, Status *status);

#endif
