#include "agent/runtimes.h"

#include "base/span.h"

/* Neither the headers' order nor the alphabet's. It comes before any call that has a runtime's
 * name. */
static const char *const signature[] = {"cuDriverGetVersion", "cuDeviceGetByPCIBusId",
                                        "cuDeviceGetPCIBusId"};

static _Thread_local size_t matched;

bool runtimes_note_look_up(const char *name) {
    if (matched < COUNT_OF(signature))
        matched = strcmp(name, signature[matched]) == 0 ? matched + 1 : 0;
    return matched == COUNT_OF(signature);
}

void runtimes_note_init(void) {
    matched = 0;
}
