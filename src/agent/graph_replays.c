/* Reporting each kernel of a graph at each replay. */
#include "agent/batches.h"
#include "agent/calls.h"
#include "agent/graph_execs.h"
#include "agent/graphs.h"
#include "agent/history.h"
#include "agent/markers.h"
#include "agent/outboxes.h"
#include "agent/selection.h"
#include "agent/session.h"
#include "agent/streams.h"
#include "agent/ticketing.h"
#include "cuda/driver.h"
#include "os/background.h"

typedef struct {
    GraphExec *exec;
    const Settings *settings;
    const Context *context;
    CUstream stream;
    WireLaunch event; /* what all its launches share */
} Replay;

static void announce_unseen(const Replay *replay, const char *reason) {
    WireLaunch event = replay->event;
    event.outcome = WIRE_GRAPH;
    kernel_describe_launch(NULL, &event);
    history_announce(NULL, event, reason);
}

static CUresult copy_constants(const Replay *replay) {
    const GraphNode *nodes = BUFFER_ITEMS(&replay->exec->nodes, GraphNode);
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; result == CUDA_SUCCESS && i < BUFFER_COUNT(&replay->exec->nodes, GraphNode);
         i++) {
        bool due = nodes[i].is_twin && nodes[i].kernel->constant_copies.size;
        for (size_t before = 0; due && before < i; before++)
            due = !(nodes[before].is_twin && nodes[before].kernel == nodes[i].kernel);
        if (due)
            result = kernel_copy_constants(nodes[i].kernel, replay->stream);
    }
    return result;
}

/* Replays wait for each other wherever they are launched, but not for our collectors. */
static CUresult prepare(const Replay *replay) {
    GraphExec *exec = replay->exec;
    CUresult result = CUDA_SUCCESS;
    if (exec->replayed && exec->last_stream_id != replay->event.stream)
        result = driver.cuStreamWaitEvent(replay->stream, exec->collected, 0);
    for (size_t i = 0; result == CUDA_SUCCESS && i < BUFFER_COUNT(&exec->memory, GraphMemory);
         i++) {
        GraphMemory *memory = &BUFFER_ITEMS(&exec->memory, GraphMemory)[i];
        if (memory->used && !memory->cleared)
            result = driver.cuMemsetD8Async(memory->address, 0, memory->size, replay->stream);
        memory->cleared |= memory->used && result == CUDA_SUCCESS;
    }
    return result == CUDA_SUCCESS ? copy_constants(replay) : result;
}

static void choose(const Replay *replay, GraphNode *node) {
    bool runs = node->kernel && !node->disabled;
    node->unselected = runs ? selection_take(replay->settings, node->kernel) : NULL;
    node->ticket = NULL;
    node->no_ticket = runs && node->is_twin && !node->unselected
                          ? ticketing_begin(node->kernel, &node->event, node->table, replay->stream,
                                            &node->ticket)
                          : NULL;
}

/* Twins need their tickets before they run. Stamps need none, and must not keep the GPU waiting. */
static CUresult launch_chosen(const Replay *replay, CUresult (*launch)(CUgraphExec, CUstream),
                              CUstream stream) {
    GraphNode *nodes = BUFFER_ITEMS(&replay->exec->nodes, GraphNode);
    size_t count =
        replay->settings->mode == MODE_TIME ? 0 : BUFFER_COUNT(&replay->exec->nodes, GraphNode);
    for (size_t i = 0; i < count; i++)
        choose(replay, &nodes[i]);
    CUresult result = launch(replay->exec->handle, stream);
    for (size_t i = 0; result != CUDA_SUCCESS && i < count; i++)
        ticketing_cancel(nodes[i].ticket, nodes[i].table, replay->stream);
    return result;
}

/* Announces the node's launch. Returns whether it is measured, and then its parcel. */
static bool announce(const Replay *replay, const GraphNode *node, const char *no_outbox,
                     Parcel *parcel) {
    if (node->disabled)
        return false;
    if (node->conditional) {
        announce_unseen(replay, "the body of a conditional node of a CUDA graph cannot be seen");
        return false;
    }
    WireLaunch event = node->event;
    event.host_time_ns = replay->event.host_time_ns;
    event.stream = replay->event.stream;
    event.call = replay->event.call;
    event.graph_launch = replay->event.graph_launch;
    if (!node->kernel)
        kernel_describe_launch(NULL, &event);
    const char *unselected = node->unselected;
    const char *failure = node->no_ticket ? node->no_ticket : no_outbox;
    if (!unselected && node->is_twin && !failure) {
        kernel_announce_twin(node->kernel);
        *parcel = parcel_announce(node->kernel, event, node->ticket);
        return true;
    }
    ticketing_cancel(node->ticket, node->table, replay->stream);
    event.outcome = unselected ? WIRE_NOT_SELECTED : WIRE_SKIPPED;
    history_announce(node->kernel, event,
                     unselected      ? unselected
                     : node->is_twin ? failure
                     : node->refusal ? node->refusal
                                     : UNKNOWN_KERNEL_REASON);
    return false;
}

