/* A run's folder on the target, which outlives a dropped link. Its server holds a lock on it. A
 * later server reaches that one through a file, since a home may be shared by several machines. */
#ifndef WARPMETER_REMOTE_RUN_FOLDER_H
#define WARPMETER_REMOTE_RUN_FOLDER_H

#include "os/file.h"
#include "os/signals.h"

/* The only folder inside it. */
#define RUN_UPLOAD_FOLDER "upload"

/* The descriptors are -1 while it is closed. */
typedef struct {
    char path[PATH_SIZE];
    int lock;
    int mailbox; /* exists once the run has lost its link; holds signals for the program */
} RunFolder;

#define RUN_FOLDER_CLOSED ((RunFolder){.lock = -1, .mailbox = -1})

bool run_folder_create(RunFolder *folder, const char *cache, Status *status);
/* `wanted` is a path or a name in the cache, or "" for the latest run without a link. Its server,
 * if it still lives, then gives up its link. */
bool run_folder_resume(RunFolder *folder, const char *cache, const char *wanted, Status *status);
void run_folder_close(RunFolder *folder);
void run_folder_remove(RunFolder *folder);

/* As open(2); a file that it creates is executable. */
int run_folder_open_file(const RunFolder *folder, const char *name, int flags);

/* Of a resumed folder: whether its first server still lives, and a signal for that one. */
bool run_folder_is_served(const RunFolder *folder);
void run_folder_post(const RunFolder *folder, ReceivedSignal signal);

/* For the first server. `lost` says that it has noticed by itself. */
bool run_folder_lost_link(RunFolder *folder, bool lost);
bool run_folder_next_signal(const RunFolder *folder, ReceivedSignal *signal);

#endif
