/* Builds a twin of any kind. */
#ifndef WARPMETER_TESTS_FUZZ_TWINS_H
#define WARPMETER_TESTS_FUZZ_TWINS_H

#include "fuzz.h"
#include "rewrite/inspect.h"

static inline TwinRequest request_for(uint8_t choice) {
    enum {
        STAMPS = PROBES_TRACE + 1,
        RESIDENCE,
        KINDS
    };
    unsigned kind = choice % KINDS;
    TwinRequest request = inspect_request(kind < STAMPS ? (ProbeChoice)kind : PROBES_COUNT);
    request.stamps = kind >= STAMPS;
    request.residence = kind == RESIDENCE;
    request.style = (PlacementStyle)(choice / KINDS % PLACE_NOTHING);
    return request;
}

/* It is refused with a reason, or else it is a cubin that holds the kernel. */
static inline void check_twin(const Cubin *cubin, uint32_t kernel, uint8_t choice) {
    TwinRequest request = request_for(choice);
    Twin twin;
    Status status;
    if (EXPLAINED(&status, twin_build(cubin, kernel, &request, &twin, &status))) {
        Cubin built;
        REQUIRE_DONE(&status, cubin_open(buffer_span(&twin.cubin), &built, &status));
        REQUIRE(cubin_find_kernel(&built, cubin_symbol_name(cubin, kernel)));
        cubin_close(&built);
    }
    twin_clear(&twin);
}

#endif
