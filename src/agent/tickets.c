#include "agent/tickets.h"

#include "agent/session.h"

#include <stdlib.h>
#include <time.h>

#define BUCKET_COUNT 4096

const char size_limit_reason[] = "the trace had reached its size limit; see --max-size";

/* The rings' reader takes these, so neither is ever held across a call to the driver. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, sending = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t opened = PTHREAD_COND_INITIALIZER;
static Ticket *buckets[BUCKET_COUNT];
static uint32_t last_number;
static atomic_size_t open_count;
static const char *_Atomic stop_reason;

static Ticket **link_to(uint32_t number) {
    Ticket **link = &buckets[number % BUCKET_COUNT];
    while (*link && (*link)->number != number)
        link = &(*link)->next;
    return link;
}

Ticket *ticket_open(Ticket *draft) {
    Ticket *ticket = draft->kept.failed ? NULL : malloc(sizeof *ticket);
    if (!ticket) {
        buffer_clear(&draft->kept);
        return NULL;
    }
    memcpy(ticket, draft, sizeof *ticket);
    ticket->references = 1;
    kernel_retain(ticket->kernel);
    pthread_mutex_lock(&lock);
    ticket->number = last_number = last_number % INT32_MAX + 1;
    *link_to(ticket->number) = ticket;
    open_count++;
    pthread_cond_signal(&opened);
    pthread_mutex_unlock(&lock);
    return ticket;
}

void ticket_close(Ticket *ticket) {
    pthread_mutex_lock(&lock);
    *link_to(ticket->number) = ticket->next;
    open_count--;
    pthread_mutex_unlock(&lock);
    pthread_mutex_lock(&sending);
    ticket->closed = true;
    pthread_mutex_unlock(&sending);
    ticket_release(ticket);
}

bool tickets_are_open(void) {
    return open_count != 0;
}

void tickets_await_open(void) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    pthread_mutex_lock(&lock);
    if (!open_count)
        pthread_cond_timedwait(&opened, &lock, &deadline);
    pthread_mutex_unlock(&lock);
}

Ticket *ticket_find(uint32_t number) {
    pthread_mutex_lock(&lock);
    Ticket *ticket = *link_to(number);
    if (ticket)
        ticket->references++;
    pthread_mutex_unlock(&lock);
    return ticket;
}

void ticket_release(Ticket *ticket) {
    if (atomic_fetch_sub(&ticket->references, 1) != 1)
        return;
    simulation_clear(&ticket->simulation);
    buffer_clear(&ticket->kept);
    kernel_release(ticket->kernel);
    free(ticket);
}

void ticket_send_block(const Ticket *ticket, Span payload) {
    pthread_mutex_lock(&sending);
    if (!ticket->closed)
        session_send(WIRE_ACCESSES, payload, NULL);
    pthread_mutex_unlock(&sending);
}

void tickets_stop(const char *reason) {
    const char *none = NULL;
    atomic_compare_exchange_strong(&stop_reason, &none, reason);
}

const char *tickets_why_stopped(void) {
    return stop_reason;
}
