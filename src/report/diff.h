/* Two reports side by side, kernel by kernel, and rules that the newer one must keep. */
#ifndef WARPMETER_REPORT_DIFF_H
#define WARPMETER_REPORT_DIFF_H

#include "report/diff_rules.h"
#include "report/report.h"

enum {
    SIDE_OLD,
    SIDE_NEW,
    SIDES
};

/* One report's kernels of one name: a change to a kernel changes its registers, and may move it. */
typedef struct {
    KernelSum sum;
    uint64_t launches;           /* that the filters left in */
    uint64_t uncounted, untimed; /* among those, in a run that counts, and in one that times */
    uint64_t unjoined;           /* timed, but with no counts to go with that */
    uint32_t registers;          /* the most */
} DiffSide;

typedef struct {
    const StoredKernel *kernel;
    DiffSide sides[SIDES];
} DiffKernel;

typedef enum {
    FIGURE_UNKNOWN,
    FIGURE_PARTIAL, /* it leaves some of the kernel's launches out */
    FIGURE_WHOLE,
    FIGURE_IDLE, /* a ratio of nothing */
} FigureState;

typedef struct {
    FigureState state;
    long double value; /* in the measure's unit */
} Figure;

/* A rule that a kernel broke, or that could not be checked. */
typedef struct {
    const Rule *rule;
    const DiffKernel *kernel; /* NULL for the recordings as a whole */
    const char *doubt;        /* why it could not be checked; NULL if it is broken */
} Failure;

typedef struct {
    const Report *reports[SIDES];
    Groups kernels;      /* DiffKernel, in the new report's order, then the old one's */
    Buffer measures;     /* Measure */
    const Buffer *rules; /* Rule */
    Buffer failures;     /* Failure */
} Diff;

/* Compares `named` measures or else the main ones, and those of the rules. Fails if either report
 * wholly lacks one that the user gave. All is borrowed; clear it in either case. */
bool diff_init(Diff *diff, const Report *old, const Report *new, const Buffer *named,
               const Buffer *rules, Status *status);
void diff_clear(Diff *diff);

Figure diff_figure(const DiffSide *side, const Measure *measure);

static inline bool diff_side_is_present(const DiffSide *side) {
    return side->launches || side->sum.time.count;
}

static inline bool figure_has_value(Figure figure) {
    return figure.state == FIGURE_WHOLE || figure.state == FIGURE_PARTIAL;
}

/* These fail only for lack of memory. With `all`, a table also has the figures that are equal. */
bool diff_write_table(const Diff *diff, bool all, const Page *page);
bool diff_write_csv(const Diff *diff, FILE *out);
bool diff_write_json(const Diff *diff, FILE *out);
/* A line that names the rule, the kernel and the figures or the doubt. */
void diff_add_failure(Buffer *text, const Failure *failure);

#endif
