/* This process's place in a parallel job, from what its launcher left in the environment. */
#ifndef WARPMETER_WIRE_RANK_H
#define WARPMETER_WIRE_RANK_H

#include "wire/events.h"

/* The launcher's name, or NULL if there is none. */
const char *rank_find(WireRank *rank);

#endif
