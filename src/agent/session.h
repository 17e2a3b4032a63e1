/* This process's link to the warpmeter command: its settings, and the events that go back. */
#ifndef WARPMETER_AGENT_SESSION_H
#define WARPMETER_AGENT_SESSION_H

#include "os/channel.h"
#include "wire/events.h"
#include "wire/settings.h"

/* Connects, the first time. `init_result` is what cuInit gave. */
void session_start(int init_result);

/* Says goodbye; later events are dropped. */
void session_end(void);
/* Ends it with no goodbye, and takes no lock. */
void session_abandon(void);

/* To the socket of that name in the command's folder. */
bool session_open_channel(Channel *opened, const char *name);

/* NULL unless connected: outside warpmeter, after the end, and in the child of a fork. */
const Settings *session_settings(void);

bool session_is_timing(void);
/* Whether stamps take the wider layout; this stays the same after the end. */
bool session_measures_residence(void);

/* The settings, even before the start; NULL outside warpmeter. Does not connect. */
const Settings *session_requested(void);

/* Before the start, a few megabytes of events are kept for it.
 * Sends an event: `payload`, then `text` with its terminator unless that is NULL. */
void session_send(WireEvent event, Span payload, const char *text);
void session_send_texts(WireEvent event, Span payload, const char *text, const char *more_text);
#define SESSION_SPAN(value) ((Span){(const uint8_t *)&(value), sizeof(value)})

/* These number what they announce, in the order of the events. */
uint32_t session_announce_kernel(WireKernel kernel, const char *name, const char *library);
uint64_t session_announce_launch(WireLaunch launch, const char *reason);

uint64_t session_launch_count(void);

#endif
