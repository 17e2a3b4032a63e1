/* What the self-test's two processes share: one launches kernels whose every count and address is
 * known, and the other profiles that one in each mode, and judges the recordings. */
#ifndef WARPMETER_CLI_SELF_TEST_PARTS_H
#define WARPMETER_CLI_SELF_TEST_PARTS_H

#include "cli/self_test.h"

#include <stdint.h>

enum {
    TEST_BLOCKS = 40,
    TEST_BLOCK_THREADS = 96,
    TEST_THREADS = TEST_BLOCKS * TEST_BLOCK_THREADS,
    /* Thread n loads 4 bytes at `in` + n * TEST_LOAD_STRIDE, and stores 4 at `out` + n * 4. */
    TEST_LOAD_STRIDE = 8,
};

/* They are launched in this order, once for each kind of probe. */
typedef enum {
    TEST_SHARE,   /* a constant, a global, and shared memory with bank conflicts */
    TEST_DIVERGE, /* lanes leave a loop one by one, and only odd ones store */
    TEST_CALL,    /* lanes recurse to different depths */
    TEST_KERNELS
} TestKernel;

#define TEST_STYLES 3
extern const char *const test_kernel_names[TEST_KERNELS];
extern const char *const test_styles[TEST_STYLES]; /* values of WARPMETER_PROBES */
extern const char test_ptx[];

typedef enum {
    TEST_ORIGINALS, /* so far no twin has run, and a failure is none of theirs */
    TEST_TWINS,
    TEST_DONE,
} TestStage;

/* The file that the kernels' process rewrites at each stage. */
typedef struct {
    TestStage stage;
    uint64_t in, out;
    Status failure;
} TestProgress;

int self_test_run_kernels(const char *libcuda, int device, unsigned sm, const char *progress_path);

/* `words` are the first three of those, as text. */
SelfTestResult self_test_judge(char **words);
/* By which that has ended, unless a process cannot be killed. */
uint64_t self_test_limit_ms(void);

#endif
