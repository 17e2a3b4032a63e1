/* Which slot counts the times that each branch split a warp. */
#ifndef WARPMETER_STORE_SPLITS_H
#define WARPMETER_STORE_SPLITS_H

#include "store/code.h"
#include "store/listing.h"

typedef struct {
    uint32_t position, slot;
} Split;

void splits_create_schema(Database *database);
void splits_write(Database *database, uint32_t code_id, const CodeEvent *code);
/* Appends them in order. False if the recording is too old to have any. */
bool splits_read(Database *database, uint32_t code_id, const Listing *listing, Buffer *splits);

#endif
