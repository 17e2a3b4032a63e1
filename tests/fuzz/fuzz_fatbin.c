/* The input is a file that may hold GPU code: a program, archive, fatbin, cubin or PTX. */
#include "fuzz.h"

#include "binary/fatbin.h"
#include "rewrite/anchors.h"

static size_t count_entries(Span image) {
    Buffer entries = {0};
    Status status;
    REQUIRE_DONE(&status, image_list_entries(image, &entries, &status));
    size_t count = BUFFER_COUNT(&entries, CodeEntry);
    buffer_clear(&entries);
    return count;
}

static bool unpack_cubin(const CodeEntry *entry, Buffer *code) {
    Status status;
    return entry->kind == CODE_CUBIN && code_entry_unpack(entry, code, &status);
}

static void check_rewriting(Span image, size_t count) {
    Buffer unpacked = {0}, anchored = {0};
    if (image_rewrite(image, unpack_cubin, &unpacked))
        REQUIRE(count_entries(buffer_span(&unpacked)) == count);
    if (anchors_add(image, &anchored))
        REQUIRE(count_entries(buffer_span(&anchored)) == count);
    buffer_clear(&unpacked);
    buffer_clear(&anchored);
}

static void check_entry(const CodeEntry *entry) {
    Buffer code = {0};
    Status status;
    touch(entry->header);
    touch(entry->payload);
    touch(entry->ptxas_options);
    if (EXPLAINED(&status, code_entry_unpack(entry, &code, &status)))
        REQUIRE(entry->kind == CODE_PTX ? strlen((const char *)code.data) == code.size - 1
                                        : code.size == entry->unpacked_size);
    buffer_clear(&code);
}

static void check_image(Span image) {
    Buffer entries = {0};
    Status status;
    if (EXPLAINED(&status, image_list_entries(image, &entries, &status))) {
        const CodeEntry *entry = BUFFER_ITEMS(&entries, CodeEntry);
        /* image_at trusts a cubin's headers, which the driver has accepted. */
        if (entries.size && entry->header.size)
            REQUIRE(image_at(image.data).size == image.size);
        for (size_t i = 0; i < BUFFER_COUNT(&entries, CodeEntry); i++)
            check_entry(&entry[i]);
        check_rewriting(image, BUFFER_COUNT(&entries, CodeEntry));
        code_entries_rank(&entries, 90, image.size % 2);
        for (size_t i = 0; i < BUFFER_COUNT(&entries, CodeEntry); i++)
            REQUIRE(code_entry_runs_on(&entry[i], 90));
    }
    buffer_clear(&entries);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Buffer images = {0};
    Status status;
    if (EXPLAINED(&status, image_list_in_file((Span){data, size}, &images, &status)))
        for (size_t i = 0; i < BUFFER_COUNT(&images, Span); i++)
            check_image(BUFFER_ITEMS(&images, Span)[i]);
    buffer_clear(&images);
    return 0;
}
