#include "agent/session.h"

#include "cuda/driver.h"
#include "os/background.h"
#include "os/channel.h"
#include "os/file.h"
#include "os/objects.h"
#include "wire/rank.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    FLUSH_BYTES = 256 << 10,
    FLUSH_MICROSECONDS = 10000,
    BACKLOG_BYTES = 4 << 20,
};

/* `sending` is taken first. Threads can queue events while another sends. */
static pthread_mutex_t sending = PTHREAD_MUTEX_INITIALIZER, lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool requested, started, connected;
static Settings settings;
static char socket_path[PATH_SIZE];
static Channel channel;
static Buffer queue;
static uint64_t dropped_count; /* for want of room before the start */
static uint32_t kernel_count;
static _Atomic uint64_t launch_count;

static void append(Buffer *frames, WireEvent event, Span payload, const char *text,
                   const char *more_text) {
    size_t size =
        payload.size + (text ? strlen(text) + 1 : 0) + (more_text ? strlen(more_text) + 1 : 0);
    BUFFER_PUSH(frames, WireFrame, event, (uint32_t)size);
    buffer_append(frames, payload.data, payload.size);
    if (text)
        buffer_append_string(frames, text);
    if (more_text)
        buffer_append_string(frames, more_text);
}

/* If the command is gone, the program carries on unprofiled. */
static void send_frames(Buffer *frames) {
    if (connected &&
        (frames->failed || (frames->size && !channel_send(&channel, buffer_span(frames)))))
        connected = false;
    frames->size = 0;
}

static void flush(bool is_last) {
    static Buffer outgoing;
    if (!connected)
        return;
    pthread_mutex_lock(&sending);
    pthread_mutex_lock(&lock);
    Buffer full = queue;
    queue = outgoing;
    outgoing = full;
    pthread_mutex_unlock(&lock);
    if (is_last)
        append(&outgoing, WIRE_GOODBYE, (Span){0}, NULL, NULL);
    send_frames(&outgoing);
    if (is_last)
        connected = false;
    pthread_mutex_unlock(&sending);
}

static void put_and_unlock(WireEvent event, Span payload, const char *text, const char *more_text) {
    if (connected || (!started && queue.size < BACKLOG_BYTES))
        append(&queue, event, payload, text, more_text);
    else
        dropped_count++;
    buffer_prefetch_room(&queue);
    bool is_full = queue.size >= FLUSH_BYTES;
    pthread_mutex_unlock(&lock);
    if (is_full)
        flush(false);
}

/* CUDA cannot be used across a fork, and the child must not hold the parent's link open. A child
 * forked before the start may have a session of its own, without the parent's events. */
static void leave_in_child(void) {
    if (atomic_exchange(&connected, false))
        channel_close(&channel);
    pthread_mutex_init(&lock, NULL);
    queue = (Buffer){0};
    dropped_count = 0;
}

static void read_settings(void) {
    int saved_errno = errno;
    const char *folder = getenv(WIRE_SESSION_VARIABLE);
    char path[PATH_SIZE];
    Span encoded; /* stays mapped: the settings borrow from it */
    Status status;
    requested = folder && path_format(path, "%s/%s", folder, WIRE_SETTINGS_FILE) &&
                file_map(path, &encoded, &status) && settings_decode(encoded, &settings, &status) &&
                path_format(socket_path, "%s/%s", folder, WIRE_SOCKET_FILE) &&
                pthread_atfork(NULL, NULL, leave_in_child) == 0;
    errno = saved_errno;
}

const Settings *session_requested(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!requested)
        pthread_once(&once, read_settings);
    return requested ? &settings : NULL;
}

/* Keeps sending off the program's threads, and bounds what is lost if the program is killed. */
static void *keep_flushing(void *unused) {
    while (connected) {
        background_sleep(FLUSH_MICROSECONDS);
        flush(false);
    }
    return unused;
}

static void greet(WireHello hello) {
    Buffer frames = {0};
    append(&frames, WIRE_HELLO, SESSION_SPAN(hello), object_program_path(), NULL);
    WireRank rank;
    const char *launcher = rank_find(&rank);
    if (launcher)
        append(&frames, WIRE_RANK, SESSION_SPAN(rank), launcher, NULL);
    if (dropped_count) {
        char notice[128];
        snprintf(notice, sizeof notice,
                 "%llu NVTX ranges and marks from before CUDA was initialised are missing.",
                 (unsigned long long)dropped_count);
        append(&frames, WIRE_NOTICE, (Span){0}, notice, NULL);
    }
    send_frames(&frames);
    buffer_clear(&frames);
}

void session_start(int init_result) {
    if (started || !session_requested())
        return;
    WireHello hello = {WIRE_VERSION, (uint32_t)getpid(), 0, init_result};
    driver.cuDriverGetVersion(&hello.driver_version);
    pthread_mutex_lock(&lock);
    if (!started && channel_open(&channel, socket_path)) {
        connected = true;
        greet(hello);
        if (settings.mode == MODE_TIME)
            background_start(keep_flushing, "warpmeter-send");
    }
    started = true;
    pthread_mutex_unlock(&lock);
}

void session_end(void) {
    flush(true);
}

const Settings *session_settings(void) {
    return connected ? &settings : NULL;
}

bool session_measures_residence(void) {
    return settings.residence;
}

bool session_is_timing(void) {
    return connected && settings.mode == MODE_TIME;
}

void session_send(WireEvent event, Span payload, const char *text) {
    session_send_texts(event, payload, text, NULL);
}

void session_send_texts(WireEvent event, Span payload, const char *text, const char *more_text) {
    pthread_mutex_lock(&lock);
    put_and_unlock(event, payload, text, more_text);
}

uint32_t session_announce_kernel(WireKernel kernel, const char *name, const char *library) {
    pthread_mutex_lock(&lock);
    kernel.kernel = kernel_count++;
    put_and_unlock(WIRE_KERNEL, SESSION_SPAN(kernel), name, library);
    return kernel.kernel;
}

uint64_t session_announce_launch(WireLaunch launch, const char *reason) {
    pthread_mutex_lock(&lock);
    launch.launch = launch_count++;
    put_and_unlock(WIRE_LAUNCH, SESSION_SPAN(launch), reason, NULL);
    return launch.launch;
}

uint64_t session_launch_count(void) {
    return launch_count;
}

void session_flush(void) {
    flush(false);
}
