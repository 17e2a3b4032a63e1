/* Choosing among an image's entries as the driver does, and unpacking one. */
#include "binary/fatbin.h"

#include <lz4.h>
#include <zstd.h>

bool code_entry_runs_on(const CodeEntry *entry, unsigned sm) {
    if (entry->kind == CODE_OTHER || entry->sm > sm)
        return false;
    if (entry->exact_chip)
        return entry->sm == sm;
    bool same_major = entry->sm / 10 == sm / 10;
    return same_major || (entry->kind == CODE_PTX && !entry->family_only);
}

/* Whether the driver takes `later` over an entry that comes before it in the image. */
static bool overtakes(const CodeEntry *later, const CodeEntry *earlier) {
    if (later->kind != earlier->kind)
        return later->kind == CODE_CUBIN;
    if (later->sm != earlier->sm)
        return later->sm > earlier->sm;
    /* Inferred, not measured: libraries ship sm_90 beside sm_90a and rely on the latter. */
    if (later->exact_chip != earlier->exact_chip)
        return later->exact_chip;
    if (later->finalizable != earlier->finalizable)
        return earlier->finalizable;
    return later->kind == CODE_PTX;
}

void code_entries_rank(Buffer *entries, unsigned sm, bool ptx_only) {
    CodeEntry *items = BUFFER_ITEMS(entries, CodeEntry);
    size_t kept = 0;
    for (size_t i = 0; i < BUFFER_COUNT(entries, CodeEntry); i++) {
        CodeEntry entry = items[i];
        if (!code_entry_runs_on(&entry, sm) || (ptx_only && entry.kind != CODE_PTX))
            continue;
        size_t place = kept++;
        for (; place > 0 && overtakes(&entry, &items[place - 1]); place--)
            items[place] = items[place - 1];
        items[place] = entry;
    }
    entries->size = kept * sizeof(CodeEntry);
}

/* Told before memory is spent on the claim. */
static bool can_unpack_to_its_size(const CodeEntry *entry) {
    enum {
        LZ4_BEST_RATIO = 255,
        ZSTD_BEST_RATIO = 32768
    };
    Span packed = entry->payload;
    if (entry->packing == PACKING_LZ4)
        return entry->unpacked_size / LZ4_BEST_RATIO <= packed.size;
    /* With several frames, this is the first one's. */
    unsigned long long stated = ZSTD_getFrameContentSize(packed.data, packed.size);
    bool one_frame = ZSTD_findFrameCompressedSize(packed.data, packed.size) == packed.size;
    return entry->unpacked_size / ZSTD_BEST_RATIO <= packed.size &&
           stated != ZSTD_CONTENTSIZE_ERROR &&
           (stated == ZSTD_CONTENTSIZE_UNKNOWN || stated == entry->unpacked_size || !one_frame);
}

static bool decompress(const CodeEntry *entry, void *code) {
    Span packed = entry->payload;
    size_t size = entry->unpacked_size;
    if (entry->packing == PACKING_ZSTD)
        return ZSTD_decompress(code, size, packed.data, packed.size) == size;
    return packed.size <= LZ4_MAX_INPUT_SIZE &&
           LZ4_decompress_safe((const char *)packed.data, code, (int)packed.size, (int)size) ==
               (int)size;
}

bool code_entry_unpack(const CodeEntry *entry, Buffer *code, Status *status) {
    code->size = 0;
    code->failed = false;
    if (entry->packing == PACKING_UNKNOWN)
        return status_fail(status, "the code is packed in a way that is not known");
    if (entry->unpacked_size > FATBIN_MAX_UNPACKED)
        return status_fail(status, "the code claims to unpack to more than 1 GiB");

    if (entry->packing == PACKING_RAW) {
        buffer_append(code, entry->payload.data, entry->payload.size);
    } else if (!can_unpack_to_its_size(entry) ||
               (buffer_extend(code, entry->unpacked_size) && !decompress(entry, code->data))) {
        code->size = 0;
        return status_fail(status, "the code's %s data is damaged",
                           entry->packing == PACKING_ZSTD ? "zstd" : "LZ4");
    }
    if (entry->kind == CODE_PTX && !code->failed) {
        code->size = strnlen((const char *)code->data, code->size);
        buffer_extend(code, 1);
    }
    return !code->failed || status_no_memory(status);
}
