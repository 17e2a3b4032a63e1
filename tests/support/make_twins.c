/* Builds twins of the named kernels, with every probe, in the style of WARPMETER_PROBES;
 * with MAKE_STAMPS set, the twins that time.
 * For each it prints "refused REASON", or "twin PATH" and then a line for each function:
 * "moves SECTION", and where the probes of each instruction start and where the instruction is. */
#include "os/file.h"
#include "rewrite/relayout.h"
#include "rewrite/twin.h"

#include <stdio.h>
#include <stdlib.h>

static bool find_anywhere(void *context, const char *name, uint64_t *address) {
    (void)context;
    *address = 0x7f1200000000 + 256 * strlen(name);
    return true;
}

static bool print_function_moves(const Probes *probes) {
    const Program *program = probes->plan->graph->program;
    Move *moves = calloc(program->site_count, sizeof *moves);
    uint64_t *addresses = calloc(program->function_count, sizeof *addresses);
    bool laid_out = moves && addresses;
    for (uint32_t i = 0; laid_out && i < program->function_count; i++) {
        const Function *function = &program->functions[i];
        NewFunction result;
        laid_out = relayout_function(probes, function, addresses, moves, &result);
        new_function_clear(&result);
        printf("moves %s", cubin_section_name(program->cubin, function->section));
        for (uint32_t site = function->first; site < function->end; site++)
            printf(" %u %u", moves[site].start, moves[site].instruction);
        putchar('\n');
    }
    free(moves);
    free(addresses);
    return laid_out;
}

/* A twin does not keep its moves, so they are worked out again. The tests take them as a claim. */
static bool print_moves(const Cubin *cubin, uint32_t kernel, const TwinRequest *request,
                        CounterTable table, Status *status) {
    Buffer relocations = {0};
    Program program = {0};
    Graph graph = {0};
    Plan plan = {.graph = &graph};
    Placement placement = {0};
    Probes probes = {.plan = &plan, .placement = &placement, .table = table};
    bool printed =
        cubin_list_relocations(cubin, &relocations, status) &&
        program_load(cubin, &relocations, kernel, &program, status) &&
        graph_build(&program, &graph, status) &&
        (request->stamps ? placement_build_stamps(&plan, request->style, &placement, status)
                         : plan_build(&graph, request->tallies, &plan, status) &&
                               placement_build(&plan, request->style, &placement, status)) &&
        (print_function_moves(&probes) || status_no_memory(status));
    placement_clear(&placement);
    plan_clear(&plan);
    graph_clear(&graph);
    program_clear(&program);
    buffer_clear(&relocations);
    return printed;
}

static bool make_twin(const Cubin *cubin, const char *name, const char *folder, Status *status) {
    uint32_t kernel = cubin_find_kernel(cubin, name);
    char path[PATH_SIZE];
    if (!kernel)
        return status_fail(status, "there is no kernel %s", name);
    if (!path_format(path, "%s/%u.cubin", folder, kernel))
        return status_fail(status, "the folder's path is too long");
    TwinRequest request = {.tallies = TALLY_DEFAULT,
                           .style = placement_style_from_environment(),
                           .original = {find_anywhere, find_anywhere, NULL},
                           .stamps = getenv("MAKE_STAMPS") != NULL};
    Twin twin;
    bool done = true;
    if (twin_build(cubin, kernel, &request, &twin, status)) {
        printf("twin %s\n", path);
        done = file_write(path, buffer_span(&twin.cubin), status) &&
               print_moves(cubin, kernel, &request, twin.table, status);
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
