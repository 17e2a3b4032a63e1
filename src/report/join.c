#include "report/join.h"

#include "report/catalogue.h"
#include "report/join_pairs.h"
#include "store/traces.h"

bool join_to_file(Recording *timed, Recording *counted, const char *path, Status *status) {
    Pairing pairing;
    Buffer views = {0};
    catalogue_add_sql_views(&views);
    const char *sql = text_string(&views);
    bool written = pairing_init(&pairing, timed, counted, status) &&
                   (!views.failed || status_no_memory(status)) &&
                   joining_write(&pairing, path, sql, status);
    pairing_clear(&pairing);
    buffer_clear(&views);
    return written;
}

static size_t timed_count(const Recording *recordings, size_t count) {
    size_t timed = 0;
    for (size_t i = 0; i < count; i++)
        timed += recording_is_timed(&recordings[i]);
    return timed;
}

bool join_is_due(const Recording *recordings, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (recording_is_traced(&recordings[i]) || recording_is_joined(&recordings[i]))
            return false;
    size_t timed = timed_count(recordings, count);
    return timed && timed < count;
}

static uint32_t lowest_rank(const Recording *recording) {
    uint32_t lowest = WIRE_NONE;
    for (size_t i = 0; i < BUFFER_COUNT(&recording->processes, StoredProcess); i++) {
        uint32_t rank = BUFFER_ITEMS(&recording->processes, StoredProcess)[i].rank;
        lowest = rank < lowest ? rank : lowest;
    }
    return lowest;
}

/* Its place; `count` unless there is exactly one. */
static size_t find_partner(const Recording *recordings, size_t count, const Recording *own) {
    size_t partner = count;
    for (size_t i = 0; i < count; i++) {
        if (recording_is_timed(&recordings[i]) == recording_is_timed(own) ||
            (count > 2 && lowest_rank(&recordings[i]) != lowest_rank(own)))
            continue;
        if (partner != count)
            return count;
        partner = i;
    }
    return partner;
}

bool join_recordings(Recording *recordings, size_t count, Buffer *joined, Status *status) {
    for (const Recording *own = recordings; own < recordings + count; own++)
        if (find_partner(recordings, count, own) == count)
            return status_fail(
                status,
                "cannot tell which recording '%.200s' is to be joined with; give one "
                "of times and one of counts, or one of each for every rank",
                own->path);
    bool done = true;
    for (Recording *timed = recordings; done && timed < recordings + count; timed++) {
        if (!recording_is_timed(timed))
            continue;
        Recording *both = buffer_extend(joined, sizeof *both);
        if (!both)
            return status_no_memory(status);
        Pairing pairing;
        done = pairing_init(&pairing, timed, &recordings[find_partner(recordings, count, timed)],
                            status) &&
               joining_open(&pairing, both, status);
        pairing_clear(&pairing);
    }
    return done;
}
