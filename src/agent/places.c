#include "agent/places.h"

#include "agent/contexts.h"
#include "base/span.h"
#include "cuda/driver.h"

Place place_of_address(CUdeviceptr address) {
    int which[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    int type = 0, is_managed = 0, device = -1;
    void *values[] = {&type, &is_managed, &device};
    /* Unlike the singular form, this succeeds for memory that the driver does not know. */
    if (driver.cuPointerGetAttributes(COUNT_OF(which), which, values, address) != CUDA_SUCCESS)
        return (Place){WIRE_MEMORY_UNKNOWN, WIRE_NONE};
    if (is_managed || type == CU_MEMORYTYPE_DEVICE)
        return (Place){is_managed ? WIRE_MEMORY_MANAGED : WIRE_MEMORY_DEVICE,
                       context_device_id(device)};
    return (Place){type == CU_MEMORYTYPE_HOST ? WIRE_MEMORY_PINNED : WIRE_MEMORY_PAGEABLE,
                   WIRE_NONE};
}

Place place_of_array(CUcontext context) {
    CUdevice device = -1;
    if (!context || driver.cuCtxPushCurrent_v2(context) == CUDA_SUCCESS) {
        driver.cuCtxGetDevice(&device);
        if (context)
            driver.cuCtxPopCurrent_v2(&context);
    }
    return (Place){WIRE_MEMORY_ARRAY, context_device_id(device)};
}

size_t array_element_bytes(const ArrayShape *shape) {
    static const uint8_t channel_bytes[] = {
        [CU_AD_FORMAT_UNSIGNED_INT8] = 1,  [CU_AD_FORMAT_SIGNED_INT8] = 1,
        [CU_AD_FORMAT_UNSIGNED_INT16] = 2, [CU_AD_FORMAT_SIGNED_INT16] = 2,
        [CU_AD_FORMAT_UNSIGNED_INT32] = 4, [CU_AD_FORMAT_SIGNED_INT32] = 4,
        [CU_AD_FORMAT_HALF] = 2,           [CU_AD_FORMAT_FLOAT] = 4,
    };
    size_t format = (size_t)shape->format;
    return format < COUNT_OF(channel_bytes) ? channel_bytes[format] * shape->channels : 0;
}
