/* How an agent learns whether twins may run on a GPU. It connects to this socket in the session's
 * folder and sends a DeviceIdentity (cuda/device.h). The answer is a Status: "" if they may, or
 * else the reason for a skipped launch. */
#ifndef WARPMETER_WIRE_SELF_TEST_H
#define WARPMETER_WIRE_SELF_TEST_H

#include "base/text.h"

#include <stdlib.h>

#define WIRE_SELF_TEST_FILE "self-test"

/* WARPMETER_SELF_TEST=always treats every architecture as one that warpmeter has not run on. */
static inline bool self_test_is_forced(void) {
    const char *value = getenv("WARPMETER_SELF_TEST");
    return value && text_equal(value, "always");
}

#endif
