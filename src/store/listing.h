/* A recorded kernel's instructions, and the slots that hold their counts. */
#ifndef WARPMETER_STORE_LISTING_H
#define WARPMETER_STORE_LISTING_H

#include "base/text.h"
#include "store/reader.h"

/* Each instruction has a slot for each of the first three tallies. */
#define INSTRUCTION_TALLIES 3
_Static_assert(TALLY_THREAD_INSTRUCTIONS_ON == INSTRUCTION_TALLIES - 1, "they index the slots");

typedef struct {
    const char *function;                /* mangled */
    uint32_t offset, opcode;             /* the opcode indexes the recording's */
    uint32_t slots[INSTRUCTION_TALLIES]; /* below slot_count, or WIRE_NONE */
    uint32_t first_term, term_count;
} ListedInstruction;

/* A memory instruction adds `weight` times the slot to the tally. */
typedef struct {
    Tally tally;
    uint32_t slot, weight;
} ListedTerm;

typedef struct {
    uint32_t slot_count;
    Buffer instructions, terms;
} Listing;

/* On failure, these two leave the reason to recording_check. */
bool listing_read(Listing *listing, Recording *recording, uint32_t code);
/* Adds `times` each slot of the counts to `sums`, which holds slot_count values. */
bool listing_add_slots(const Listing *listing, Recording *recording, uint32_t counts,
                       uint64_t times, WideCount *sums);
void listing_clear(Listing *listing);

#endif
