/* Registers for the probes that look at addresses.
 *
 * Such a probe has a short test in line, and a detour after the function's end for the cases that
 * the test does not settle. Each part has a loan of its own, so that only the detour pays for the
 * many registers that it needs. */
#ifndef WARPMETER_REWRITE_LOANS_H
#define WARPMETER_REWRITE_LOANS_H

#include "rewrite/access_plan.h"
#include "sass/assembler.h"

#define LOAN_PAIRS 4
#define LOAN_PREDICATES 2
/* Two loans, each with a pair that keeps borrowed predicates. */
#define LOAN_SPILL_BYTES 64

typedef struct {
    uint8_t pairs[LOAN_PAIRS + 1], predicates[LOAN_PREDICATES];
    uint8_t pair_count;
    uint8_t spilled;        /* a bit for each pair that holds something of the program's */
    uint8_t borrowed;       /* the predicates that do; the last pair keeps them */
    uint8_t restore_wait;   /* the scoreboards to wait for before they go back */
    bool drains;            /* a spilled pair is in flight until every scoreboard is free */
    bool waits_for_tensors; /* or no scoreboard says when it has landed */
} Loan;

typedef struct {
    Loan test, detour;
    uint8_t scoreboard;
} Loans;

struct Workspace;
bool loans_find(const struct Workspace *workspace, const AccessProbe *probe, Loans *loans);

/* `outer` is the loan that is already open, or NULL. */
void loan_open(Assembler *assembler, const Loan *loan, const Loan *outer);
void loan_close(Assembler *assembler, const Loan *loan, const Loan *outer);

#endif
