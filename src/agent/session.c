#include "agent/session.h"

#include "cuda/driver.h"
#include "os/file.h"
#include "os/objects.h"
#include "os/shared_pipe.h"
#include "wire/rank.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define BACKLOG_BYTES (4 << 20)
#define SOCKET_PATH_SIZE 128

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool requested, started, connected;
static Settings settings;
static char folder[PATH_SIZE];
static PipeWriter writer;
static Channel channel;        /* stays open only for want of a pipe */
static Buffer queue;           /* before the start, and for the channel */
static uint64_t dropped_count; /* for want of room before the start */
static uint32_t kernel_count;
static _Atomic uint64_t launch_count;

/* If the command is gone, the program carries on unprofiled. */
static void put_bytes(Span bytes) {
    if (!writer.pages)
        buffer_append(&queue, bytes.data, bytes.size);
    else if (!pipe_write(&writer, bytes))
        connected = false;
}

static void publish(void) {
    if (writer.pages) {
        pipe_publish(&writer);
    } else if (connected) {
        if (queue.failed || !channel_send(&channel, buffer_span(&queue)))
            connected = false;
        queue.size = 0;
    }
}

static Span terminated(const char *text) {
    return (Span){(const uint8_t *)text, text ? strlen(text) + 1 : 0};
}

static void put(WireEvent event, Span payload, const char *text, const char *more_text) {
    if (!connected && (started || queue.size >= BACKLOG_BYTES)) {
        dropped_count++;
        return;
    }
    Span first = terminated(text), second = terminated(more_text);
    WireFrame frame = {event, (uint32_t)(payload.size + first.size + second.size)};
    put_bytes(SESSION_SPAN(frame));
    put_bytes(payload);
    put_bytes(first);
    put_bytes(second);
    publish();
}

static void put_and_unlock(WireEvent event, Span payload, const char *text, const char *more_text) {
    put(event, payload, text, more_text);
    pthread_mutex_unlock(&lock);
}

/* CUDA cannot be used across a fork, and the child must not hold the parent's link open. A child
 * forked before the start may have a session of its own, without the parent's events. */
static void leave_in_child(void) {
    if (atomic_exchange(&connected, false) && !writer.pages)
        channel_close(&channel);
    pipe_close_writer(&writer);
    pthread_mutex_init(&lock, NULL);
    queue = (Buffer){0};
    dropped_count = 0;
}

/* Early, since a program may clear its environment before it turns to CUDA. */
__attribute__((constructor)) static void note_folder(void) {
    const char *named = getenv(WIRE_SESSION_VARIABLE);
    if (!*folder && named)
        snprintf(folder, sizeof folder, "%s", named);
}

static void read_settings(void) {
    int saved_errno = errno;
    note_folder(); /* another library's constructor may come before ours */
    char path[PATH_SIZE];
    Span encoded; /* stays mapped: the settings borrow from it */
    Status status;
    requested = *folder && path_format(path, "%s/%s", folder, WIRE_SETTINGS_FILE) &&
                file_map(path, &encoded, &status) && settings_decode(encoded, &settings, &status) &&
                pthread_atfork(NULL, NULL, leave_in_child) == 0;
    errno = saved_errno;
}

const Settings *session_requested(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!requested)
        pthread_once(&once, read_settings);
    return requested ? &settings : NULL;
}

bool session_open_channel(Channel *opened, const char *name) {
    char path[SOCKET_PATH_SIZE];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path &&
           channel_open(opened, path);
}

static void greet(WireHello hello) {
    Buffer backlog = queue;
    queue = (Buffer){0};
    put(WIRE_HELLO, SESSION_SPAN(hello), object_program_path(), NULL);
    WireRank rank;
    const char *launcher = rank_find(&rank);
    if (launcher)
        put(WIRE_RANK, SESSION_SPAN(rank), launcher, NULL);
    if (dropped_count) {
        char notice[128];
        snprintf(notice, sizeof notice,
                 "%llu NVTX ranges and marks from before CUDA was initialised are missing.",
                 (unsigned long long)dropped_count);
        put(WIRE_NOTICE, (Span){0}, notice, NULL);
    }
    if (backlog.failed)
        connected = false;
    else
        put_bytes(buffer_span(&backlog));
    publish();
    buffer_clear(&backlog);
}

void session_start(int init_result) {
    if (started || !session_requested())
        return;
    WireHello hello = {WIRE_VERSION, (uint32_t)getpid(), 0, init_result};
    driver.cuDriverGetVersion(&hello.driver_version);
    pthread_mutex_lock(&lock);
    if (!started && session_open_channel(&channel, WIRE_SOCKET_FILE)) {
        if (pipe_offer(&writer, &channel))
            channel_close(&channel);
        connected = true;
        greet(hello);
    }
    started = true;
    pthread_mutex_unlock(&lock);
}

void session_end(void) {
    pthread_mutex_lock(&lock);
    put(WIRE_GOODBYE, (Span){0}, NULL, NULL);
    connected = false;
    pthread_mutex_unlock(&lock);
}

void session_abandon(void) {
    connected = false;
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
