#include "report/baseline.h"

#include "base/bisect.h"

/* The ids of a partial recording have gaps. */
typedef struct {
    uint64_t launch;
    int64_t duration_ns;
} Match;

typedef struct {
    Spool durations; /* int64_t, of the baseline's launches; negative if one was not timed */
    WideCount total_ns;
    uint64_t timed, in_trace, paired; /* launches */
} Kind;

typedef struct {
    Groups kinds;
    Buffer key;
    StoredLaunch launch;
} Matching;

/* NULL after the last. */
static Kind *next_kind(Matching *matching, Recording *recording) {
    if (!recording_next_launch(recording, &matching->launch))
        return NULL;
    const StoredSetup *setup = matching->launch.setup;
    buffer_append(&matching->key, setup->grid, sizeof setup->grid);
    buffer_append(&matching->key, setup->block, sizeof setup->block);
    buffer_append_string(&matching->key, setup->kernel->name);
    return groups_take_key(&matching->kinds, &matching->key, sizeof(Kind));
}

static void add_timed(Matching *matching, Recording *recording) {
    recording_rewind(recording);
    for (Kind *kind; (kind = next_kind(matching, recording));) {
        int64_t duration_ns = matching->launch.duration_ns;
        SPOOL_PUSH(&kind->durations, int64_t, duration_ns);
        kind->total_ns += duration_ns < 0 ? 0 : (uint64_t)duration_ns;
        kind->timed += duration_ns >= 0;
        matching->kinds.failed |= spool_failed(&kind->durations);
    }
}

static void pair_off(Matching *matching, Recording *recording, Spool *durations) {
    recording_rewind(recording);
    for (Kind *kind; (kind = next_kind(matching, recording));) {
        bool pairs = kind->in_trace == kind->durations.count && kind->paired < kind->in_trace;
        int64_t duration_ns = pairs ? *SPOOL_AT(&kind->durations, int64_t, kind->paired++) : -1;
        if (duration_ns < 0 && kind->timed)
            duration_ns = (int64_t)(kind->total_ns / kind->timed);
        SPOOL_PUSH(durations, Match, matching->launch.id, duration_ns);
    }
    matching->kinds.failed |= spool_failed(durations);
}

bool baseline_match(const ReportRequest *request, Buffer *durations) {
    Matching matching = {0};
    for (size_t i = 0; i < request->baseline_count; i++)
        add_timed(&matching, &request->baselines[i]);
    for (size_t i = 0; i < request->recording_count; i++) {
        recording_rewind(&request->recordings[i]);
        for (Kind *kind; (kind = next_kind(&matching, &request->recordings[i]));)
            kind->in_trace++;
    }
    Spool *own = buffer_extend(durations, request->recording_count * sizeof *own);
    for (size_t i = 0; own && i < request->recording_count; i++)
        pair_off(&matching, &request->recordings[i], &own[i]);
    bool matched = own && !matching.kinds.failed;
    for (size_t i = 0; i < GROUPS_COUNT(&matching.kinds, Kind); i++)
        spool_clear(&GROUPS_AT(&matching.kinds, Kind, i)->durations);
    groups_clear(&matching.kinds);
    buffer_clear(&matching.key);
    return matched;
}

int64_t baseline_duration_ns(const Spool *durations, uint64_t launch) {
    size_t place = 0;
    BISECT(place, durations->count, SPOOL_AT(durations, Match, place)->launch < launch);
    const Match *match = place < durations->count ? spool_at(durations, place) : NULL;
    return match && match->launch == launch ? match->duration_ns : -1;
}
