/* Keeping what a cubin says about its code true once that code has changed. */
#ifndef WARPMETER_REWRITE_BOOKKEEPING_H
#define WARPMETER_REWRITE_BOOKKEEPING_H

#include "binary/cubin_edit.h"
#include "rewrite/relayout.h"

/* Takes the new code over, and moves the function's relocations, symbols and attributes along. */
bool bookkeeping_install(CubinEdit *edit, const Function *function, const Move *moves,
                         NewFunction *result, Status *status);

void bookkeeping_set_resources(CubinEdit *edit, uint32_t kernel_symbol, unsigned registers,
                               unsigned more_stack_bytes);

#endif
