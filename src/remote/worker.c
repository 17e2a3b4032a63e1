#include "remote/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "os/host.h"
#include "remote/words.h"

/* On a terminal a program flushes each line, so its output streams. The host's own terminal does
 * the rest, such as turning newlines into two characters. */
static bool open_terminal(const StartHeader *header, int ends[2]) {
    ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    const char *name =
        ends[0] >= 0 && grantpt(ends[0]) == 0 && unlockpt(ends[0]) == 0 ? ptsname(ends[0]) : NULL;
    ends[1] = name ? open(name, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    struct termios mode;
    if (ends[1] < 0 || tcgetattr(ends[1], &mode) != 0) {
        descriptor_close(&ends[0]);
        descriptor_close(&ends[1]);
        return false;
    }
    cfmakeraw(&mode);
    tcsetattr(ends[1], TCSANOW, &mode);
    ioctl(ends[1], TIOCSWINSZ,
          &(struct winsize){.ws_row = header->rows, .ws_col = header->columns});
    return true;
}

static bool open_streams(Worker *worker, const StartHeader *header, int theirs[3]) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    theirs[0] = ends[0];
    worker->input = ends[1];
    fcntl(worker->input, F_SETFL, O_NONBLOCK);
    for (int i = 0; i < 2; i++) {
        /* Where both go to the terminal, one stream keeps their order. */
        if (i && header->output_is_terminal && header->errors_are_terminal) {
            theirs[2] = fcntl(theirs[1], F_DUPFD_CLOEXEC, 0);
            break;
        }
        bool terminal = i ? header->errors_are_terminal : header->output_is_terminal;
        if (!(terminal && open_terminal(header, ends)) && pipe2(ends, O_CLOEXEC) != 0)
            return false;
        worker->outputs[i] = ends[0];
        theirs[i + 1] = ends[1];
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
    }
    return true;
}

static _Noreturn void become_worker(const char *directory, char **variables, char **command,
                                    const int streams[3]) {
    setsid();
    for (int i = 0; i < 3; i++)
        dup2(streams[i], i);
    if (*directory && (chdir(directory) != 0 || setenv("PWD", directory, 1) != 0))
        _exit(EXIT_FAILURE);
    for (; variables < command; variables++)
        putenv(*variables);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execv(command[0], command);
    _exit(EXIT_FAILURE);
}

static bool find_directory(const char *wanted, char directory[PATH_SIZE], Status *status) {
    char path[PATH_SIZE], inside[PATH_SIZE];
    directory[0] = 0;
    if (!*wanted)
        return true;
    path_expand_home(path, wanted, getenv("HOME"));
    if (path_format(inside, "%s/.", path) && access(inside, X_OK) == 0 &&
        path_resolve(path, directory))
        return true;
    return status_fail(
        status,
        "cannot work in '%.300s': %s; --cwd takes a folder of that machine, whole or "
        "from the home",
        wanted, strerror(errno));
}

/* `words` are the directory, the variables and the arguments. */
static bool start(Worker *worker, const StartHeader *header, char **words, Status *status) {
    char directory[PATH_SIZE], program[PATH_SIZE];
    if (!find_directory(words[0], directory, status))
        return false;
    if (!host_executable_path(program))
        return status_fail(status, "cannot find warpmeter's own folder; is /proc mounted?");
    memmove(words, words + 1, header->variable_count * sizeof *words);
    words[header->variable_count] = program;
    int theirs[3] = {-1, -1, -1};
    int pid = open_streams(worker, header, theirs) ? fork() : -1;
    if (pid == 0)
        become_worker(directory, words, words + header->variable_count, theirs);
    if (pid < 0)
        status_set(status, "cannot start a process: %s", strerror(errno));
    for (int i = 0; i < 3; i++)
        descriptor_close(&theirs[i]);
    worker->pid = pid > 0 ? pid : 0;
    return pid > 0;
}

bool worker_start(Worker *worker, Span request, Status *status) {
    StartHeader header;
    Span packed;
    Words words = {0};
    bool valid = span_read(request, 0, &header, sizeof header) &&
                 span_slice(request, sizeof header, request.size - sizeof header, &packed) &&
                 words_add_packed(&words, packed) && words_list(&words) &&
                 BUFFER_COUNT(&words.list, char *) > (size_t)header.variable_count + 2;
    bool started = valid ? start(worker, &header, words_list(&words), status)
                         : status_fail(status, "the request is damaged");
    words_clear(&words);
    if (!started)
        worker_close(worker);
    return started;
}

void worker_signal(const Worker *worker, ReceivedSignal signal) {
    /* sigqueue tells the worker that the program has not got it. See signals_take_as_typed. */
    if (worker->pid && !(signal.typed && kill(-worker->pid, signal.number) == 0))
        sigqueue(worker->pid, signal.number, (union sigval){0});
}

bool worker_poll(Worker *worker, Ending *ending) {
    int result = 0;
    if (!worker->pid || waitpid(worker->pid, &result, WNOHANG) != worker->pid)
        return false;
    worker->pid = 0;
    ending->signal = WIFSIGNALED(result) ? WTERMSIG(result) : 0;
    ending->code = WIFEXITED(result) ? WEXITSTATUS(result) : 128 + ending->signal;
    return true;
}

void worker_close(Worker *worker) {
    descriptor_close(&worker->input);
    descriptor_close(&worker->outputs[0]);
    descriptor_close(&worker->outputs[1]);
}
