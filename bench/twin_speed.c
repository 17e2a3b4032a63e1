/* twin_speed LIBRARY SM LEAST_BYTES STEP
 *
 * For each cubin of at least that size, prints a line: its bytes, its kernels, the milliseconds to
 * unpack it, and those to make the counting twin of every STEP-th kernel, as the agent does. */
#include "binary/fatbin.h"
#include "os/background.h"
#include "os/file.h"
#include "rewrite/inspect.h"

#include <stdio.h>
#include <stdlib.h>

static double milliseconds_since(uint64_t start_ns) {
    return (double)(background_now_ns() - start_ns) / 1e6;
}

static bool time_twin(Span code, const char *name, Status *status) {
    uint64_t start_ns = background_now_ns();
    TwinRequest request = inspect_request(PROBES_COUNT);
    Cubin cubin;
    Twin twin;
    if (!cubin_open(code, &cubin, status))
        return false;
    Status refusal;
    bool built = twin_build(&cubin, cubin_find_kernel(&cubin, name), &request, &twin, &refusal);
    twin_clear(&twin);
    cubin_close(&cubin);
    if (built)
        printf(" %.3f", milliseconds_since(start_ns));
    else
        printf(" refused");
    return true;
}

static bool time_entry(const CodeEntry *entry, unsigned long step, Status *status) {
    Buffer code = {0};
    Cubin cubin = {0};
    uint64_t start_ns = background_now_ns();
    bool timed = code_entry_unpack(entry, &code, status);
    double unpack_ms = milliseconds_since(start_ns);
    timed = timed && cubin_open(buffer_span(&code), &cubin, status);
    size_t kernels = 0;
    for (uint32_t i = 1; i < cubin.symbol_count; i++)
        kernels += cubin_is_kernel(&cubin, i);
    printf("%zu %zu %.3f", code.size, kernels, unpack_ms);
    for (uint32_t i = 1, seen = 0; timed && i < cubin.symbol_count; i++)
        if (cubin_is_kernel(&cubin, i) && seen++ % step == 0)
            timed = time_twin(buffer_span(&code), cubin_symbol_name(&cubin, i), status);
    putchar('\n');
    cubin_close(&cubin);
    buffer_clear(&code);
    return timed;
}

int main(int count, char **words) {
    unsigned long step = count == 5 ? strtoul(words[4], NULL, 10) : 0;
    Status status = {"usage: twin_speed LIBRARY SM LEAST_BYTES STEP"};
    Span file;
    Buffer images = {0};
    bool timed =
        step && file_map(words[1], &file, &status) && image_list_in_file(file, &images, &status);
    for (size_t i = 0; timed && i < BUFFER_COUNT(&images, Span); i++) {
        Buffer entries = {0};
        timed = image_list_entries(BUFFER_ITEMS(&images, Span)[i], &entries, &status);
        code_entries_rank(&entries, (unsigned)strtoul(words[2], NULL, 10), false);
        const CodeEntry *best = BUFFER_ITEMS(&entries, CodeEntry);
        if (timed && entries.size && best->kind == CODE_CUBIN &&
            best->unpacked_size >= strtoul(words[3], NULL, 10))
            timed = time_entry(best, step, &status);
        buffer_clear(&entries);
    }
    buffer_clear(&images);
    if (!timed)
        fprintf(stderr, "%s\n", status.message);
    return timed ? EXIT_SUCCESS : EXIT_FAILURE;
}
