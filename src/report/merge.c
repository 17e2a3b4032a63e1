/* Several recordings on one clock. */
#include "report/report.h"

int64_t report_offset_ns(const Report *report, size_t recording) {
    const Recording *recordings = report->request.recordings;
    int64_t own = recordings[recording].run.start_unix_ns, earliest = own;
    for (size_t i = 0; i < report->request.recording_count; i++) {
        int64_t start = recordings[i].run.start_unix_ns;
        earliest = start && start < earliest ? start : earliest;
    }
    return own - earliest;
}

size_t report_process_count(const Report *report) {
    size_t count = 0;
    for (size_t i = 0; i < report->request.recording_count; i++)
        count += recording_process_count(&report->request.recordings[i]);
    return count;
}

/* A recording's next activity. */
typedef struct {
    TimelineCursor rows;
    size_t first_kernel;
    int64_t offset_ns;
    bool present;
    StoredActivity activity;
} Head;

static void advance(const Report *report, Head *head) {
    do
        head->present = timeline_next_activity(&head->rows, &head->activity);
    while (head->present && head->activity.kind == ACTIVITY_KERNEL &&
           !report->selected.data[head->first_kernel + head->activity.launch.setup->kernel->id]);
}

static bool start(ActivityCursor *cursor) {
    const Report *report = cursor->report;
    Head *heads = buffer_extend(&cursor->heads, report->request.recording_count * sizeof *heads);
    if (!heads)
        database_fail(&report->request.recordings->database, "out of memory");
    for (size_t i = 0, first_kernel = 0; heads && i < report->request.recording_count; i++) {
        Recording *recording = &report->request.recordings[i];
        heads[i] = (Head){.rows.recording = recording,
                          .first_kernel = first_kernel,
                          .offset_ns = report_offset_ns(report, i)};
        advance(report, &heads[i]);
        first_kernel += BUFFER_COUNT(&recording->kernels, StoredKernel);
    }
    return heads != NULL;
}

bool report_next_activity(ActivityCursor *cursor) {
    if (!cursor->heads.size && !start(cursor))
        return false;
    Head *heads = BUFFER_ITEMS(&cursor->heads, Head), *first = NULL;
    for (Head *head = heads; head < heads + BUFFER_COUNT(&cursor->heads, Head); head++)
        if (head->present && (!first || head->activity.start_ns + head->offset_ns <
                                            first->activity.start_ns + first->offset_ns))
            first = head;
    if (!first) {
        activity_cursor_clear(cursor);
        return false;
    }
    cursor->recording = (size_t)(first - heads);
    cursor->activity = first->activity;
    advance(cursor->report, first);
    return true;
}

void activity_cursor_clear(ActivityCursor *cursor) {
    buffer_clear(&cursor->heads);
}
