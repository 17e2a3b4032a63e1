/* Writing a run of instructions whose stalls and waits follow from what they read and write. */
#ifndef WARPMETER_SASS_ASSEMBLER_H
#define WARPMETER_SASS_ASSEMBLER_H

#include "sass/build.h"
#include "sass/writer.h"

#define ASSEMBLER_MEMORY 16 /* instructions; no result takes more cycles than this */

typedef struct {
    RegisterSet writes;
    unsigned issued_at;
    bool slow;
} RecentResult;

/* Set the first two fields, and put an instruction with a stall of its own before the first. */
typedef struct {
    Writer *writer;
    unsigned scoreboard;
    unsigned now, count;
    RecentResult recent[ASSEMBLER_MEMORY];
    RegisterSet pending_reads, pending_writes; /* behind the scoreboard */
    bool pending;
} Assembler;

void assemble(Assembler *assembler, Word word);

/* Whatever comes next may use any register. */
void assembler_settle(Assembler *assembler);

/* Each gives a position. Nothing is left in flight across a branch or a label. */
uint32_t assembler_branch(Assembler *assembler, unsigned guard);
uint32_t assembler_warp_branch(Assembler *assembler, VoteMode mode, unsigned guard);
uint32_t assembler_label(Assembler *assembler);

/* Aims the branch here. */
void assembler_land(Assembler *assembler, uint32_t branch);

#endif
