/* Files and folders. */
#ifndef WARPMETER_OS_FILE_H
#define WARPMETER_OS_FILE_H

#include "base/span.h"
#include "base/status.h"

#define PATH_SIZE 4096

typedef enum {
    PATH_ABSENT,
    PATH_FILE,
    PATH_FOLDER,
    PATH_OTHER, /* a device, a pipe or a dangling link */
} PathKind;

PathKind path_kind(const char *path);
bool path_is_link(const char *path);
bool path_same_file(const char *left, const char *right);
const char *path_base_name(const char *path);
/* False if the result is too long. */
bool path_format(char path[PATH_SIZE], const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Makes it absolute and follows links. False if there is no such file. */
bool path_resolve(const char *path, char resolved[PATH_SIZE]);
/* Replaces a leading ~ or ~/ by `home`, unless that is NULL. */
void path_expand_home(char path[PATH_SIZE], const char *given, const char *home);

bool file_map(const char *path, Span *contents, Status *status);
void file_unmap(Span contents);
bool file_write(const char *path, Span contents, Status *status);
bool file_link(const char *target, const char *link_path, Status *status);
void file_remove(const char *path);

/* Creates an empty hidden file in the folder of `path`, from where it can be moved to `path`. */
bool file_create_draft(const char *path, char draft[PATH_SIZE], Status *status);
/* One such file, of any process. */
bool file_find_draft(const char *path, char draft[PATH_SIZE]);

typedef enum {
    MOVE_DONE,
    MOVE_NAME_TAKEN,
    MOVE_FAILED,
} MoveResult;

/* In one step: a reader of `to` sees the old file or the new one. */
MoveResult file_move(const char *from, const char *to, bool replace, Status *status);

/* All of it, waiting if need be. Sets errno if it fails. */
bool descriptor_write(int descriptor, Span bytes);
/* Unless it is -1, which it becomes. */
void descriptor_close(int *descriptor);

/* With its parents. It may exist already. */
bool folder_create(const char *path, Status *status);
/* A new folder that only this user can enter. Its path is short enough to hold a socket, and has
 * none of the characters that LD_PRELOAD gives a meaning. */
bool folder_create_private(char path[PATH_SIZE], Status *status);
/* With the files directly in it. */
void folder_remove(const char *path);

#endif
