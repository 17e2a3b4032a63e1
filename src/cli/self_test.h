/* The self-test, which a GPU must pass before any twin runs on it, unless warpmeter has been run on
 * its architecture. It runs in child processes, and its verdict is kept in the user's cache. */
#ifndef WARPMETER_CLI_SELF_TEST_H
#define WARPMETER_CLI_SELF_TEST_H

#include "base/status.h"

/* The first argument of the test's own processes. No help lists it. */
#define SELF_TEST_WORD "--self-test-process"

typedef enum {
    SELF_TEST_NOT_NEEDED, /* warpmeter has been run on this architecture */
    SELF_TEST_PASSED,
    SELF_TEST_FAILED,    /* or hung; warpmeter only times, by events */
    SELF_TEST_UNDECIDED, /* it could not run; the same holds, but the next use tries again */
} SelfTestVerdict;

typedef struct {
    SelfTestVerdict verdict;
    bool remembered; /* it comes from the cache */
    Status reason;   /* a clause, if it failed or is undecided */
} SelfTestResult;

/* The result for a device of the bound driver (cuda/driver.h), after cuInit. Runs the test, which
 * takes seconds, if it is needed and no verdict is remembered. With `force` it runs in any case. */
SelfTestResult self_test_device(int device, bool force);

/* From the first to the second, a thread answers the agents of the session in this folder, and runs
 * the test for the GPUs and the libcuda that they use. One session at a time. */
void self_test_start_serving(const char *folder);
void self_test_stop_serving(void);

/* What main does with the arguments after SELF_TEST_WORD. Returns the exit code. */
int self_test_main(char **words);

#endif
