#include "os/write_behind.h"

#include "os/background.h"
#include "os/file.h"

#include <fcntl.h>
#include <pthread.h>

#define PAUSE_MICROSECONDS 20000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int descriptor = -1;

static bool start_writes(void) {
    pthread_mutex_lock(&lock);
    bool started = descriptor >= 0 && sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE) == 0;
    pthread_mutex_unlock(&lock);
    return started;
}

/* On a thread of its own, since starting the writes takes nearly as long as making the pages. */
static void *keep_writing(void *unused) {
    while (start_writes())
        background_sleep(PAUSE_MICROSECONDS);
    return unused;
}

void write_behind_start(const char *path) {
    pthread_mutex_lock(&lock);
    descriptor = open(path, O_RDONLY | O_CLOEXEC);
    pthread_mutex_unlock(&lock);
    background_start(keep_writing, "warpmeter-disk");
}

void write_behind_stop(void) {
    pthread_mutex_lock(&lock);
    descriptor_close(&descriptor);
    pthread_mutex_unlock(&lock);
}
