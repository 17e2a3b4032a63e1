/* The faults that findings name. */
#ifndef WARPMETER_METRICS_FINDING_H
#define WARPMETER_METRICS_FINDING_H

typedef enum {
    FINDING_UNCOALESCED,
    FINDING_BANK_CONFLICTS,
    FINDING_DIVERGENCE,
    FINDING_SPILLS,
    FINDING_FP64,
    FINDING_ATOMICS,
    FINDING_OCCUPANCY,
    FINDING_SMALL_GRID,
    FINDING_LAUNCH_BOUND, /* this and the later ones lie in the host's code */
    FINDING_PAGEABLE,
    FINDING_SYNCHRONISING,
    FINDING_KINDS
} FindingKind;

typedef struct {
    const char *name; /* in JSON */
    const char *title, *fix;
} FindingText;

extern const FindingText finding_texts[FINDING_KINDS];

#endif
