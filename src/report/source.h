/* A kernel's counts by line of source, with the text that the recording holds. */
#ifndef WARPMETER_REPORT_SOURCE_H
#define WARPMETER_REPORT_SOURCE_H

#include "metrics/finding_costs.h"
#include "report/report.h"
#include "store/sources.h"

typedef struct {
    const char *path;
    SourceState state;
    Recording *recording; /* that holds its text, under this id */
    uint32_t id;
} SourceFile;

typedef struct {
    uint32_t file, number;
    const char *text;        /* NULL if the recording lacks it */
    bool has_code;           /* if not, it only surrounds lines that have */
    Costs costs;             /* of its own instructions */
    WideCount inlined_warps; /* the main cost of the code that was inlined at its calls */
} SourceLine;

/* A line as inlined at one chain of calls; or, where there is no line, one instruction. */
typedef struct {
    uint32_t line;                 /* among the kernel's lines, or WIRE_NONE */
    uint32_t caller;               /* the place of the call, or WIRE_NONE */
    const char *function, *opcode; /* of its first instruction; NULL if it only calls */
    uint32_t offset;
    Costs costs;
} SourcePlace;

/* Texts live as long as the recordings. */
typedef struct {
    Buffer files;  /* SourceFile; none without line information */
    Buffer lines;  /* SourceLine, by file and number, with gaps */
    Buffer places; /* SourcePlace */
    Costs total;
    unsigned known; /* a bit for each cost */
} KernelSource;

#define SOURCE_ADVICE "build with -lineinfo (nvcc, NVRTC) to see lines of source"

/* Is shown each instruction that ran, in order, with the number of its place. */
typedef struct {
    void (*call)(void *context, const ExecutedInstruction *instruction, uint32_t place);
    void *context;
} SourceVisitor;

/* Of a report that counted and kept its `uses`, or that summed a trace by instruction. Fails only
 * for lack of memory; ask report_check too. Clear it in either case. */
bool source_of_kernel(KernelSource *source, const Report *report, const KernelSum *kernel);
/* The same, but lines have neither text nor order, and none merely surrounds. */
bool source_visit(KernelSource *source, const Report *report, const KernelSum *kernel,
                  SourceVisitor visitor);
/* NULL if the recording lacks it. */
const char *source_line_text(const KernelSource *source, const SourceLine *line);
void source_clear(KernelSource *source);

/* Why a file has no text, or why its text is in doubt, as a sentence; "" if it matches. */
const char *source_state_caveat(SourceState state);

/* One object. A cost that is unknown is absent, and so is one that is 0:
 * {"known": [COST NAME], "total": {COSTS},
 *  "files": [{"path", "state", "caveat": TEXT or null,
 *             "lines": [{"line", "text": TEXT or null, "costs": {COSTS} or null,
 *                        "inlined_warps", "inlined_at": [{"file", "line", "warps"}]}]}],
 *  "instructions": [{"function", "address", "opcode", "costs"}]}: those that ran and have no line
 */
void source_add_json(Buffer *json, const KernelSource *source);

/* A line's share of the calls that it was inlined at. */
typedef struct {
    uint32_t line, caller; /* among the kernel's lines */
    WideCount weight;
} InlinedAt;

/* COST_WARPS, or of a trace, COST_ACCESSES. */
Cost source_main_cost(const KernelSource *source);
/* Appends them by line, and for each line the heaviest first. */
void source_list_callers(const KernelSource *source, Buffer *callers);

/* Printable, with tabs as spaces. */
void source_add_text(Buffer *row, const char *text);

/* The whole report, as annotated source. */
bool section_source(const Report *report, const Page *page);
bool report_write_source_csv(const Report *report, FILE *out, Status *status);
bool report_write_source_json(const Report *report, FILE *out, Status *status);

#endif
