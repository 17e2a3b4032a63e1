/* Finds the faults of one kernel. docs/findings.md gives the rules. */
#ifndef WARPMETER_METRICS_FINDING_KERNEL_H
#define WARPMETER_METRICS_FINDING_KERNEL_H

#include "metrics/finding.h"
#include "metrics/finding_load.h"

/* The kinds that instructions are blamed for. */
#define BLAMED_KINDS FINDING_OCCUPANCY
#define VERDICT_PLACES 8

/* Start with {.facts = ...}, add every instruction in order, and clear it. */
typedef struct {
    KernelFacts facts;
    Load load, relief[BLAMED_KINDS];
    Load needed;     /* by global accesses, were they all coalesced */
    Buffer blames;   /* by place and kind */
    Buffer branches; /* earlier ones that split warps, with ever fewer lanes */
    double unblamed_warps, unblamed_threads, conversions, doubles;
} KernelJudge;

typedef struct {
    double share; /* of the kernel's time that the fix could save; 0 if that is unknown */
    uint32_t places[VERDICT_PLACES], place_count; /* the worst first */
} Verdict;

/* The caller numbers places from 0, and gives the instructions of one line the same. */
void judge_add(KernelJudge *judge, const ExecutedInstruction *instruction, uint32_t place);
/* Whether the kernel has this fault, up to FINDING_OCCUPANCY. If so, adds the evidence. */
bool judge_verdict(const KernelJudge *judge, FindingKind kind, Verdict *verdict, Buffer *evidence);
bool judge_failed(const KernelJudge *judge);
void judge_clear(KernelJudge *judge);

#endif
