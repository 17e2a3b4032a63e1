/* A kernel that the program has launched, in one context, and its twin. */
#ifndef WARPMETER_AGENT_KERNELS_H
#define WARPMETER_AGENT_KERNELS_H

#include "agent/contexts.h"
#include "agent/handles.h"
#include "base/intern.h"
#include "rewrite/twin.h"

#include <pthread.h>
#include <stdatomic.h>

typedef enum {
    TWIN_UNTRIED,
    TWIN_READY,
    TWIN_REFUSED
} TwinState;

typedef struct {
    CUdeviceptr to, from;
    size_t size;
} ConstantCopy;

#define MIRRORED_ATTRIBUTES 7

typedef struct Kernel {
    atomic_uint references;
    _Atomic uint32_t id; /* WIRE_NONE until announced */
    char *name, *library;
    CUdevice device;
    CUfunction function;
    CUcontext context;
    unsigned registers;
    char *unselected; /* why the filters leave it out, or NULL */

    _Atomic TwinState state;
    char *refusal;
    CUmodule twin_module;
    CUfunction twin_function;
    const Arch *arch;
    bool stamps; /* it times, and has no formula */
    bool traces, uses_ring;
    uint32_t ring_counter;
    Buffer model_sites; /* ModelSite */
    Formula formula;
    CounterTable table;
    Parameters parameters;
    Buffer constant_copies; /* ConstantCopy */

    atomic_bool twin_announced;
    Buffer description; /* until announced */
    char *gap;          /* likewise: why some of the tallies that were asked for are unknown */
    bool approximated;  /* built from code that only resembles the original's */

    pthread_mutex_t lock;
    int mirrored[MIRRORED_ATTRIBUTES], mirrored_cache_config;
    /* Asking the driver at every launch would cost more than all else that the agent does. */
    const _Atomic unsigned *change_count;
    _Atomic unsigned mirrored_at, described_at; /* one more than that count was */
    _Atomic int carveout;

    /* For --once, under the lock: a second record, whose twin counts, and when to use it. */
    struct Kernel *counting_self;
    bool is_counting_self;
    Interner shapes;
    Buffer turns;
} Kernel;

/* The kernel behind a launch's CUfunction or CUkernel. NULL if the driver does not know the handle
 * either. The context must be current. */
Kernel *kernel_find(CUfunction launched, const Context *context);

/* A record of the same kernel with no twin yet, or NULL. */
Kernel *kernel_copy_for_counting(const Kernel *kernel);

/* Records that the function is the kernel in this context. */
void kernel_note_function(CUfunction function, CUkernel kernel, CUcontext context);

/* Loads the twin, the first time, once the context is idle. The stream is that of the launch, or
 * NULL. */
bool kernel_prepare_twin(Kernel *kernel, Context *context, CUstream stream, Status *status);

/* Of a grid or a block. */
static inline uint64_t volume(const uint32_t sizes[3]) {
    return (uint64_t)sizes[0] * sizes[1] * sizes[2];
}

#define UNKNOWN_KERNEL_REASON "the driver would not say which kernel it is"

/* Sets the event's kernel and carve-out. A NULL kernel is a placeholder: for a graph if the outcome
 * is WIRE_GRAPH. Both of these tell the command only when first called, since a twin may be made
 * for a kernel that never runs. The second returns whether this was its first call. */
void kernel_describe_launch(Kernel *kernel, WireLaunch *event);
bool kernel_announce_twin(Kernel *kernel);

/* Gives the twin the attributes that the original has now: if the program was seen to change any,
 * or with `anyway`. */
CUresult kernel_mirror_attributes(Kernel *kernel, bool anyway);
CUresult kernel_copy_constants(const Kernel *kernel, CUstream stream);

/* Frees the host's memory for its twin. */
void kernel_clear_twin(Kernel *kernel);

void kernel_retain(Kernel *kernel);
void kernel_release(Kernel *kernel);

/* Frees removed handles and their kernels; twins are unloaded if their context lives on. */
void kernels_discard(Buffer *removed, bool context_lives);

#endif
