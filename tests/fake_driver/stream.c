/* Streams, each a thread with a queue, and their capture into graphs. No stream waits for another,
 * so work that is put on the wrong one runs out of order. */
#include "fake.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

typedef struct Item {
    struct Item *next;
    Work work;
    size_t size;
    max_align_t argument[];
} Item;

struct CUstream_st {
    bool live;
    CUcontext context;
    Item *queue; /* its first item is the one that runs */
    CUgraph capture;
};

enum {
    CAPTURE_MODE_GLOBAL = 0
};

static struct CUstream_st streams[128];
static unsigned stream_count = 1; /* the legacy stream is the first */
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
static _Thread_local CUstream thread_stream;
static _Thread_local int capture_mode = CAPTURE_MODE_GLOBAL;

static void *serve(void *argument) {
    CUstream stream = argument;
    pthread_mutex_lock(&driver_lock);
    for (;;) {
        while (!stream->queue)
            pthread_cond_wait(&progress, &driver_lock);
        Item *item = stream->queue;
        if (!fault)
            item->work(item->argument);
        stream->queue = item->next;
        free(item);
        pthread_cond_broadcast(&progress);
    }
    return NULL;
}

/* No thread can start while another is in exec, which then ends this one too. */
static bool start_thread(pthread_t *thread, CUstream stream) {
    for (int milliseconds = 0; milliseconds < 5000; milliseconds++, usleep(1000))
        if (!pthread_create(thread, NULL, serve, stream))
            return true;
    return false;
}

static CUstream start(CUstream stream) {
    pthread_t thread;
    if (stream == streams + COUNT_OF(streams) || !start_thread(&thread, stream))
        abort();
    pthread_detach(thread);
    stream->live = true;
    return stream;
}

static CUstream resolve(CUstream stream) {
    if (!stream || stream == CU_STREAM_LEGACY)
        return streams[0].live ? &streams[0] : start(&streams[0]);
    if (stream == CU_STREAM_PER_THREAD)
        return thread_stream ? thread_stream : (thread_stream = start(&streams[stream_count++]));
    if (!IS_LIVE(stream, streams)) {
        misuse(ERROR_INVALID_HANDLE, "used a stream that does not exist");
        abort();
    }
    return stream;
}

CUresult stream_add(CUstream stream, Work work, const void *argument, size_t size) {
    stream = resolve(stream);
    if (stream->capture)
        return misuse(ERROR_CAPTURE_UNSUPPORTED, "work that is no node went into a capture");
    Item *item = malloc(sizeof *item + size);
    if (!item)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *item = (Item){.work = work, .size = size};
    memcpy(item->argument, argument, size);
    Item **end = &stream->queue;
    while (*end)
        end = &(*end)->next;
    *end = item;
    pthread_cond_broadcast(&progress);
    return CUDA_SUCCESS;
}

unsigned stream_id(CUstream stream) {
    return (unsigned)(resolve(stream) - streams) + 1;
}

bool stream_is_capturing(CUstream stream) {
    return resolve(stream)->capture;
}

CUgraph stream_capture(CUstream stream) {
    return resolve(stream)->capture;
}

CUcontext stream_context(CUstream stream) {
    return resolve(stream)->context ? stream->context : current_context();
}

bool stream_is_idle(CUstream stream) {
    return !resolve(stream)->queue;
}

void streams_await_progress(void) {
    pthread_cond_wait(&progress, &driver_lock);
}

void take_time(long nanoseconds) {
    pthread_mutex_unlock(&driver_lock);
    nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL);
    pthread_mutex_lock(&driver_lock);
}

void stream_wait(CUstream stream) {
    journal("wait", "\"streams\": 1");
    while (!stream_is_idle(stream))
        streams_await_progress();
}

void streams_wait(void) {
    journal("wait", "\"streams\": %u", stream_count);
    for (unsigned i = 0; i < stream_count; i++)
        while (streams[i].queue)
            pthread_cond_wait(&progress, &driver_lock);
}

CUresult forbid_in_capture(const char *call) {
    for (unsigned i = 0; i < stream_count && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED; i++)
        if (streams[i].capture)
            return misuse(ERROR_CAPTURE_UNSUPPORTED, call);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    ENTER_CONTEXT();
    (void)flags;
    *stream = start(&streams[stream_count++]);
    (*stream)->context = current_context();
    return CUDA_SUCCESS;
}

/* What is queued still runs. */
CUresult cuStreamDestroy_v2(CUstream stream) {
    ENTER();
    resolve(stream)->live = false;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
    return cuStreamDestroy_v2(stream);
}

CUresult cuStreamSynchronize(CUstream stream) {
    ENTER();
    stream_wait(stream);
    return fault ? fault : forbid_in_capture(__func__);
}

CUresult cuStreamSynchronize_ptsz(CUstream stream) {
    return cuStreamSynchronize(stream ? stream : CU_STREAM_PER_THREAD);
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
    ENTER();
    *context = stream_context(stream);
    return *context ? CUDA_SUCCESS : ERROR_INVALID_CONTEXT;
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext *context, void **green_context) {
    *green_context = NULL;
    return cuStreamGetCtx(stream, context);
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id) {
    ENTER();
    *id = stream_id(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream) {
    ENTER();
    if (stream_is_capturing(stream))
        return misuse(ERROR_CAPTURE_UNSUPPORTED, "queried a stream that is being captured");
    CUresult result = fault ? fault : forbid_in_capture(__func__);
    return !result && resolve(stream)->queue ? CUDA_ERROR_NOT_READY : result;
}

CUresult cuStreamIsCapturing(CUstream stream, int *capturing) {
    ENTER();
    *capturing = stream_is_capturing(stream);
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(int *mode) {
    ENTER();
    int old = capture_mode;
    capture_mode = *mode;
    *mode = old;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, int mode) {
    ENTER();
    if (mode != CAPTURE_MODE_GLOBAL)
        return CUDA_ERROR_NOT_SUPPORTED;
    resolve(stream)->capture = graph_create();
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    ENTER();
    if (capture_mode != CAPTURE_MODE_GLOBAL)
        misuse(CUDA_SUCCESS, "the thread's capture mode was not put back");
    *graph = resolve(stream)->capture;
    resolve(stream)->capture = NULL;
    return *graph ? CUDA_SUCCESS : ERROR_INVALID_VALUE;
}
