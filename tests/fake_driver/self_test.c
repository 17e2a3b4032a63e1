/* The self-test's kernels, which can only fail here: no probe counts, and a twin does as it is
 * told. */
#include "fake.h"

#include <stdlib.h>

bool self_test_imitate(const Launch *launch) {
    enum {
        OWN_PARAMETERS = 2
    };
    const char *name = launch->function->name, *told = getenv("FAKE_CUDA_TWINS");
    if (strstr(name, "warpmeter_test_") != name)
        return false;
    if (!told || launch->function->parameter_count == OWN_PARAMETERS)
        return true;
    while (strcmp(told, "hang") == 0)
        take_time(100000000);
    if (strcmp(told, "fault") == 0)
        fault = ERROR_ILLEGAL_ADDRESS;
    CUdeviceptr out = 0;
    launch_parameter(launch, 1, &out, sizeof out);
    uint8_t *byte = memory_at(out, 1);
    if (byte && strcmp(told, "miscompute") == 0)
        *byte ^= 1;
    return true;
}
