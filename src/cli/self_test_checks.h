/* What the self-test's recordings must hold. */
#ifndef WARPMETER_CLI_SELF_TEST_CHECKS_H
#define WARPMETER_CLI_SELF_TEST_CHECKS_H

#include "cli/self_test_parts.h"
#include "store/reader.h"

/* One measured launch. */
typedef struct {
    Recording *recording;
    TallySet tallies; /* that were asked for */
    const TestProgress *progress;
    TestKernel kernel;
    StoredLaunch launch;
} Trial;

bool trial_check_counts(const Trial *trial, Status *status);
bool trial_check_time(const Trial *trial, Status *status);
bool trial_check_trace(const Trial *trial, Status *status);

#endif
