/* Writes the sites, blocks and launches of a trace. */
#ifndef WARPMETER_STORE_WRITER_TRACE_H
#define WARPMETER_STORE_WRITER_TRACE_H

#include "store/writer.h"
#include "wire/accesses.h"

#define MAX_ACCESS_WIDTH 256

/* A WIRE_SITES event, checked. Borrows the payload. */
typedef struct {
    WireSites header;
    Span body;    /* all after the header */
    Buffer names; /* const char *: the functions, then the files */
    LinesEvent lines;
} SitesEvent;

static inline WireSite sites_event_at(const SitesEvent *sites, uint32_t index) {
    WireSite site = {0};
    span_read(sites->body, index * sizeof site, &site, sizeof site);
    return site;
}

/* One launch's trace while it is open. Its launch may not be known yet. */
typedef struct {
    int64_t id;
    uint64_t accesses, bytes;
    int64_t timer_offset_ns;
    uint32_t sites;
    bool refused; /* a block of it */
} TraceRow;

typedef struct {
    uint64_t accesses, bytes;
    const char *stopped; /* why no more is kept, or NULL */
} TraceProgress;

bool recorder_traces(const Recorder *recorder);
TraceProgress recorder_trace_progress(const Recorder *recorder);

uint32_t recorder_add_sites(Recorder *recorder, const SitesEvent *sites);
TraceRow recorder_begin_trace(Recorder *recorder);
/* From the first block that passes the size limit or would fill the disk, all are refused. */
void recorder_add_block(Recorder *recorder, TraceRow *trace, uint32_t accesses, Span packed);
/* Without an end, the reason says why it did not come. */
void recorder_end_traced(Recorder *recorder, LaunchRow launch, const TraceRow *trace,
                         const WireTraceEnd *end, const char *reason);

#endif
