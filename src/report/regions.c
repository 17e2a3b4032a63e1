#include "report/regions.h"

#include "base/bisect.h"
#include "report/groups.h"

typedef struct {
    int64_t time_ns;
    size_t order;
    uint32_t process;
    bool frees;
    Region region;
} Change;

static int compare_changes(const void *left, const void *right) {
    const Change *one = left, *other = right;
    return one->time_ns != other->time_ns ? ORDER(one->time_ns, other->time_ns)
                                          : ORDER(one->order, other->order);
}

void regions_init(RegionHistory *history, Recording *recording) {
    *history = (RegionHistory){.recording = recording};
    ProcessRegions *processes =
        buffer_extend(&history->processes,
                      BUFFER_COUNT(&recording->processes, StoredProcess) * sizeof *processes);
    TimelineCursor cursor = {.recording = recording, .unordered = true};
    StoredAllocation row;
    for (size_t order = 0; processes && timeline_next_allocation(&cursor, &row); order++) {
        uint32_t process = row.process->id, number = row.bytes > 0 ? processes[process].made++ : 0;
        /* An array has a handle in place of an address. */
        if (row.bytes && row.memory != WIRE_MEMORY_ARRAY)
            SPOOL_PUSH(&history->changes, Change, row.time_ns, order, process, row.bytes < 0,
                       {row.address, (uint64_t)row.bytes, number, row.memory});
    }
    spool_sort(&history->changes, compare_changes);
    if (!processes || spool_failed(&history->changes))
        database_fail(&recording->database, "out of memory");
}

void regions_clear(RegionHistory *history) {
    for (size_t i = 0; i < BUFFER_COUNT(&history->processes, ProcessRegions); i++)
        buffer_clear(&BUFFER_ITEMS(&history->processes, ProcessRegions)[i].live);
    buffer_clear(&history->processes);
    spool_clear(&history->changes);
    *history = (RegionHistory){0};
}

/* How many regions start at or below the address. */
static size_t count_up_to(const Buffer *live, uint64_t address) {
    size_t low = 0;
    BISECT(low, BUFFER_COUNT(live, Region), BUFFER_ITEMS(live, Region)[low].address <= address);
    return low;
}

/* Regions that a new one overlaps were freed unseen. */
static bool apply(Buffer *live, const Change *change) {
    if (!buffer_extend(live, sizeof(Region)))
        return false;
    live->size -= sizeof(Region);
    Region *regions = BUFFER_ITEMS(live, Region), added = change->region;
    size_t count = BUFFER_COUNT(live, Region), end = count_up_to(live, added.address), first = end;
    if (end &&
        added.address - regions[end - 1].address < (change->frees ? 1 : regions[end - 1].bytes))
        first--;
    while (!change->frees && end < count && regions[end].address - added.address < added.bytes)
        end++;
    size_t next = first + !change->frees;
    memmove(regions + next, regions + end, (count - end) * sizeof *regions);
    if (!change->frees)
        regions[first] = added;
    live->size = (next + count - end) * sizeof *regions;
    return true;
}

const ProcessRegions *regions_at(RegionHistory *history, const StoredProcess *process,
                                 int64_t time_ns) {
    ProcessRegions *processes = BUFFER_ITEMS(&history->processes, ProcessRegions);
    for (; history->applied < history->changes.count; history->applied++) {
        const Change *change = SPOOL_AT(&history->changes, Change, history->applied);
        if (change->time_ns > time_ns)
            break;
        processes[change->process].changes++;
        if (!apply(&processes[change->process].live, change) || spool_failed(&history->changes))
            database_fail(&history->recording->database, "out of memory");
    }
    return history->recording->database.failed ? NULL : &processes[process->id];
}

Extent regions_find(const Buffer *live, uint64_t address) {
    const Region *regions = BUFFER_ITEMS(live, Region);
    size_t next = count_up_to(live, address);
    const Region *before = next ? &regions[next - 1] : &(Region){0};
    if (address - before->address < before->bytes)
        return (Extent){before->address, before->bytes, (uint32_t)next - 1};
    uint64_t first = before->address + before->bytes;
    return (Extent){
        first, (next < BUFFER_COUNT(live, Region) ? regions[next].address : UINT64_MAX) - first,
        NO_REGION};
}
