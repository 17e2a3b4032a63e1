/* Each memory instruction's share of the tallies: its table, and the views that give its figures.
 */
#ifndef WARPMETER_STORE_TERMS_H
#define WARPMETER_STORE_TERMS_H

#include "store/code.h"
#include "store/database.h"

void terms_create_schema(Database *database);

/* Only for code that was counted with addresses or a model. */
void terms_write(Database *database, uint32_t code_id, const CodeEvent *code);

#endif
