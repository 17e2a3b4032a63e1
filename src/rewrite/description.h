/* What the command is told about a twin's code. */
#ifndef WARPMETER_REWRITE_DESCRIPTION_H
#define WARPMETER_REWRITE_DESCRIPTION_H

#include "rewrite/plan.h"

/* The payload of a WIRE_CODE, and of a WIRE_SITES. */
void describe_code(const Plan *plan, Buffer *payload);
void describe_sites(const Plan *plan, Buffer *payload);

#endif
