/* A WIRE_CODE event, checked, and the rule that it gives for turning slots into tallies. */
#ifndef WARPMETER_STORE_CODE_H
#define WARPMETER_STORE_CODE_H

#include "base/buffer.h"
#include "base/status.h"
#include "store/source_lines.h"

/* Borrows the payload. */
typedef struct {
    WireCode header;
    Span instructions, terms;
    Span function_names; /* and the lines after them, so that codes differ where those do */
    LinesEvent lines;
} CodeEvent;

typedef struct {
    TallySet tallies;
    uint32_t slot_count;
    Buffer terms; /* at most one for each tally and slot, however many instructions share them */
} TallyRule;

bool code_event_parse(Span payload, CodeEvent *code, Status *status);
WireInstruction code_event_instruction(const CodeEvent *code, uint32_t index);
WireTerm code_event_term(const CodeEvent *code, uint32_t index);

/* Fails only for lack of memory. */
bool tally_rule_init(TallyRule *rule, const CodeEvent *code);
/* `slots` holds slot_count 64-bit values. Fails if a tally passes INT64_MAX, SQLite's limit. */
bool tally_rule_apply(const TallyRule *rule, Span slots, int64_t tallies[TALLY_COUNT]);
void tally_rule_clear(TallyRule *rule);

#endif
