/* From a loaded image to the cubin that the driver runs. */
#include "agent/images.h"

#include "binary/attributes.h"
#include "cuda/driver.h"

#include <stdlib.h>

/* A module's kernels tend to be launched together, and a library's cubin can be tens of MB. */
#define CACHED_CUBINS 4

typedef struct {
    uint64_t serial;
    const uint8_t *payload;
    Buffer cubin;
} Unpacked;

static bool unpack(const Image *image, const CodeEntry *entry, Span *cubin, Status *status) {
    static Unpacked cache[CACHED_CUBINS]; /* the latest first */
    *cubin = entry->payload;
    if (entry->packing == PACKING_RAW)
        return true;
    size_t at = 0;
    while (at < CACHED_CUBINS &&
           (cache[at].serial != image->serial || cache[at].payload != entry->payload.data))
        at++;
    if (at == CACHED_CUBINS) {
        buffer_clear(&cache[--at].cubin);
        cache[at].serial = 0;
        if (!code_entry_unpack(entry, &cache[at].cubin, status))
            return false;
    }
    Unpacked found = {image->serial, entry->payload.data, cache[at].cubin};
    memmove(cache + 1, cache, at * sizeof *cache);
    cache[0] = found;
    *cubin = buffer_span(&found.cubin);
    return true;
}

/* A whole fatbin goes to the linker, since it holds the options that its PTX is compiled with. */
static CUresult link_image(Image *image, const CodeEntry *entry, const Buffer *ptx) {
    void *values[MAX_JIT_OPTIONS]; /* the driver writes to them */
    memcpy(values, image->values, sizeof values);
    CUlinkState linker;
    CUresult result = driver.cuLinkCreate_v2(image->option_count, image->options, values, &linker);
    if (result != CUDA_SUCCESS)
        return result;
    Span input = entry->header.size ? image->bytes : buffer_span(ptx);
    result = driver.cuLinkAddData_v2(linker,
                                     entry->header.size ? CU_JIT_INPUT_FATBINARY : CU_JIT_INPUT_PTX,
                                     input.data, input.size, "module", 0, NULL, NULL);
    void *cubin = NULL;
    size_t size = 0;
    if (result == CUDA_SUCCESS)
        result = driver.cuLinkComplete(linker, &cubin, &size);
    if (result == CUDA_SUCCESS)
        buffer_append(&image->compiled, cubin, size);
    driver.cuLinkDestroy(linker);
    return image->compiled.failed ? CUDA_ERROR_OUT_OF_MEMORY : result;
}

static bool compile(Image *image, const CodeEntry *entry, unsigned sm, Span *cubin,
                    Status *status) {
    if (image->compiled_sm != sm) {
        buffer_clear(&image->compiled);
        image->compiled_sm = 0;
        Buffer ptx = {0};
        CUresult result = entry->header.size || code_entry_unpack(entry, &ptx, status)
                              ? link_image(image, entry, &ptx)
                              : CUDA_ERROR_OUT_OF_MEMORY;
        buffer_clear(&ptx);
        if (result != CUDA_SUCCESS)
            return status_fail(status, "the driver's linker cannot compile its PTX (%s)",
                               driver_error_name(result));
        image->compiled_sm = sm;
    }
    *cubin = buffer_span(&image->compiled);
    return true;
}

static bool open_entry(Image *image, const CodeEntry *entry, unsigned sm, const char *name,
                       Cubin *cubin, Status *status) {
    Span bytes;
    if (!(entry->kind == CODE_PTX ? compile(image, entry, sm, &bytes, status)
                                  : unpack(image, entry, &bytes, status)) ||
        !cubin_open(bytes, cubin, status))
        return false;
    if (cubin->header.e_type == ET_EXEC && cubin_find_kernel(cubin, name))
        return true;
    cubin_close(cubin);
    return status_fail(status, "it is not in the linked code of its module");
}

/* Of cubins for one SM, such as sm_90 and sm_90a, the kernel's register count tells which runs. */
static const CodeEntry *choose_entry(Image *image, const Buffer *entries, unsigned sm,
                                     const char *name, unsigned registers) {
    const CodeEntry *ranked = BUFFER_ITEMS(entries, CodeEntry);
    size_t tied = 0;
    while (tied < BUFFER_COUNT(entries, CodeEntry) && ranked[tied].kind == CODE_CUBIN &&
           ranked[tied].sm == ranked[0].sm)
        tied++;
    for (size_t i = 0; tied > 1 && i < tied; i++) {
        Cubin cubin;
        Status ignored;
        if (!open_entry(image, &ranked[i], sm, name, &cubin, &ignored))
            continue;
        bool fits = attributes_register_count(&cubin, cubin_find_kernel(&cubin, name)) == registers;
        cubin_close(&cubin);
        if (fits)
            return &ranked[i];
    }
    return ranked;
}

bool image_open_kernel(Image *image, unsigned sm, const char *name, unsigned registers,
                       Cubin *cubin, Status *status) {
    const char *force_ptx = getenv("CUDA_FORCE_PTX_JIT");
    Buffer entries = {0};
    bool opened = image_list_entries(image->bytes, &entries, status);
    if (opened) {
        code_entries_rank(&entries, sm, force_ptx && !strcmp(force_ptx, "1"));
        opened = entries.size
                     ? open_entry(image, choose_entry(image, &entries, sm, name, registers), sm,
                                  name, cubin, status)
                     : status_fail(status, "its module holds no cubin or PTX for sm_%u", sm);
    }
    buffer_clear(&entries);
    return opened;
}
