/* The latest launches, measured or not, and what is known of their ends. After a fault the GPU
 * answers no questions, so this is all that can tell which kernel it was. */
#ifndef WARPMETER_AGENT_HISTORY_H
#define WARPMETER_AGENT_HISTORY_H

#include "agent/kernels.h"

/* Tells the command of a launch that the driver has taken, and returns its id. The kernel is NULL
 * if it is not known; the context must be current. */
uint64_t history_announce(Kernel *kernel, WireLaunch event, const char *reason);

/* The launch's collector has just been queued: nothing that follows it starts before it ends. */
void history_note_collector(uint64_t launch);
void history_note_end(uint64_t launch);

/* The launches before this id have ended, in one stream or in a whole context. */
void history_note_stream_wait(uint64_t stream_id, uint64_t before);
void history_note_context_wait(CUcontext context, uint64_t before);
bool history_was_awaited(uint64_t launch);

typedef struct {
    Interner names;  /* of their kernels, each with its NUL; empty if it is not known */
    bool incomplete; /* an older launch may be among them */
} Suspects;

/* The context's launches that may have begun and not ended. The caller clears the names. */
Suspects history_suspects(CUcontext context);

#endif
