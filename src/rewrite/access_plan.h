/* The probes that look at addresses. Each stands just before its instruction. */
#ifndef WARPMETER_REWRITE_ACCESS_PLAN_H
#define WARPMETER_REWRITE_ACCESS_PLAN_H

#include "rewrite/plan.h"
#include "sass/access.h"
#include "wire/settings.h"

typedef enum {
    ASK_SECTORS,       /* counts sectors, and different addresses */
    ASK_LOCAL_SECTORS, /* sectors for each word of the width */
    ASK_BANKS,         /* groups of lanes, different addresses, and conflicts */
    ASK_BULK_BYTES,    /* bytes, or their units */
    ASK_SAMPLES,       /* sends lines to the cache model */
    ASK_RECORD,        /* sends the access to the trace */
    ASK_START,         /* of a traced warp */
    ASK_END,
} Question;

/* A probe's counters. They hold the differences from its baselines. */
enum {
    ANSWER_UNITS,
    ANSWER_BYTES,
    ANSWER_CONFLICTS,
    ANSWERS
};

typedef struct {
    Question question;
    uint32_t site;
    Condition condition;
    MemoryOperand operand;      /* its space is never generic: the condition tests for one */
    uint32_t counters[ANSWERS]; /* among the plan's access counters; WIRE_NONE if not wanted */
    uint32_t number;            /* of its ModelSite or WireSite */
} AccessProbe;

/* The answers for a whole warp at consecutive, aligned addresses, for which a probe adds nothing.
 */
void access_baselines(const AccessProbe *probe, int32_t baselines[ANSWERS]);

/* Whether a probe also answers, with zeros, where no lane is on. Otherwise its baselines need a
 * count of the requests, which for the source of a copy nothing else does. */
static inline bool answers_without_lanes(const AccessProbe *probe) {
    return probe->question == ASK_SECTORS && probe->operand.move == MOVE_ASYNC_COPY &&
           probe->operand.condition != PT;
}

/* Lanes are served in groups that cover the banks once. */
static inline unsigned bank_group_lanes(const MemoryOperand *operand) {
    return operand->width > 4 ? 128U / operand->width : WARP_SIZE;
}

/* In local memory, each word of each so many lanes is a sector. */
#define LOCAL_SECTOR_LANES 8
static inline unsigned local_words(const MemoryOperand *operand) {
    return (operand->width + 3U) / 4;
}

/* The instruction's operands, with one for each space that a generic address may lie in. Leaves
 * out those that no lane can use. */
#define MAX_ACCESSES 3
unsigned accesses_of(const Program *program, uint32_t site, AccessProbe accesses[MAX_ACCESSES]);

/* Adds the probes of a trace to a plan that counts nothing, and lists their sites. */
bool plan_trace(Plan *plan, const TraceSettings *settings, Status *status);

#endif
