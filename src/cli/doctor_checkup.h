/* All that doctor finds and concludes. */
#ifndef WARPMETER_CLI_DOCTOR_CHECKUP_H
#define WARPMETER_CLI_DOCTOR_CHECKUP_H

#include "cli/doctor_system.h"
#include "cli/self_test.h"
#include "os/file.h"
#include "report/layout.h"

#define MAX_UNLOCKS 2

typedef struct {
    char library[PATH_SIZE]; /* "" if none could be loaded */
    Status load_error;
    int version; /* 12020 for CUDA 12.2, or 0 */
    int init_result;
    char init_error[64];
} DriverFacts;

typedef struct {
    char name[256];
    unsigned sm, sm_count;
    const char *family; /* or "" */
    bool rewritable;
    SelfTestResult self_test; /* if it is rewritable */
} Gpu;

typedef struct {
    const char *name;
    bool works;
    Status note; /* a limit, or why not */
} ModeVerdict;

typedef struct {
    const char *id; /* for scripts */
    Status text, fix;
} Problem;

/* NVIDIA's, which warpmeter does not use. */
typedef struct {
    const char *state; /* open, restricted or unknown */
    Status reason;
    Status unlocks[MAX_UNLOCKS];
    size_t unlock_count;
} Counters;

typedef struct {
    System system;
    DriverFacts driver;
    Buffer gpus;     /* Gpu, by ordinal */
    Buffer problems; /* Problem */
    Counters counters;
    ModeVerdict modes[5];
} Checkup;

/* Fills in the problems, the counters and the modes, from the rest. */
void checkup_conclude(Checkup *checkup);

void checkup_write_text(const Checkup *checkup, const Page *page);
void checkup_write_json(const Checkup *checkup, FILE *out);

#endif
