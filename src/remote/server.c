#include "remote/server.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "remote/run_folder.h"
#include "remote/worker.h"

/* How often the run's folder is looked at. */
#define TICK_MS 100
/* Of each stream, after a drop: the disk is for the recording. */
#define MAX_KEPT_SIZE (16 << 20)
/* More than a pipe holds. A daemon that the program left could write for ever. */
#define MAX_LAST_CHUNKS 256
#define ROOM_ADVICE "; make room, or give --remote-dir another folder"

static const char *const kept_names[] = {"stdout", "stderr"};
static const FrameKind output_kinds[] = {FRAME_OUTPUT, FRAME_ERRORS};

typedef struct {
    const char *cache;
    Link link;
    int signals;
    RunFolder folder;
    bool started; /* so the folder is worth keeping */
    bool resumed, following;
    Worker worker;
    Buffer input;
    bool input_ended;
    int kept[2];            /* the output since the link was lost */
    int incoming, outgoing; /* files */
    Status incoming_failure;
} Server;

static void answer(Server *server, bool done, const char *text, const Status *status) {
    link_send_text(&server->link, done ? FRAME_DONE : FRAME_FAILED, done ? text : status->message);
}

static void fail_incoming(Server *server) {
    if (!*server->incoming_failure.message)
        status_set(&server->incoming_failure, "cannot write in '%.300s': %s" ROOM_ADVICE,
                   server->cache, strerror(errno));
}

static void take_file(Server *server, const Frame *frame) {
    if (frame->kind == FRAME_PUT) {
        server->incoming_failure = (Status){0};
        server->incoming =
            run_folder_open_file(&server->folder, frame_text(frame), O_WRONLY | O_CREAT | O_TRUNC);
        if (server->incoming < 0)
            fail_incoming(server);
    } else if (frame->kind == FRAME_DATA) {
        if (!descriptor_write(server->incoming, frame->payload))
            fail_incoming(server);
    } else {
        if (close(server->incoming) != 0)
            fail_incoming(server);
        server->incoming = -1;
        answer(server, !*server->incoming_failure.message, "", &server->incoming_failure);
    }
}

static void finish_outgoing(Server *server, bool whole) {
    Status status;
    status_set(&status, "cannot read from '%.300s': %s", server->folder.path, strerror(errno));
    answer(server, whole, "", &status);
    descriptor_close(&server->outgoing);
}

static void send_file(Server *server) {
    while (server->outgoing >= 0 && !server->link.ended && !link_is_busy(&server->link)) {
        long size = link_send_from(&server->link, FRAME_DATA, server->outgoing);
        if (size <= 0)
            finish_outgoing(server, size == 0);
    }
}

static void take_program_frame(Server *server, const Frame *frame) {
    ReceivedSignal signal;
    uint32_t unread = 0;
    if (frame->kind == FRAME_INPUT) {
        buffer_append(&server->input, frame->payload.data, frame->payload.size);
        server->input_ended = !frame->payload.size;
    } else if (frame->kind == FRAME_UNREAD &&
               span_read(frame->payload, 0, &unread, sizeof unread)) {
        descriptor_close(&server->worker.outputs[unread == FRAME_ERRORS]);
    } else if (frame->kind == FRAME_SIGNAL &&
               span_read(frame->payload, 0, &signal, sizeof signal)) {
        if (server->following)
            run_folder_post(&server->folder, signal);
        worker_signal(&server->worker, signal);
    }
}

static void take_frame(Server *server, const Frame *frame) {
    Status status;
    RunFolder *folder = &server->folder;
    switch (frame->kind) {
    case FRAME_CREATE:
        server->started = server->resumed = false;
        answer(server, run_folder_create(folder, server->cache, &status), folder->path, &status);
        break;
    case FRAME_RESUME:
        server->started = server->resumed = true;
        answer(server, run_folder_resume(folder, server->cache, frame_text(frame), &status),
               folder->path, &status);
        break;
    case FRAME_PUT:
    case FRAME_DATA:
    case FRAME_DONE:
        take_file(server, frame);
        break;
    case FRAME_GET:
        server->outgoing = run_folder_open_file(folder, frame_text(frame), O_RDONLY);
        if (server->outgoing < 0)
            finish_outgoing(server, false);
        break;
    case FRAME_START:
        server->input.size = 0;
        server->input_ended = false;
        server->started = worker_start(&server->worker, frame->payload, &status);
        if (!server->started)
            answer(server, false, "", &status);
        break;
    case FRAME_FOLLOW:
        server->following = true;
        break;
    case FRAME_REMOVE:
        run_folder_remove(folder);
        link_send(&server->link, FRAME_DONE, (Span){0});
        break;
    default:
        take_program_frame(server, frame);
    }
}

