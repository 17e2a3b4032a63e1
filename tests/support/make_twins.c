/* Builds twins of the named kernels in the style of WARPMETER_PROBES: those that count, or with
 * MAKE_STAMPS, MAKE_RESIDENCE, MAKE_MEMORY or MAKE_TRACE set, those of that kind.
 * For each it prints "refused REASON", or "twin PATH" and then a line for each function:
 * "moves SECTION", and where the probes of each instruction start and where the instruction is. */
#include "os/file.h"
#include "rewrite/inspect.h"
#include "rewrite/relayout.h"

#include <stdio.h>
#include <stdlib.h>

static bool find_anywhere(void *context, const char *name, uint64_t *address) {
    (void)context;
    *address = 0x7f1200000000 + 256 * strlen(name);
    return true;
}

/* The tests take these as a claim. */
static void print_moves(const Cubin *cubin, const Twin *twin) {
    const Move *moves = BUFFER_ITEMS(&twin->moves, Move);
    for (size_t i = 0; i < BUFFER_COUNT(&twin->functions, Function); i++) {
        const Function *function = &BUFFER_ITEMS(&twin->functions, Function)[i];
        printf("moves %s", cubin_section_name(cubin, function->section));
        for (uint32_t site = function->first; site < function->end; site++)
            printf(" %u %u", moves[site].start, moves[site].instruction);
        putchar('\n');
    }
}

static bool make_twin(const Cubin *cubin, const char *name, const char *folder, Status *status) {
    uint32_t kernel = cubin_find_kernel(cubin, name);
    char path[PATH_SIZE];
    if (!kernel)
        return status_fail(status, "there is no kernel %s", name);
    if (!path_format(path, "%s/%u.cubin", folder, kernel))
        return status_fail(status, "the folder's path is too long");
    TwinRequest request = inspect_request(getenv("MAKE_TRACE")    ? PROBES_TRACE
                                          : getenv("MAKE_MEMORY") ? PROBES_MEMORY
                                                                  : PROBES_COUNT);
    request.original = (Original){find_anywhere, find_anywhere, NULL};
    request.residence = getenv("MAKE_RESIDENCE") != NULL;
    request.stamps = request.residence || getenv("MAKE_STAMPS") != NULL;
    Twin twin;
    bool done = true;
    if (twin_build(cubin, kernel, &request, &twin, status)) {
        printf("twin %s\n", path);
        done = file_write(path, buffer_span(&twin.cubin), status);
        print_moves(cubin, &twin);
    } else {
        printf("refused %s\n", status->message);
    }
    twin_clear(&twin);
    return done;
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fputs("usage: make_twins CUBIN FOLDER KERNEL...\n", stderr);
        return 2;
    }
    Span bytes;
    Cubin cubin = {0};
    Status status;
    bool done = file_map(argv[1], &bytes, &status) && cubin_open(bytes, &cubin, &status);
    for (int i = 3; done && i < argc; i++)
        done = make_twin(&cubin, argv[i], argv[2], &status);
    cubin_close(&cubin);
    if (!done)
        fprintf(stderr, "%s\n", status.message);
    return !done;
}
