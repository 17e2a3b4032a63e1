/* Work that a child process or a thread does on request, and answers with a fixed-size value. */
#ifndef WARPMETER_OS_ERRAND_H
#define WARPMETER_OS_ERRAND_H

#include "base/span.h"
#include "base/status.h"

#include <pthread.h>

typedef struct {
    char *const *arguments, *const *environment;
    uint64_t limit_ms;
    int cancel; /* readable to give up; or -1 */
} Errand;

typedef enum {
    ERRAND_ANSWERED,
    ERRAND_LATE,
    ERRAND_UNANSWERED, /* the status says why */
} ErrandEnd;

/* Runs a program, with no input or output, until it answers. It is ended if it does not. */
ErrandEnd errand_run(const Errand *errand, void *answer, size_t size, Status *status);

/* In that program: the first before it starts any other, and the second once. */
void errand_accept(void);
bool errand_answer(Span answer);

/* Sleeps, and returns whether `cancel` is readable. */
bool errand_is_cancelled(int cancel, int wait_ms);

/* A thread that answers the requests on a Unix socket, one at a time. Set the first three. */
typedef struct {
    size_t request_size, answer_size;
    /* `cancel` turns readable when the desk is closing. The answer starts as zeros. */
    void (*answer)(void *request, void *answer, int cancel);
    bool is_open;
    int socket, closing;
    pthread_t thread;
} Desk;

/* It must not move while it is open. */
bool desk_open(Desk *desk, const char *path, Status *status);
void desk_close(Desk *desk);

#endif