static void feed_worker(Server *server) {
    int *input = &server->worker.input;
    if (*input >= 0 && server->input.size) {
        ssize_t size = write(*input, server->input.data, server->input.size);
        if (size > 0) {
            uint32_t taken = (uint32_t)size;
            buffer_drop_front(&server->input, taken);
            LINK_SEND(&server->link, FRAME_INPUT_TAKEN, taken);
        } else if (errno != EAGAIN) {
            descriptor_close(input);
        }
    }
    if (!server->input.size && (server->input_ended || server->link.ended))
        descriptor_close(input);
}

static long keep_output(Server *server, int stream) {
    uint8_t bytes[LINK_CHUNK_SIZE];
    ssize_t size = read(server->worker.outputs[stream], bytes, sizeof bytes);
    int *kept = &server->kept[stream];
    if (size > 0 && *kept < 0)
        *kept = run_folder_open_file(&server->folder, kept_names[stream], O_WRONLY | O_CREAT);
    if (size > 0 && lseek(*kept, 0, SEEK_CUR) < MAX_KEPT_SIZE)
        descriptor_write(*kept, (Span){bytes, (size_t)size});
    return size;
}

/* Whether there was any. */
static bool pass_output(Server *server, int stream) {
    int *output = &server->worker.outputs[stream];
    if (*output < 0)
        return false;
    long size = server->link.ended ? keep_output(server, stream)
                                   : link_send_from(&server->link, output_kinds[stream], *output);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        descriptor_close(output);
    return size > 0;
}

static void tend_worker(Server *server) {
    feed_worker(server);
    for (ReceivedSignal signal; run_folder_next_signal(&server->folder, &signal);)
        worker_signal(&server->worker, signal);
    Ending ending;
    bool ended = worker_poll(&server->worker, &ending);
    int chunks = ended ? MAX_LAST_CHUNKS : !link_is_busy(&server->link);
    for (int stream = 0; stream < 2; stream++)
        for (int i = 0; i < chunks && pass_output(server, stream); i++)
            continue;
    if (ended) {
        worker_close(&server->worker);
        LINK_SEND(&server->link, FRAME_DONE, ending);
    }
}

static void follow(Server *server) {
    /* Asked first, so that no output can come after the last look. */
    bool running = run_folder_is_served(&server->folder);
    for (int stream = 0; stream < 2; stream++) {
        int *kept = &server->kept[stream];
        if (*kept < 0)
            *kept = run_folder_open_file(&server->folder, kept_names[stream], O_RDONLY);
        while (*kept >= 0 && !link_is_busy(&server->link) &&
               link_send_from(&server->link, output_kinds[stream], *kept) > 0)
            continue;
    }
    if (running || link_is_busy(&server->link))
        return;
    server->following = false;
    link_send(&server->link, FRAME_DONE, (Span){0});
}

static void await_work(Server *server) {
    const Worker *worker = &server->worker;
    bool busy = link_is_busy(&server->link);
    struct pollfd watched[6] = {{.fd = server->signals, .events = POLLIN},
                                {.fd = server->input.size ? worker->input : -1, .events = POLLOUT},
                                {.fd = busy ? -1 : worker->outputs[0], .events = POLLIN},
                                {.fd = busy ? -1 : worker->outputs[1], .events = POLLIN}};
    link_watch(&server->link, watched + 4);
    poll(watched, COUNT_OF(watched), TICK_MS);
    link_exchange(&server->link);
}

static void check_link(Server *server) {
    Link *link = &server->link;
    /* Signals to the server itself, as at a shutdown, are the program's. A hang-up is the link's.
     */
    for (ReceivedSignal signal; signals_next(server->signals, &signal);) {
        if (signal.number != SIGHUP)
            worker_signal(&server->worker, (ReceivedSignal){.number = signal.number});
        link->ended = link->ended || signal.number == SIGHUP || !server->worker.pid;
    }
    /* A link that died silently looks alive here until another one resumes the run. */
    if (server->resumed ? link->ended : run_folder_lost_link(&server->folder, link->ended))
        link_close(link);
    /* With no folder, nothing of it could be fetched. */
    if (link->ended && !server->folder.path[0])
        worker_signal(&server->worker, (ReceivedSignal){.number = SIGTERM, .typed = true});
}

int server_main(const char *cache) {
    Server server = {.cache = cache,
                     .signals = signals_hold(),
                     .folder = RUN_FOLDER_CLOSED,
                     .worker = WORKER_ABSENT,
                     .kept = {-1, -1},
                     .incoming = -1,
                     .outgoing = -1};
    link_open(&server.link, fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3),
              fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3));
    /* sshd ends the session once the link's own descriptors are closed. */
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int i = 0; i < 3; i++)
        dup2(nothing, i);
    while (!server.link.ended || server.worker.pid) {
        await_work(&server);
        for (Frame frame; link_next(&server.link, &frame);)
            take_frame(&server, &frame);
        check_link(&server);
        send_file(&server);
        if (server.worker.pid)
            tend_worker(&server);
        if (server.following && !server.link.ended)
            follow(&server);
    }
    if (!server.started)
        run_folder_remove(&server.folder);
    link_close(&server.link);
    buffer_clear(&server.input);
    return server.signals < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
