/* The table of SASS opcodes: what each reads and writes, how it moves control, and what it is. */
#ifndef WARPMETER_SASS_OPCODES_H
#define WARPMETER_SASS_OPCODES_H

#include "arch/arch.h"
#include "sass/word.h"

typedef enum {
    FLOW_NEXT,
    FLOW_REGROUP, /* goes on, but lanes may have joined or left */
    FLOW_BRANCH,
    FLOW_JUMP_TABLE,
    FLOW_CALL,
    FLOW_RETURN,
    FLOW_EXIT,
} Flow;

/* How a distance from the next instruction is encoded. */
typedef enum {
    TARGET_NONE,
    TARGET_WORDS,
    TARGET_WORDS_SHORT,
    TARGET_BYTES,
    TARGET_WORDS_IF_COLLECTIVE,
    TARGET_WORDS_IF_RELATIVE,
} TargetEncoding;

/* Nsight Compute's classes of thread instructions. */
typedef enum {
    CLASS_FP8,
    CLASS_FP16,
    CLASS_FP32,
    CLASS_FP64,
    CLASS_INTEGER,
    CLASS_CONVERSION,
    CLASS_CONTROL,
    CLASS_MEMORY,
    CLASS_INTER_THREAD,
    CLASS_MISC,
    CLASS_BIT,
    CLASS_UNIFORM,
} ThreadClass;

/* What an opcode does, where a metric or the rewriter cares. */
typedef enum {
    DOES_OTHER,
    DOES_ADD,
    DOES_MULTIPLY,
    DOES_FMA,
    DOES_SPECIAL,
    DOES_LOAD,
    DOES_STORE,
    DOES_ATOMIC,
    DOES_REDUCTION,
    DOES_LOAD_CONSTANT,
    DOES_LOAD_MATRIX,
    DOES_START_COPY,
    DOES_COMMIT_COPIES,
    DOES_TEXTURE,
    DOES_HMMA,
    DOES_IMMA,
    DOES_BMMA,
    DOES_QMMA,
    DOES_HMMA_STEP, /* Volta's, which comes in two or four */
    DOES_DMMA,
    DOES_HGMMA,
    DOES_IGMMA,
    DOES_BGMMA,
    DOES_QGMMA,
    DOES_UNSIZED_MMA,  /* its shape is in a descriptor, made at run time */
    DOES_READ_ADDRESS, /* its own, from which the code then works out others */
    DOES_READ_CLOCK,
    DOES_POLL,
    DOES_WARP_SYNC,
    DOES_END_COLLECTIVE,
    DOES_SET_REGISTER_LIMIT,
    DOES_OPEN_REGION, /* names the lanes that will wait for each other at its end */
    DOES_CLOSE_REGION,
    DOES_LEAVE_REGION,
    DOES_MOVE_REGIONS, /* saves or restores what the others name */
    DOES_BARRIER,      /* waits for other warps */
    DOES_COMPARE_FLOATS,
    DOES_PARK_VALUE, /* in the register where a waiting lane keeps its address */
    DOES_UNPARK_VALUE,
} Effect;

typedef enum {
    SPACE_NONE,
    SPACE_GLOBAL,
    SPACE_LOCAL,
    SPACE_SHARED,
    SPACE_GENERIC,
    SPACE_SURFACE,
} Space;

/* How many registers an operand spans: 1 to 8, or as one of these rules finds in the word. */
typedef enum {
    SPAN_ACCESS = 9, /* a load's or store's size */
    SPAN_ATOMIC,     /* an integer atomic's */
    SPAN_FLOAT_ATOMIC,
    SPAN_ADDRESS,         /* a 32- or 64-bit address */
    SPAN_UNIFORM_ADDRESS, /* a pair, in the uniform form only */
    SPAN_UNIFORM_OFFSET,  /* one, in the uniform form only */
    SPAN_CONVERT_TO,
    SPAN_CONVERT_FROM,
    SPAN_MATRICES,
    SPAN_TEXELS, /* a pair, unless one component is asked for */
    SPAN_TENSOR_MEMORY,
    SPAN_LEA_HIGH,
    SPAN_INVERTED, /* one predicate, stored as 7 - n */
    SPAN_MASK,     /* the predicates that P2R or R2P names */
    SPAN_MMA_A,
    SPAN_MMA_B,
    SPAN_MMA_ACCUMULATOR,
    SPAN_MMA_SPARSITY,
    /* These three are added to the number of the bit that decides. */
    SPAN_ONE_IF = 128,
    SPAN_PAIR_IF = 256,
    SPAN_PAIR_UNLESS = 384,
} SpanRule;

/* In place of a bit position: a source that the form puts in a register, or elsewhere. */
enum {
    SLOT_B = 200,
    SLOT_C,
    SLOT_SECOND
};

typedef struct {
    uint16_t file; /* FILE_R and so on */
    uint8_t bit;
    uint16_t span;
    bool written;
} Operand;

enum {
    OPCODE_LATE = 1,          /* touches its registers some unknown time after issue */
    OPCODE_APPROXIMATE = 2,   /* the operands cover what it touches, and perhaps more */
    OPCODE_UNIFORM_GUARD = 4, /* the guard is a uniform predicate */
    OPCODE_CONDITIONAL = 8,   /* acts only where the source predicate is also true */
    OPCODE_TWICE = 16,        /* does two operations of its kind in each lane */
    OPCODE_WHOLE_WARP = 32,   /* all lanes that have not exited must run it together */
};

#define MAX_OPERANDS 9

typedef struct {
    uint16_t operation; /* bits 0-8 */
    uint16_t forms;     /* bit n: known with n in bits 9-11; bit 8 + n: likewise, with bit 91 */
    const char *name;
    ThreadClass thread_class;
    unsigned flags;
    Operand operands[MAX_OPERANDS]; /* ended by a span of 0 */
    Effect effect;
    Space space;
    Flow flow;
    TargetEncoding target;
    uint8_t unless;       /* a bit that makes it another instruction; or 0 */
    uint8_t since, until; /* the first and last architecture that has it; 0 for no limit */
} Opcode;

/* NULL for a word that the table does not know. */
const Opcode *opcode_find(const Arch *arch, Word word);

#endif
