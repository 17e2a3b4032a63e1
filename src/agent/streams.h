/* Naming the program's streams. */
#ifndef WARPMETER_AGENT_STREAMS_H
#define WARPMETER_AGENT_STREAMS_H

#include "cuda/types.h"

#include <stdbool.h>

/* A handle that means the same to every entry point, whatever NULL means to this one. */
static inline CUstream stream_explicit(CUstream stream, bool per_thread) {
    return stream ? stream : per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

/* The driver's unique id where it has one. */
uint64_t stream_id(CUstream stream);

/* Work that is being captured into a graph does not run now. */
bool stream_runs_now(CUstream stream);
/* Only for one that runs now. */
bool stream_is_idle(CUstream stream);

/* With CUDA_LAUNCH_BLOCKING=1, a launch returns when its kernel has ended. */
bool stream_launches_block(void);

/* Copies from the GPU in a stream of its own: the legacy stream would wait for the program's
 * kernels, and end its captures. */
bool stream_read_apart(void *to, CUdeviceptr from, size_t size);

/* To the end of the block, loading and allocating cannot break another stream's capture. */
#define RELAXED_CAPTURE                                                                            \
    int capture_mode __attribute__((cleanup(capture_restore), unused)) = capture_relax()
int capture_relax(void);
void capture_restore(int *mode);

/* A green context shares its primary context's code, memory and events, so the agent takes it for
 * that one. NULL if none is current. */
CUcontext stream_current_context(void);

/* While open, the stream's context is current, and what we do cannot break a capture. */
typedef struct {
    CUcontext context;
    bool is_green_default; /* a default stream of a green context, which stays current */
    bool pushed;
    int capture_mode;
} StreamScope;

bool stream_scope_open(StreamScope *scope, CUstream stream);
void stream_scope_close(StreamScope *scope);

#endif
