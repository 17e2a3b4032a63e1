/* Writes one recording from a timed and a counted one, whose launches the caller has paired. */
#ifndef WARPMETER_STORE_JOINING_H
#define WARPMETER_STORE_JOINING_H

#include "store/reader.h"
#include "store/spool.h"

/* One launch of either run. */
typedef struct {
    uint32_t partner; /* its place among the other run's launches, or WIRE_NONE */
    uint32_t counts;  /* or WIRE_NONE */
    const StoredOutcome *outcome;
    const char *unjoined; /* why it has no partner; "" if it has */
    bool by_shape;        /* its partner is among those of its shape, but which is unknown */
} PairedLaunch;

typedef struct {
    Recording *timed, *counted;
    Spool timed_launches, counted_launches; /* PairedLaunch, in launch order */
    /* A uint32_t for each of the counted run's: the id of the same in the timed run, or WIRE_NONE
     */
    Buffer devices, kernels;
    Buffer notes; /* how the runs differ: strings, one after another */
} Pairing;

/* The file must be empty or absent. `views` is as in a RunStart. */
bool joining_write(const Pairing *pairing, const char *path, const char *views, Status *status);
/* The same in temporary storage, and opened under the timed one's path. Close it in either case. */
bool joining_open(const Pairing *pairing, Recording *joined, Status *status);

#endif
