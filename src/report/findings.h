/* What to fix in a program, and where. */
#ifndef WARPMETER_REPORT_FINDINGS_H
#define WARPMETER_REPORT_FINDINGS_H

#include "metrics/finding.h"
#include "report/source.h"

typedef struct {
    const char *path, *text; /* the text is NULL if the recording lacks it */
    uint32_t number;
    SourceState state;
} FindingLine;

typedef struct {
    FindingKind kind;
    const KernelSum *kernel; /* NULL if it is about no one kernel */
    /* Estimates. Without times there is only the share, and even that may be unknown (0). */
    uint64_t saving_ns; /* 0 if unknown */
    double share;       /* of the kernel's time; for the host's faults, of the GPU's span */
    Buffer evidence;    /* sentences, terminated */
    Buffer lines;       /* FindingLine: the line to fix, then the calls that it was inlined at */
    Buffer others;      /* FindingLine: a few more lines with this fault */
    const char *function, *opcode; /* of the instruction to blame, or NULL */
    uint32_t offset;
    const char *range; /* the NVTX range around a fault of the host, or NULL */
} Finding;

/* All zero is empty. */
typedef struct {
    Buffer items;        /* Finding, the largest saving first */
    const char *unknown; /* what could not be looked for, and what would do it; or NULL */
} Findings;

#define FINDINGS_LEGEND                                                                            \
    "Savings are estimates, from a model of the GPU's units, and those of one kernel overlap."

/* Of counts, times or both. Texts live as long as the recordings. Fails only for lack of memory;
 * ask report_check too. Clear them in either case. */
bool findings_of_report(Findings *findings, const Report *report);
void findings_clear(Findings *findings);

/* An array, in order. What is unknown is null:
 * [{"kind", "title", "kernel": MANGLED, "estimated_saving_ns", "estimated_share", "file", "line",
 *   "text", "source_state", "inlined_at": [{"file", "line", "text", "source_state"}],
 *   "other_lines": [likewise], "function", "address", "opcode", "range", "evidence", "fix"}] */
void findings_add_json(Buffer *json, const Findings *findings);
/* The members "findings" and "findings_caveat" of the JSON report, each followed by a comma. */
void json_write_findings(Buffer *json, const Report *report);
bool section_findings(const Report *report, const Page *page);

#endif
