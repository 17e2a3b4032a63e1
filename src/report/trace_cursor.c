#include "report/trace_cursor.h"

bool report_next_trace(TraceCursor *cursor) {
    const Report *report = cursor->launches.report;
    const StoredLaunch *launch = &cursor->launches.launch;
    while (report_next_launch(&cursor->launches)) {
        TraceReader *reader =
            &BUFFER_ITEMS(&report->traces, TraceReader)[cursor->launches.recording];
        if (!trace_reader_find(reader, launch, &cursor->trace))
            continue;
        if (cursor->history.recording != reader->recording) {
            regions_clear(&cursor->history);
            regions_init(&cursor->history, reader->recording);
        }
        cursor->reader = reader;
        cursor->sites = cursor->trace.site_count
                            ? BUFFER_ITEMS(&reader->sites, StoredSite) + cursor->trace.first_site
                            : NULL;
        cursor->regions =
            regions_at(&cursor->history, launch->setup->process, launch->host_time_ns);
        return cursor->regions != NULL;
    }
    return false;
}

void trace_cursor_clear(TraceCursor *cursor) {
    regions_clear(&cursor->history);
}

static bool next_block(AccessCursor *cursor) {
    TraceCursor *traces = &cursor->traces;
    Span packed;
    while (!traces->reader || !trace_reader_next_block(traces->reader, &packed))
        if (!report_next_trace(traces))
            return false;
    Status status;
    cursor->next = cursor->next_address = 0;
    if (block_unpack(&cursor->worker, packed, traces->trace.site_count, &status))
        return true;
    database_fail(&traces->reader->recording->database, status.message);
    return false;
}

bool report_next_access(AccessCursor *cursor) {
    const AccessBatch *batch = &cursor->worker.batch;
    const AccessFilter *filter = &cursor->traces.launches.report->request.accesses;
    do {
        while (cursor->next == BUFFER_COUNT(&batch->accesses, Access))
            if (!next_block(cursor))
                return false;
        cursor->access = &BUFFER_ITEMS(&batch->accesses, Access)[cursor->next++];
        cursor->listed = BUFFER_ITEMS(&batch->addresses, uint64_t) + cursor->next_address;
        if (cursor->access->listed)
            cursor->next_address += access_lane_count(cursor->access);
    } while (!access_filter_takes(filter, &cursor->traces.regions->live, cursor->access,
                                  cursor->listed));
    return true;
}

void access_cursor_clear(AccessCursor *cursor) {
    trace_cursor_clear(&cursor->traces);
    block_worker_clear(&cursor->worker);
}
