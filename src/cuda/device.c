#include "cuda/device.h"

#include "cuda/driver.h"

#include <stdlib.h>

const char *const device_variable_names[DEVICE_VARIABLES] = {
    "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "LD_LIBRARY_PATH"};

uint32_t device_attribute(CUdevice device, int which) {
    int value = 0;
    return driver.cuDeviceGetAttribute(&value, which, device) == CUDA_SUCCESS ? (uint32_t)value : 0;
}

unsigned device_sm(CUdevice device) {
    return 10 * device_attribute(device, CU_DEVICE_COMPUTE_CAPABILITY_MAJOR) +
           device_attribute(device, CU_DEVICE_COMPUTE_CAPABILITY_MINOR);
}

void device_identify(CUdevice device, DeviceIdentity *identity) {
    memset(identity, 0, sizeof *identity);
    identity->ordinal = device;
    identity->sm = device_sm(device);
    driver.cuDriverGetVersion(&identity->driver_version);
    driver.cuDeviceGetName(identity->name, sizeof identity->name - 1, device);
    if (!path_resolve(driver_path(), identity->library))
        path_format(identity->library, "%s", driver_path());
    for (size_t i = 0; i < DEVICE_VARIABLES; i++) {
        const char *value = getenv(device_variable_names[i]);
        if (value)
            path_format(identity->variables[i], "%s=%s", device_variable_names[i], value);
    }
}
