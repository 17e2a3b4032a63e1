/* Each launch's model of the caches. Its samples are kept until it has ended, so that several
 * launches can be simulated at once, off the thread that reads the rings. */
#ifndef WARPMETER_AGENT_SIMULATIONS_H
#define WARPMETER_AGENT_SIMULATIONS_H

#include "base/buffer.h"
#include "model/caches.h"

typedef struct SampleChunk SampleChunk;

/* Starts with the first three fields. */
typedef struct {
    CacheShape shape;
    const Buffer *sites; /* ModelSite; borrowed */
    size_t slot_count;   /* of the launch's values */

    SampleChunk *first, *last;
    size_t chunk_count;
    Caches *caches;
    uint64_t *values;
    bool finished, out_of_memory;
} Simulation;

/* When too many are kept, this simulates them at once. That holds the ring back, and with it the
 * GPU, so memory stays bounded. */
void simulation_add(Simulation *simulation, LineSample sample);

/* Finishes them side by side. They have all their samples. Calls must not overlap. */
void simulations_finish(Simulation *const *simulations, size_t count);

/* Finishes it if need be, and writes its results among the launch's values. False if memory ran
 * out. */
bool simulation_write(Simulation *simulation, uint64_t *values);

void simulation_clear(Simulation *simulation);

#endif
