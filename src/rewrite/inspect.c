#include "rewrite/inspect.h"

#include "binary/attributes.h"
#include "wire/accesses.h"

enum {
    RING_CAPACITY = 1 << 22,
    RESERVED_SHARED_BYTES = 1024,
    FIRST_SM_TO_INCLUDE_RESERVED = 90
};

/* With nothing loaded, there are no addresses to share. */
static bool find_nowhere(void *context, const char *name, uint64_t *address) {
    (void)context;
    (void)name;
    *address = 0;
    return true;
}

static unsigned static_shared_bytes(const Cubin *cubin, uint32_t code_section) {
    uint32_t section = cubin_find_section(cubin, code_section, ".nv.shared.");
    unsigned size = section ? (unsigned)cubin->sections[section].sh_size : 0;
    bool includes_reserved = cubin->sm >= FIRST_SM_TO_INCLUDE_RESERVED &&
                             size >= RESERVED_SHARED_BYTES &&
                             cubin_find_section(cubin, 0, ".nv.shared.reserved");
    return includes_reserved ? size - RESERVED_SHARED_BYTES : size;
}

TwinRequest inspect_request(ProbeChoice probes) {
    static const TraceSettings everything = {
        .spaces = (1U << ACCESS_SPACES) - 1, .sample = 1, .latency = true};
    return (TwinRequest){.tallies = probes == PROBES_COUNT ? TALLY_DEFAULT : TALLY_ALL,
                         .style = placement_style_from_environment(),
                         .original = {find_nowhere, find_nowhere, NULL},
                         .trace = probes == PROBES_TRACE ? &everything : NULL,
                         .ring = {.capacity = RING_CAPACITY}};
}

static bool inspect_kernel(const Cubin *cubin, uint32_t symbol, const TwinRequest *request,
                           KernelVisitor visit, void *context, Status *status) {
    uint32_t section = cubin->symbols[symbol].st_shndx;
    Twin twin;
    Status reason;
    bool built = twin_build(cubin, symbol, request, &twin, &reason);
    InspectedKernel kernel = {.name = cubin_symbol_name(cubin, symbol),
                              .sm = cubin->sm,
                              .registers = attributes_register_count(cubin, symbol),
                              .instructions =
                                  (unsigned)(cubin->sections[section].sh_size / WORD_BYTES),
                              .static_shared_bytes = static_shared_bytes(cubin, section),
                              .skipped = built ? NULL : reason.message,
                              .twin = built ? buffer_span(&twin.cubin) : (Span){0}};
    bool go_on = visit(&kernel, context, status);
    twin_clear(&twin);
    return go_on;
}

bool inspect_cubin(Span bytes, ProbeChoice probes, KernelVisitor visit, void *context,
                   Status *status) {
    TwinRequest request = inspect_request(probes);
    Cubin cubin;
    bool go_on = cubin_open(bytes, &cubin, status);
    for (uint32_t symbol = 1; go_on && symbol < cubin.symbol_count; symbol++)
        if (cubin_is_kernel(&cubin, symbol))
            go_on = inspect_kernel(&cubin, symbol, &request, visit, context, status);
    cubin_close(&cubin);
    return go_on;
}
