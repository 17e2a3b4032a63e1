/* Which CUDA this build of the fake stands for. */
#include "fake.h"

const int driver_version = FAKE_VERSION;

bool is_exported(const char *symbol) {
    static const char *const hidden[] = {FAKE_HIDDEN NULL};
    for (size_t i = 0; hidden[i]; i++)
        if (strcmp(hidden[i], symbol) == 0)
            return false;
    return true;
}
