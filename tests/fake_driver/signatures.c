/* Entry points that the agent knows nothing about, with the driver's most awkward signatures. Each
 * journals the arguments that reached it. */
#include "fake.h"

CUresult cuTexRefSetMipmapLevelClamp(void *texture, float least, float most) {
    ENTER();
    journal("arguments", "\"values\": [%zu, %g, %g]", (size_t)texture, least, most);
    return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *address, IpcHandle handle, unsigned flags) {
    ENTER();
    *address = flags;
    journal("arguments", "\"values\": [\"%.*s\", %u]", (int)sizeof handle.bytes, handle.bytes,
            flags);
    return CUDA_SUCCESS;
}

CUresult cuTensorMapEncodeIm2colWide(size_t a, size_t b, size_t c, size_t d, size_t e, size_t f,
                                     int g, int h, size_t i, size_t j, size_t k, size_t l, size_t m,
                                     size_t n, size_t o, size_t p) {
    ENTER();
    journal("arguments",
            "\"values\": [%zu, %zu, %zu, %zu, %zu, %zu, %d, %d, %zu, %zu, %zu, %zu, %zu, %zu, %zu, "
            "%zu]",
            a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p);
    return ERROR_INVALID_VALUE;
}

/* The fake has no private tables. */
CUresult cuGetExportTable(const void **table, const void *id) {
    ENTER();
    *table = NULL;
    return id ? ERROR_NOT_FOUND : ERROR_INVALID_VALUE;
}
