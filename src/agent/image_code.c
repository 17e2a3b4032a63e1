/* From a loaded image to the cubin that the driver runs. */
#include "agent/images.h"

#include "binary/attributes.h"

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

static bool open_entry(Image *image, const CodeEntry *entry, unsigned sm, const char *name,
                       Cubin *cubin, Status *status) {
    Span bytes;
    if (!(entry->kind == CODE_PTX ? image_compile(image, entry, sm, &bytes, status)
                                  : unpack(image, entry, &bytes, status)) ||
        !cubin_open(bytes, cubin, status))
        return false;
    cubin->from_ptx = entry->kind == CODE_PTX;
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

bool image_rank_entries(Span image, unsigned sm, Buffer *entries, Status *status) {
    const char *force_ptx = getenv("CUDA_FORCE_PTX_JIT");
    if (!image_list_entries(image, entries, status))
        return false;
    code_entries_rank(entries, sm, force_ptx && !strcmp(force_ptx, "1"));
    return entries->size || status_fail(status, "its module holds no cubin or PTX for sm_%u", sm);
}

bool image_open_kernel(Image *image, unsigned sm, const char *name, unsigned registers,
                       Cubin *cubin, Status *status) {
    Buffer entries = {0};
    bool opened = image_rank_entries(image->bytes, sm, &entries, status) &&
                  open_entry(image, choose_entry(image, &entries, sm, name, registers), sm, name,
                             cubin, status);
    buffer_clear(&entries);
    return opened;
}
