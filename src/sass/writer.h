/* Laying down instructions with their scheduling bits. */
#ifndef WARPMETER_SASS_WRITER_H
#define WARPMETER_SASS_WRITER_H

#include "base/buffer.h"
#include "sass/build.h"
#include "sass/decode.h"

/* Cycles from an instruction to one that uses its result: no less than ptxas leaves on sm_90.
 * For other architectures the writer lengthens them. */
enum {
    STALL_NONE = 1,
    STALL_SCOREBOARD = 2, /* before the scoreboard can be waited for */
    STALL_BRANCH = 5,
    STALL_REGISTER = 6,
    STALL_UNIFORM = 6,
    STALL_TO_MEMORY = 8, /* a register that a load, store or atomic reads */
    STALL_TIMER = 12,
    STALL_UNIFORM_TO_VECTOR = 12,
    STALL_PREDICATE = 13,
};

typedef struct {
    const Arch *arch;
    Buffer words;
    unsigned wait; /* scoreboards that the next instruction must wait for */
} Writer;

static inline uint32_t writer_position(const Writer *writer) {
    return (uint32_t)BUFFER_COUNT(&writer->words, Word);
}

static inline void writer_wait(Writer *writer, unsigned scoreboards) {
    writer->wait |= scoreboards;
}

void writer_put(Writer *writer, Word word, unsigned stall);
/* For a caller that waits out the Arch's latencies itself. */
void writer_put_exactly(Writer *writer, Word word, unsigned stall);
/* An instruction that holds the scoreboard until it has written its result, or read its sources. */
void writer_put_load(Writer *writer, Word word, unsigned scoreboard);
void writer_put_store(Writer *writer, Word word, unsigned scoreboard);
/* A word of the program, with its own scheduling bits. */
void writer_copy(Writer *writer, Word word);

/* Cycles from the instruction at `position` to the next one to be put, if none between them
 * branches. Anything over MAX_STALL may be less than the truth. */
unsigned writer_cycles_since(const Writer *writer, uint32_t position);

/* Puts a branch, and returns its position for aiming. */
uint32_t writer_put_branch(Writer *writer, unsigned guard);
/* Likewise, one that all the active lanes take or none: if the guard holds for all, or for any. */
uint32_t writer_put_warp_branch(Writer *writer, VoteMode mode, unsigned guard);
/* Makes the instruction at `position` name the one at `target`. */
void writer_aim(Writer *writer, uint32_t position, uint32_t target);

/* Ends a section as ptxas does: the processor fetches beyond the last instruction. */
void writer_finish(Writer *writer);

#endif
