/* Counts for each instruction of a kernel's code, and their sums by opcode. */
#ifndef WARPMETER_REPORT_PROFILE_H
#define WARPMETER_REPORT_PROFILE_H

#include "report/report.h"
#include "store/listing.h"

/* What the three counts of an instruction or opcode are called in tables, CSV, JSON and SQL. */
extern const char *const instruction_count_names[INSTRUCTION_TALLIES];

typedef struct {
    WideCount values[INSTRUCTION_TALLIES];
    TallySet known;
} InstructionCounts;

typedef struct {
    Recording *recording;
    uint32_t code;
    Listing listing;
    Buffer sums; /* a WideCount for each slot */
    TallySet known;
    uint64_t launches;
} Profile;

/* A failure of these shows in report_check. Clear the profile in either case. */
bool profile_init(Profile *profile, Recording *recording, uint32_t code);
bool profile_add(Profile *profile, uint32_t counts, TallySet known, uint64_t times);
/* Forgets the launches, and keeps the code. */
void profile_reset(Profile *profile);
void profile_clear(Profile *profile);

/* Moves to the kernel's next code, summed over its launches: kernels of one name can differ.
 * Start with the profile and `*position` zeroed. Once it returns false, nothing is left to clear.
 */
bool profile_next_of_kernel(Profile *profile, const Report *report, const KernelSum *kernel,
                            size_t *position);

size_t profile_size(const Profile *profile);
const ListedInstruction *profile_instruction(const Profile *profile, size_t index);
const char *profile_opcode(const Profile *profile, const ListedInstruction *instruction);
InstructionCounts profile_counts(const Profile *profile, const ListedInstruction *instruction);
/* An instruction's share of the memory tallies; all else is missing. Returns those that it adds to.
 */
TallySet profile_quantities(const Profile *profile, size_t index, Quantities *quantities);
/* The member "metrics" with a comma before it, if it is a memory instruction. */
void profile_add_json_metrics(Buffer *json, const Profile *profile, size_t index,
                              const MetricSelection *metrics);

typedef struct {
    const char *opcode;
    WideCount values[INSTRUCTION_TALLIES];
} OpcodeSum;

/* All zero is empty. */
typedef struct {
    Buffer opcodes;   /* OpcodeSum of those that ran, the most frequent first */
    TallySet missing; /* counts that were not recorded for every instruction */
} Histogram;

void histogram_add(Histogram *histogram, const Profile *profile);
void histogram_add_kernel(Histogram *histogram, const Report *report, const KernelSum *kernel);
InstructionCounts histogram_counts(const Histogram *histogram, const OpcodeSum *sum);
void histogram_clear(Histogram *histogram);

#endif