static size_t counter_count(const GraphNode *node) {
    return node->is_twin && !node->disabled ? formula_counter_count(&node->kernel->formula) : 0;
}

/* The next replay uses the same tables, so none is left unfetched. */
static void collect_counts(const Replay *replay) {
    const GraphNode *nodes = BUFFER_ITEMS(&replay->exec->nodes, GraphNode);
    size_t count = BUFFER_COUNT(&replay->exec->nodes, GraphNode);
    for (size_t i = 0; i < count;) {
        size_t end = i, words = 0;
        for (; end < count && words + counter_count(&nodes[end]) <= OUTBOX_WORDS; end++)
            words += counter_count(&nodes[end]);
        Status status = {""};
        Outbox *outbox = words ? outbox_acquire(replay->context, replay->stream,
                                                replay->event.stream, words, &status)
                               : NULL;
        for (; i < end; i++) {
            Parcel parcel;
            bool wanted = announce(replay, &nodes[i], outbox ? NULL : status.message, &parcel);
            if (outbox && counter_count(&nodes[i]))
                outbox_expect(outbox, wanted ? parcel : parcel_unwanted(nodes[i].kernel),
                              nodes[i].table);
        }
        if (outbox) {
            outbox_fetch(outbox);
            outbox_release(outbox);
        }
    }
}

static void collect_stamps(const Replay *replay) {
    GraphNode *nodes = BUFFER_ITEMS(&replay->exec->nodes, GraphNode);
    size_t count = BUFFER_COUNT(&replay->exec->nodes, GraphNode);
    Status status = {""};
    Outbox *outbox = count && nodes[0].table
                         ? outbox_acquire(replay->context, replay->stream, replay->event.stream,
                                          count * stamp_words(), &status)
                         : NULL;
    if (outbox)
        outbox_fetch(outbox);
    for (size_t i = 0; i < count; i++) {
        Parcel parcel;
        choose(replay, &nodes[i]);
        bool wanted = announce(replay, &nodes[i], outbox ? NULL : status.message, &parcel);
        if (outbox)
            outbox_expect(outbox, wanted ? parcel : parcel_unwanted(NULL), nodes[i].table);
    }
    if (outbox) {
        outbox_fetch(outbox);
        outbox_release(outbox);
    }
}

static void collect(const Replay *replay) {
    static atomic_flag told = ATOMIC_FLAG_INIT;
    GraphExec *exec = replay->exec;
    if (replay->settings->mode != MODE_TIME) {
        collect_counts(replay);
    } else {
        collect_stamps(replay);
        if (exec->traits.has_transfers && !atomic_flag_test_and_set(&told))
            session_send(
                WIRE_NOTICE, (Span){0},
                "Copies and memsets inside CUDA graphs are not timed, and count as idle time.");
    }
    if (exec->memory.size) {
        exec->replayed = driver.cuEventRecord(exec->collected, replay->stream) == CUDA_SUCCESS;
        exec->last_stream_id = replay->event.stream;
    }
}

/* Its twins stay in a graph after the session has ended. */
static void supply_constants(CUgraphExec handle, CUstream stream) {
    Replay replay = {.exec = graph_exec_find(handle), .stream = stream};
    if (!replay.exec)
        return;
    if (stream_runs_now(stream))
        copy_constants(&replay);
    graph_exec_unlock(replay.exec);
}

CUresult graph_replay(CUresult (*launch)(CUgraphExec, CUstream), CUgraphExec handle,
                      CUstream stream, bool per_thread_stream) {
    static atomic_uint_fast64_t replays;
    Replay replay = {.settings = session_settings(),
                     .stream = stream_explicit(stream, per_thread_stream)};
    StreamScope scope;
    if (!replay.settings)
        supply_constants(handle, replay.stream);
    if (!replay.settings || !stream_runs_now(replay.stream) ||
        !stream_scope_open(&scope, replay.stream))
        return launch(handle, stream);
    replay.event = (WireLaunch){.host_time_ns = background_now_ns(),
                                .stream = stream_id(replay.stream),
                                .call = calls_current(),
                                .graph_launch = ++replays};
    batches_before_launch(replay.event.stream);
    replay.exec = graph_exec_find(handle);
    replay.context = context_get(scope.context);
    /* Twins cannot run without their constants, so a failure here is the launch's. */
    CUresult result = replay.exec ? prepare(&replay) : CUDA_SUCCESS;
    bool seen = replay.exec && replay.context && replay.exec->context == scope.context;
    if (result == CUDA_SUCCESS)
        result = seen ? launch_chosen(&replay, launch, stream) : launch(handle, stream);
    if (result == CUDA_SUCCESS && seen)
        collect(&replay);
    else if (result == CUDA_SUCCESS)
        announce_unseen(&replay, replay.exec
                                     ? "its CUDA graph was launched in a stream of another context"
                                     : "the nodes of its CUDA graph could not be listed");
    if (result == CUDA_SUCCESS && (!seen || !replay.exec->memory.size)) /* it has no collector */
        markers_place(replay.context, replay.stream, replay.event.stream);
    if (replay.exec)
        graph_exec_unlock(replay.exec);
    stream_scope_close(&scope);
    return result;
}
