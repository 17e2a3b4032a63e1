#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/file.h"
#include "os/listener.h"
#include "os/shared_pipe.h"

/* Several times the pipe. */
#define STREAM_BYTES (13 << 20)
#define PERIOD 251

typedef struct {
    size_t received, wrong;
    bool closed;
} Seen;

static uint8_t pattern[STREAM_BYTES];

static void *opened(void *context) {
    return context;
}

static void received(void *context, void *connection, Span bytes) {
    (void)connection;
    Seen *seen = context;
    seen->wrong += bytes.size > STREAM_BYTES - seen->received ||
                   memcmp(bytes.data, pattern + seen->received, bytes.size) != 0;
    seen->received += bytes.size;
}

static void closed(void *context, void *connection, bool by_peer) {
    (void)connection;
    ((Seen *)context)->closed = by_peer;
}

/* In pieces from one byte to more than the pipe holds. Its exit code says whether all was taken. */
static _Noreturn void write_stream(const char *path) {
    Channel channel;
    PipeWriter writer;
    if (!channel_open(&channel, path) || !pipe_offer(&writer, &channel))
        _exit(2);
    channel_close(&channel);
    for (size_t at = 0, size = 1; at < STREAM_BYTES; at += size, size *= 3) {
        size = size < STREAM_BYTES - at ? size : STREAM_BYTES - at;
        if (!pipe_write(&writer, (Span){pattern + at, size}))
            _exit(1);
        pipe_publish(&writer);
    }
    pipe_write(&writer, (Span){pattern, 1}); /* never published */
    _exit(0);
}

/* Returns the writer's exit code. */
static int read_up_to(size_t most, Seen *seen) {
    for (size_t i = 0; i < STREAM_BYTES; i++)
        pattern[i] = (uint8_t)(i % PERIOD);
    char folder[PATH_SIZE], path[PATH_SIZE];
    Status status;
    Listener listener;
    assert_true(folder_create_private(folder, &status) && path_format(path, "%s/socket", folder));
    assert_true(
        listener_open(&listener, path, (ListenerCalls){seen, opened, received, closed}, &status));
    pid_t child = fork();
    if (!child)
        write_stream(path);
    for (bool active; !seen->closed && seen->received < most;)
        assert_true(listener_serve(&listener, -1, 1000, &active, &status));
    listener_close(&listener);
    folder_remove(folder);
    int end;
    assert_int_equal(waitpid(child, &end, 0), child);
    return WIFEXITED(end) ? WEXITSTATUS(end) : -1;
}

static void all_that_was_published_outlasts_the_writer(void **state) {
    (void)state;
    Seen seen = {0};
    assert_int_equal(read_up_to(SIZE_MAX, &seen), 0);
    assert_int_equal(seen.received, STREAM_BYTES);
    assert_int_equal(seen.wrong, 0);
}

static void a_writer_does_not_wait_for_a_reader_that_has_left(void **state) {
    (void)state;
    assert_int_equal(read_up_to(1, &(Seen){0}), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_that_was_published_outlasts_the_writer),
        cmocka_unit_test(a_writer_does_not_wait_for_a_reader_that_has_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
