/* What one launch's probes found, on its way from the GPU to the command. */
#ifndef WARPMETER_AGENT_PARCELS_H
#define WARPMETER_AGENT_PARCELS_H

#include "agent/session.h"
#include "agent/tickets.h"

/* Start and end; and for residence, the time of all warps and of all SMs. */
static inline size_t stamp_words(void) {
    return session_measures_residence() ? 4 : 2;
}

typedef struct {
    uint64_t launch;
    bool wanted;     /* a graph's twins also run in replays that the filters leave out */
    Kernel *counted; /* retained; NULL for stamps */
    Ticket *ticket;  /* open; NULL unless its twin writes to the ring */
    uint64_t blocks, threads_per_block;
} Parcel;

static inline size_t parcel_words(const Parcel *parcel) {
    return parcel->counted ? formula_counter_count(&parcel->counted->formula) : stamp_words();
}

/* Announces the launch as counted, timed or traced, and returns its parcel. */
Parcel parcel_announce(Kernel *kernel, WireLaunch event, Ticket *ticket);
/* For a twin that has run although its launch is not to be measured. */
Parcel parcel_unwanted(Kernel *kernel);

/* Whether all that its words say it wrote to the ring has been dealt with. */
bool parcel_is_complete(const Parcel *parcel, const uint64_t *words);

/* Does the slow part of delivering these complete parcels, on several threads. */
#define PARCELS_AT_ONCE 32
void parcels_prepare(const Parcel *parcels, size_t count);

/* One of these ends each parcel. Calls of parcel_deliver and parcels_prepare must not overlap. */
void parcel_deliver(const Parcel *parcel, CUcontext context, bool context_lives,
                    const uint64_t *words);
void parcel_lose(const Parcel *parcel, const char *reason);

#endif
