#include "agent/ranges.h"

#include "agent/calls.h"
#include "agent/gate.h"
#include "agent/session.h"
#include "os/background.h"
#include "wire/filter.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    MAX_OPEN = 1 << 16, /* a program may never end its ranges */
    BUCKET_COUNT = 256,
};

typedef struct Range {
    struct Range *next; /* the one below on its stack, or another in its bucket */
    const char *domain;
    uint64_t id, moment;
    WireRange wire;
    char text[];
} Range;

/* Of one thread in one domain. */
typedef struct Stack {
    struct Stack *next;
    const char *domain;
    Range *top;
    uint32_t depth;
    uint32_t unkept; /* pushes above `top` for which there was no room */
} Stack;

typedef struct Thread {
    struct Thread *next;
    Stack *stacks;
} Thread;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t thread_key;
static bool has_key;
static Thread *threads;
static Range *started[BUCKET_COUNT];
static size_t open_count;
static uint64_t last_id;
static _Atomic uint64_t started_version = 1;

static _Thread_local Thread *self;
static _Thread_local uint64_t judged_version; /* 0 after a push or a pop */
static _Thread_local bool judged_selected;
static _Thread_local volatile bool locked_here;

static void report(WireRange range, uint64_t moment, const char *domain, const char *text) {
    if (session_requested()->mode == MODE_TIME && gate_profiled_since(moment))
        session_send_texts(WIRE_RANGE, SESSION_SPAN(range), domain, text);
}

static Range *open_range(WireRangeKind kind, const char *domain, const char *text) {
    static bool told;
    size_t size = strlen(text) + 1;
    Range *range = open_count < MAX_OPEN ? malloc(sizeof *range + size) : NULL;
    if (!range) {
        if (!told)
            session_send(WIRE_NOTICE, (Span){0},
                         "Too many NVTX ranges were open at once, so some are missing.");
        told = true;
        return NULL;
    }
    open_count++;
    *range = (Range){.domain = domain, .moment = gate_moment()};
    memcpy(range->text, text, size);
    range->wire = (WireRange){background_now_ns(), .kind = kind, .thread = calls_thread()};
    return range;
}

/* Closes the range that `link` points to, and unlinks it. */
static void close_range(Range **link, bool unfinished) {
    Range *range = *link;
    *link = range->next;
    range->wire.duration_ns = background_now_ns() - range->wire.start_ns;
    range->wire.unfinished = unfinished;
    report(range->wire, range->moment, range->domain, range->text);
    free(range);
    open_count--;
}

static void abandon_stacks(Thread *thread) {
    while (thread->stacks) {
        Stack *stack = thread->stacks;
        while (stack->top)
            close_range(&stack->top, true);
        thread->stacks = stack->next;
        free(stack);
    }
}

static void take_lock(void) {
    locked_here = true;
    pthread_mutex_lock(&lock);
}

static void unlock(void) {
    pthread_mutex_unlock(&lock);
    locked_here = false;
}

bool ranges_are_locked_here(void) {
    return locked_here;
}

static void end_thread(void *thread) {
    take_lock();
    abandon_stacks(thread);
    Thread **link = &threads;
    while (*link != thread)
        link = &(*link)->next;
    *link = (*link)->next;
    unlock();
    free(thread);
    self = NULL;
    judged_version = 0;
}

/* The other threads' ranges are the parent's to report. */
static void unlock_in_child(void) {
    threads = self;
    if (self)
        self->next = NULL;
    unlock();
}

static void set_up(void) {
    has_key = pthread_key_create(&thread_key, end_thread) == 0;
    pthread_atfork(take_lock, unlock, unlock_in_child);
}

static void enter(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    take_lock();
}

static Stack *stack_of(const char *domain) {
    if (!self) {
        if (!(self = calloc(1, sizeof *self)))
            return NULL;
        self->next = threads;
        threads = self;
        if (has_key)
            pthread_setspecific(thread_key, self);
    }
    Stack **link = &self->stacks;
    while (*link && (*link)->domain != domain)
        link = &(*link)->next;
    if (!*link && (*link = calloc(1, sizeof **link)))
        (*link)->domain = domain;
    return *link;
}

void ranges_mark(const char *domain, const char *text) {
    WireRange mark = {background_now_ns(), .kind = WIRE_MARK, .thread = calls_thread()};
    report(mark, gate_moment(), domain, text);
}

int ranges_push(const char *domain, const char *text) {
    enter();
    Stack *stack = stack_of(domain);
    int depth = stack ? (int)stack->depth++ : -1;
    Range *range = stack && !stack->unkept ? open_range(WIRE_PUSHED_RANGE, domain, text) : NULL;
    if (range) {
        range->wire.depth = (uint32_t)depth;
        range->next = stack->top;
        stack->top = range;
    } else if (stack) {
        stack->unkept++;
    }
    unlock();
    judged_version = 0;
    return depth;
}

int ranges_pop(const char *domain) {
    enter();
    Stack *stack = stack_of(domain);
    int depth = stack && stack->depth ? (int)--stack->depth : -1;
    if (stack && stack->unkept)
        stack->unkept--;
    else if (stack && stack->top)
        close_range(&stack->top, false);
    unlock();
    judged_version = 0;
    return depth;
}

uint64_t ranges_start(const char *domain, const char *text) {
    enter();
    uint64_t id = ++last_id;
    Range *range = open_range(WIRE_STARTED_RANGE, domain, text);
    if (range) {
        range->id = id;
        range->next = started[id % BUCKET_COUNT];
        started[id % BUCKET_COUNT] = range;
        started_version++;
    }
    unlock();
    return id;
}

void ranges_end(uint64_t id) {
    enter();
    Range **link = &started[id % BUCKET_COUNT];
    while (*link && (*link)->id != id)
        link = &(*link)->next;
    if (*link) {
        close_range(link, false);
        started_version++;
    }
    unlock();
}

static void list_ranges(const Range *range, Buffer *list) {
    for (; range; range = range->next)
        BUFFER_PUSH(list, OpenRange, range->domain, range->text,
                    range->wire.kind == WIRE_PUSHED_RANGE);
}

bool ranges_are_selected(const Settings *settings) {
    static Buffer list;
    if (judged_version == started_version)
        return judged_selected;
    enter();
    list.size = 0;
    for (const Stack *stack = self ? self->stacks : NULL; stack; stack = stack->next)
        list_ranges(stack->top, &list);
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        list_ranges(started[i], &list);
    judged_selected = filter_selects_ranges(settings, BUFFER_ITEMS(&list, OpenRange),
                                            BUFFER_COUNT(&list, OpenRange));
    judged_version = started_version;
    unlock();
    return judged_selected;
}

void ranges_finish(void) {
    enter();
    for (Thread *thread = threads; thread; thread = thread->next)
        abandon_stacks(thread);
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        while (started[i])
            close_range(&started[i], true);
    unlock();
}
