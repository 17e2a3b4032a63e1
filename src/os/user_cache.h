/* Small private files in the user's cache folder. Without one, nothing is read or kept. */
#ifndef WARPMETER_OS_USER_CACHE_H
#define WARPMETER_OS_USER_CACHE_H

#include "base/span.h"

typedef struct {
    int descriptor; /* negative if there is no file that only this user can change */
} CacheFile;

/* Creates warpmeter/FOLDER/NAME there if need be, or anew if it cannot be trusted. */
CacheFile cache_file_open(const char *folder, const char *name);
/* False while another process has it locked. Closing unlocks. */
bool cache_file_try_lock(CacheFile file);
/* As much as fits, with a terminator. */
void cache_file_read(CacheFile file, char *text, size_t size);
void cache_file_write(CacheFile file, const char *text);
void cache_file_close(CacheFile file);

/* Changes when the file is replaced or rewritten; 0 if there is none. */
uint64_t file_revision(const char *path);

#endif
