#include "agent/markers.h"

#include "agent/streams.h"
#include "cuda/driver.h"
#include "os/background.h"

#include <pthread.h>
#include <stdlib.h>

#define POLL_MICROSECONDS 20

typedef enum {
    MARKER_FREE,
    MARKER_OPEN,    /* it moves along its stream */
    MARKER_AWAITED, /* it stays, or a busy stream would never reach it */
    MARKER_STUCK,
} MarkerState;

typedef struct Marker {
    CUcontext context;
    uint64_t stream_id;
    CUevent event;
    MarkerState state;
    unsigned holders; /* threads that are recording its event */
    struct Marker *next;
} Marker;

/* Never held while an event is recorded, which waits if the stream's queue is full. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Marker *markers;

/* After an error, nothing runs either. */
static void free_if_reached(Marker *marker) {
    if (marker->state != MARKER_FREE && !marker->holders &&
        driver.cuEventQuery(marker->event) != CUDA_ERROR_NOT_READY)
        marker->state = MARKER_FREE;
}

static Marker *take_free(CUcontext context) {
    RELAXED_CAPTURE;
    for (Marker *marker = markers; marker; marker = marker->next) {
        if (marker->context != context)
            continue;
        free_if_reached(marker);
        if (marker->state == MARKER_FREE)
            return marker;
    }
    Marker *marker = malloc(sizeof *marker);
    CUevent event;
    if (!marker || driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) {
        free(marker);
        return NULL;
    }
    *marker = (Marker){.context = context, .event = event, .next = markers};
    return markers = marker;
}

void markers_place(const Context *context, CUstream stream, uint64_t stream_id) {
    if (!context)
        return;
    pthread_mutex_lock(&lock);
    Marker *marker = markers;
    while (marker && (marker->stream_id != stream_id || marker->state != MARKER_OPEN ||
                      marker->context != context->handle))
        marker = marker->next;
    if (marker || (marker = take_free(context->handle))) {
        marker->state = MARKER_OPEN;
        marker->stream_id = stream_id;
        marker->holders++;
    }
    pthread_mutex_unlock(&lock);
    if (!marker)
        return;
    driver.cuEventRecord(marker->event, stream);
    pthread_mutex_lock(&lock);
    marker->holders--;
    pthread_mutex_unlock(&lock);
}

/* Returns how many are in state `from` and not yet reached, and puts them in state `to`. */
static unsigned review(CUcontext context, const uint64_t *but_stream, MarkerState from,
                       MarkerState to) {
    unsigned count = 0;
    pthread_mutex_lock(&lock);
    for (Marker *marker = markers; marker; marker = marker->next) {
        if (marker->context != context || marker->state != from ||
            (but_stream && marker->stream_id == *but_stream))
            continue;
        free_if_reached(marker);
        if (marker->state == from) {
            marker->state = to;
            count++;
        }
    }
    pthread_mutex_unlock(&lock);
    return count;
}

bool markers_await(CUcontext context, const uint64_t *but_stream, unsigned patience_seconds) {
    RELAXED_CAPTURE;
    if (review(context, but_stream, MARKER_STUCK, MARKER_STUCK))
        return false;
    review(context, but_stream, MARKER_OPEN, MARKER_AWAITED);
    uint64_t deadline = background_now_ns() + patience_seconds * UINT64_C(1000000000);
    while (review(context, but_stream, MARKER_AWAITED,
                  background_now_ns() < deadline ? MARKER_AWAITED : MARKER_STUCK))
        background_sleep(POLL_MICROSECONDS);
    return !review(context, but_stream, MARKER_STUCK, MARKER_STUCK);
}

void markers_close(CUcontext context) {
    pthread_mutex_lock(&lock);
    for (Marker **link = &markers; *link;) {
        Marker *marker = *link;
        if (marker->context == context) {
            *link = marker->next;
            free(marker);
        } else {
            link = &marker->next;
        }
    }
    pthread_mutex_unlock(&lock);
}
