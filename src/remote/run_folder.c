#include "remote/run_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "run-"
#define LOCK_FILE "lock"
#define MAILBOX_FILE "mailbox"

int run_folder_open_file(const RunFolder *folder, const char *name, int flags) {
    char path[PATH_SIZE];
    errno = ENOENT;
    if (!folder->path[0] || !path_format(path, "%s/%s", folder->path, name))
        return -1;
    return open(path, flags | O_CLOEXEC, 0700);
}

bool run_folder_create(RunFolder *folder, const char *cache, Status *status) {
    run_folder_close(folder);
    char upload[PATH_SIZE];
    bool made = path_format(folder->path, "%s/" PREFIX "XXXXXX", cache) && mkdtemp(folder->path);
    if (made && path_format(upload, "%s/" RUN_UPLOAD_FOLDER, folder->path) &&
        mkdir(upload, 0700) == 0 &&
        (folder->lock = run_folder_open_file(folder, LOCK_FILE, O_RDWR | O_CREAT)) >= 0) {
        /* Where there are no locks, a run only cannot be followed to its end. */
        fcntl(folder->lock, F_SETLK, &(struct flock){.l_type = F_WRLCK});
        return true;
    }
    status_set(status,
               "cannot create a folder in '%.300s': %s; make room, or give --remote-dir another "
               "folder",
               cache, strerror(errno));
    if (made)
        run_folder_remove(folder);
    run_folder_close(folder);
    return false;
}

bool run_folder_is_served(const RunFolder *folder) {
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(folder->lock, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* It will be removed, so it must be one of ours. */
static bool open_existing(RunFolder *folder, const char *cache, const char *name) {
    run_folder_close(folder);
    bool named = strchr(name, '/') ? path_format(folder->path, "%s", name)
                                   : path_format(folder->path, "%s/%s", cache, name);
    char upload[PATH_SIZE];
    if (named && strncmp(path_base_name(name), PREFIX, strlen(PREFIX)) == 0 &&
        path_format(upload, "%s/" RUN_UPLOAD_FOLDER, folder->path) &&
        path_kind(upload) == PATH_FOLDER)
        folder->lock = run_folder_open_file(folder, LOCK_FILE, O_RDWR);
    if (folder->lock < 0)
        run_folder_close(folder);
    return folder->lock >= 0;
}

static bool is_later(struct timespec left, struct timespec right) {
    return left.tv_sec != right.tv_sec ? left.tv_sec > right.tv_sec : left.tv_nsec > right.tv_nsec;
}

static bool find_latest(const char *cache, char latest[PATH_SIZE], Status *status) {
    status_set(status, "no run is waiting in '%.300s'; if it was given --remote-dir, give that too",
               cache);
    latest[0] = 0;
    struct timespec latest_time = {0};
    RunFolder folder = RUN_FOLDER_CLOSED;
    DIR *entries = opendir(cache);
    for (struct dirent *entry; entries && (entry = readdir(entries));) {
        struct stat facts;
        if (!open_existing(&folder, cache, entry->d_name) || fstat(folder.lock, &facts) != 0)
            continue;
        if (run_folder_is_served(&folder) && !run_folder_lost_link(&folder, false)) {
            status_set(status,
                       "the run %.100s seems to have its link still; name it to take it over",
                       entry->d_name);
        } else if (is_later(facts.st_mtim, latest_time)) {
            latest_time = facts.st_mtim;
            path_format(latest, "%s", folder.path);
        }
    }
    run_folder_close(&folder);
    if (entries)
        closedir(entries);
    return latest[0];
}

bool run_folder_resume(RunFolder *folder, const char *cache, const char *wanted, Status *status) {
    char latest[PATH_SIZE];
    if (!*wanted && !find_latest(cache, latest, status))
        return false;
    if (!open_existing(folder, cache, *wanted ? wanted : latest))
        return status_fail(status,
                           "there is no run '%.300s'; it may have been fetched already. Leave the "
                           "name out for the latest run",
                           wanted);
    folder->mailbox = run_folder_open_file(folder, MAILBOX_FILE, O_WRONLY | O_CREAT | O_APPEND);
    return true;
}

void run_folder_post(const RunFolder *folder, ReceivedSignal signal) {
    descriptor_write(folder->mailbox, (Span){(const uint8_t *)&signal, sizeof signal});
}

bool run_folder_lost_link(RunFolder *folder, bool lost) {
    if (folder->mailbox < 0)
        folder->mailbox =
            run_folder_open_file(folder, MAILBOX_FILE, O_RDONLY | (lost ? O_CREAT : 0));
    return lost || folder->mailbox >= 0;
}

bool run_folder_next_signal(const RunFolder *folder, ReceivedSignal *signal) {
    return folder->mailbox >= 0 && read(folder->mailbox, signal, sizeof *signal) == sizeof *signal;
}

void run_folder_close(RunFolder *folder) {
    descriptor_close(&folder->lock);
    descriptor_close(&folder->mailbox);
    folder->path[0] = 0;
}

void run_folder_remove(RunFolder *folder) {
    char path[PATH_SIZE], upload[PATH_SIZE];
    path_format(path, "%s", folder->path);
    /* First, since NFS keeps a file that is open. */
    run_folder_close(folder);
    if (!path[0] || !path_format(upload, "%s/" RUN_UPLOAD_FOLDER, path))
        return;
    folder_remove(upload);
    folder_remove(path);
}
