#include "agent/images.h"

#include "agent/clearance.h"
#include "os/file.h"
#include "os/objects.h"
#include "rewrite/anchors.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    WRAPPER_OF_LINKED_CODE = 2
};

static bool shapes_code(int option) {
    static const int shaping[] = {
        CU_JIT_MAX_REGISTERS,  CU_JIT_THREADS_PER_BLOCK,     CU_JIT_OPTIMIZATION_LEVEL,
        CU_JIT_TARGET,         CU_JIT_GENERATE_DEBUG_INFO,   CU_JIT_CACHE_MODE,
        CU_JIT_MIN_CTA_PER_SM, CU_JIT_MAX_THREADS_PER_BLOCK, CU_JIT_OVERRIDE_DIRECTIVE_VALUES};
    for (size_t i = 0; i < COUNT_OF(shaping); i++)
        if (shaping[i] == option)
            return true;
    return false;
}

/* Spares unpacking a library's hundreds of ordinary fatbins at start-up. */
static bool may_need_anchors(const Image *image) {
    if (image->copy.data || image->wrapper.version == WRAPPER_OF_LINKED_CODE)
        return true;
    Buffer entries = {0};
    Status ignored;
    bool may = false;
    if (image_list_entries(image->bytes, &entries, &ignored))
        for (size_t i = 0; i < BUFFER_COUNT(&entries, CodeEntry); i++)
            may |= BUFFER_ITEMS(&entries, CodeEntry)[i].debug ||
                   !BUFFER_ITEMS(&entries, CodeEntry)[i].header.size;
    buffer_clear(&entries);
    return may;
}

/* The program itself runs anchored code, on any of its GPUs. */
static Image *anchor(Image *image) {
    Buffer anchored = {0};
    if (!image || !may_need_anchors(image) || !anchors_add(image->bytes, &anchored) ||
        !clearance_for_all_devices()) {
        buffer_clear(&anchored);
        return image;
    }
    buffer_clear(&image->copy);
    image->copy = anchored;
    image->bytes = buffer_span(&anchored);
    image->wrapper.container = anchored.data;
    image->anchored = image->wrapper.magic ? (const void *)&image->wrapper : anchored.data;
    return image;
}

static Image *create(Span bytes, bool lasts, const char *origin, FatbinWrapper wrapper,
                     JitOptions jit) {
    static atomic_uint_fast64_t serial;
    Image *image = bytes.size ? calloc(1, sizeof *image) : NULL;
    if (!image)
        return NULL;
    *image =
        (Image){.serial = ++serial, .bytes = bytes, .origin = strdup(origin), .wrapper = wrapper};
    if (!lasts) {
        buffer_append(&image->copy, bytes.data, bytes.size);
        image->bytes = buffer_span(&image->copy);
    }
    if (!image->origin || image->copy.failed) {
        image_free(image);
        return NULL;
    }
    for (unsigned i = 0; jit.options && jit.values && i < jit.count; i++) {
        if (shapes_code(jit.options[i]) && image->option_count < MAX_JIT_OPTIONS) {
            image->options[image->option_count] = jit.options[i];
            image->values[image->option_count++] = jit.values[i];
        }
    }
    return image;
}

Image *image_from_memory(const void *pointer, const void *caller, JitOptions jit) {
    if (!pointer)
        return NULL;
    FatbinWrapper wrapper = {0};
    const uint32_t magic = FATBIN_WRAPPER_MAGIC;
    if (!strncmp(pointer, (const char *)&magic, sizeof magic))
        memcpy(&wrapper, pointer, sizeof wrapper);
    Span bytes = image_at(pointer);
    LoadedObject object = {"", false};
    bool lasts = object_find(bytes.data, &object) && object.read_only;
    if (!object.path[0])
        object_find(caller, &object);
    return anchor(create(bytes, lasts, object.path, wrapper, jit));
}

Image *image_from_object(Span bytes, const char *path) {
    return create(bytes, true, path, (FatbinWrapper){0}, (JitOptions){0});
}

Image *image_from_file(const char *path, JitOptions jit) {
    Span file;
    Status ignored;
    if (!path || !file_map(path, &file, &ignored))
        return NULL;
    Image *image = anchor(create(file, false, path, (FatbinWrapper){0}, jit));
    file_unmap(file);
    return image;
}

void image_free(Image *image) {
    if (!image)
        return;
    buffer_clear(&image->copy);
    buffer_clear(&image->compiled);
    free(image->origin);
    free(image);
}
