/* What an entry point's name says about it. Names here have no version suffix. */
#ifndef WARPMETER_AGENT_CALL_NAMES_H
#define WARPMETER_AGENT_CALL_NAMES_H

#include <stdbool.h>

#define CALL_NAME_SIZE 96

/* Cuts _v2, _ptsz and the like off a symbol. False unless it is spelt as entry points are. */
bool call_name_of_symbol(const char *symbol, char name[CALL_NAME_SIZE]);

/* Runtimes make these around every launch: recording them would cost more than they do. */
bool call_is_bookkeeping(const char *name);

/* The runtime's function that a runtime makes this call for, or "" if there is no single one. */
const char *call_runtime_name(const char *name);

#endif
