/* What libFuzzer calls and offers, and what all targets share. */
#ifndef WARPMETER_TESTS_FUZZ_H
#define WARPMETER_TESTS_FUZZ_H

#include "base/buffer.h"
#include "base/status.h"

#include <stdio.h>
#include <stdlib.h>

// NOLINTBEGIN(readability-identifier-naming)
#define FUZZ_EXPORT __attribute__((visibility("default")))
FUZZ_EXPORT int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
FUZZ_EXPORT size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size,
                                           unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
// NOLINTEND(readability-identifier-naming)

/* Prints where the sanitizers do, since libFuzzer closes stderr. */
_Noreturn void fuzz_fail(const char *message);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail("not true: " #condition))
#define REQUIRE_DONE(status, call) ((call) ? (void)0 : fuzz_fail((status)->message))

/* A refusal must say why. */
#define EXPLAINED(status, call) (*(status)->message = 0, explained(call, status))

static inline bool explained(bool done, const Status *status) {
    REQUIRE(done || *status->message);
    return done;
}

/* So that the sanitizer sees a view that reaches outside its bytes. */
static inline void touch(Span bytes) {
    const volatile uint8_t *data = bytes.data;
    if (bytes.size)
        (void)(data[0] + data[bytes.size - 1]);
}

/* For mutators. `limit` is not 0. */
static inline size_t pick(unsigned *seed, size_t limit) {
    return (size_t)rand_r(seed) % limit;
}

/* Changes a few bytes of `part`, which lies in `data`, and moves none of the others. */
static inline void mutate_in_place(uint8_t *data, Span part, unsigned *seed) {
    if (!part.size)
        return;
    size_t at = pick(seed, part.size) & ~(size_t)3, most = (size_t)4 << pick(seed, 3);
    size_t size = part.size - at < most ? part.size - at : most;
    LLVMFuzzerMutate(data + (part.data - data) + at, size, size);
}

#endif
