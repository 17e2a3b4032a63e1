#include "agent/session.h"

#include "cuda/driver.h"
#include "os/channel.h"
#include "os/file.h"
#include "os/objects.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define FLUSH_BYTES (256U << 10)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool started, connected;
static Settings settings;
static Channel channel;
static Buffer queue;
static uint32_t kernel_count;
static _Atomic uint64_t launch_count;

/* If the command is gone, the program carries on uncounted. */
static void flush(void) {
    if (connected && (queue.failed || !channel_send(&channel, buffer_span(&queue))))
        connected = false;
    queue.size = 0;
}

static void put(WireEvent event, Span payload, const char *text, const char *more_text) {
    if (!connected)
        return;
    size_t size =
        payload.size + (text ? strlen(text) + 1 : 0) + (more_text ? strlen(more_text) + 1 : 0);
    BUFFER_PUSH(&queue, WireFrame, event, (uint32_t)size);
    buffer_append(&queue, payload.data, payload.size);
    if (text)
        buffer_append_string(&queue, text);
    if (more_text)
        buffer_append_string(&queue, more_text);
    if (queue.size >= FLUSH_BYTES)
        flush();
}

/* CUDA cannot be used across a fork, and the child must not hold the parent's link open. */
static void leave_in_child(void) {
    if (atomic_exchange(&connected, false))
        channel_close(&channel);
}

static bool connect_to(const char *folder) {
    char path[PATH_SIZE];
    Span encoded; /* stays mapped: the settings borrow from it */
    Status status;
    return folder && path_format(path, "%s/%s", folder, WIRE_SETTINGS_FILE) &&
           file_map(path, &encoded, &status) && settings_decode(encoded, &settings, &status) &&
           path_format(path, "%s/%s", folder, WIRE_SOCKET_FILE) && channel_open(&channel, path);
}

void session_start(int init_result) {
    if (started)
        return;
    WireHello hello = {WIRE_VERSION, (uint32_t)getpid(), 0, init_result};
    driver.cuDriverGetVersion(&hello.driver_version);
    pthread_mutex_lock(&lock);
    if (!started && connect_to(getenv(WIRE_SESSION_VARIABLE))) {
        pthread_atfork(NULL, NULL, leave_in_child);
        connected = true;
        put(WIRE_HELLO, SESSION_SPAN(hello), object_program_path(), NULL);
        flush();
    }
    started = true;
    pthread_mutex_unlock(&lock);
}

void session_end(void) {
    if (!connected)
        return;
    pthread_mutex_lock(&lock);
    put(WIRE_GOODBYE, (Span){0}, NULL, NULL);
    flush();
    connected = false;
    pthread_mutex_unlock(&lock);
}

const Settings *session_settings(void) {
    return connected ? &settings : NULL;
}

void session_send(WireEvent event, Span payload, const char *text) {
    pthread_mutex_lock(&lock);
    put(event, payload, text, NULL);
    pthread_mutex_unlock(&lock);
}

uint32_t session_announce_kernel(WireKernel kernel, const char *name, const char *library) {
    pthread_mutex_lock(&lock);
    kernel.kernel = kernel_count++;
    put(WIRE_KERNEL, SESSION_SPAN(kernel), name, library);
    pthread_mutex_unlock(&lock);
    return kernel.kernel;
}

uint64_t session_announce_launch(WireLaunch launch, const char *reason) {
    pthread_mutex_lock(&lock);
    launch.launch = launch_count++;
    put(WIRE_LAUNCH, SESSION_SPAN(launch), reason, NULL);
    pthread_mutex_unlock(&lock);
    return launch.launch;
}

uint64_t session_launch_count(void) {
    return launch_count;
}

void session_flush(void) {
    pthread_mutex_lock(&lock);
    if (queue.size)
        flush();
    pthread_mutex_unlock(&lock);
}
