#include "os/user_cache.h"

#include "base/intern.h"
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Under sudo, HOME may be another user's, where a folder of root's would be in their way. */
static bool create_folders(char *path) {
    struct stat parent = {0};
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        bool may_create = parent.st_uid == 0 || parent.st_uid == geteuid();
        if (may_create)
            mkdir(path, S_IRWXU);
        bool exists = stat(path, &parent) == 0;
        *slash = '/';
        if (!exists)
            return false;
    }
    return parent.st_uid == geteuid();
}

static bool find_place(const char *folder, const char *name, char path[PATH_SIZE]) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    bool chosen = cache && cache[0] == '/';
    return (chosen || (home && home[0] == '/')) &&
           path_format(path, "%s%s/warpmeter/%s/%s", chosen ? cache : home, chosen ? "" : "/.cache",
                       folder, name) &&
           create_folders(path);
}

/* Fails unless it is a plain file that only this user can change. */
static int open_private(const char *path, int flags) {
    int file = open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR);
    struct stat facts;
    if (file >= 0 && (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode) ||
                      facts.st_uid != geteuid() || facts.st_mode & (S_IWGRP | S_IWOTH)))
        descriptor_close(&file);
    return file;
}

CacheFile cache_file_open(const char *folder, const char *name) {
    char path[PATH_SIZE];
    if (!find_place(folder, name, path))
        return (CacheFile){-1};
    int file = open_private(path, O_RDWR | O_CREAT);
    if (file < 0)
        file = open_private(path, O_RDONLY);
    if (file < 0 && remove(path) == 0)
        file = open_private(path, O_RDWR | O_CREAT);
    return (CacheFile){file};
}

bool cache_file_try_lock(CacheFile file) {
    return flock(file.descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void cache_file_read(CacheFile file, char *text, size_t size) {
    ssize_t length = pread(file.descriptor, text, size - 1, 0);
    text[length < 0 ? 0 : length] = 0;
}

void cache_file_write(CacheFile file, const char *text) {
    if (ftruncate(file.descriptor, 0) == 0)
        (void)!pwrite(file.descriptor, text, strlen(text), 0);
}

void cache_file_close(CacheFile file) {
    if (file.descriptor >= 0)
        close(file.descriptor);
}

uint64_t file_revision(const char *path) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return 0;
    int64_t marks[] = {facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec};
    return hash_of(KEY_OF(marks));
}
