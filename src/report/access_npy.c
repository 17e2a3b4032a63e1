/* Accesses in version 1.0 of NumPy's .npy format. */
#include <inttypes.h>

#include "report/access_list.h"
#include "report/values.h"

#define MAGIC "\x93NUMPY\x01"
#define HEADER_ALIGNMENT 64

/* A row has no padding. */
#define ROW_FIELDS(X)                                                                              \
    X(int64_t, time_ns, , "'<i8'")                                                                 \
    X(uint64_t, launch, , "'<u8'")                                                                 \
    X(uint64_t, block, , "'<u8'")                                                                  \
    X(uint64_t, addresses, [ACCESS_LANES], "'<u8', (32,)")                                         \
    X(int32_t, lane_allocations, [ACCESS_LANES], "'<i4', (32,)")                                   \
    X(int32_t, allocation, , "'<i4'")                                                              \
    X(uint32_t, site, , "'<u4'")                                                                   \
    X(uint32_t, instruction, , "'<u4'")                                                            \
    X(int32_t, line, , "'<i4'")                                                                    \
    X(uint32_t, mask, , "'<u4'")                                                                   \
    X(uint32_t, latency, , "'<u4'")                                                                \
    X(uint32_t, width, , "'<u4'")                                                                  \
    X(uint16_t, sm, , "'<u2'")                                                                     \
    X(uint8_t, warp, , "'|u1'")                                                                    \
    X(char, space, [6], "'|S6'")                                                                   \
    X(char, kind, [9], "'|S9'")                                                                    \
    X(char, opcode, [18], "'|S18'")

typedef struct {
#define X(Type, name, lengths, dtype) Type name lengths;
    ROW_FIELDS(X)
#undef X
} Row;

_Static_assert(sizeof(Row) == offsetof(Row, opcode) + sizeof((Row *)0)->opcode, "no padding");

static void add_header(Buffer *bytes, uint64_t count) {
    uint16_t size = 0;
    buffer_append(bytes, MAGIC, sizeof MAGIC);
    buffer_append(bytes, &size, sizeof size);
    size_t start = bytes->size;
#define X(Type, name, lengths, dtype) "('" #name "', " dtype "), "
    text_format(bytes,
                "{'descr': [" ROW_FIELDS(X) "], 'fortran_order': False, 'shape': (%" PRIu64 ",)}",
                count);
#undef X
    text_format(bytes, "%*s\n", (int)(HEADER_ALIGNMENT - 1 - bytes->size % HEADER_ALIGNMENT), "");
    size = (uint16_t)(bytes->size - start);
    if (!bytes->failed)
        memcpy(bytes->data + start - sizeof size, &size, sizeof size);
}

/* The header holds the count, and a pipe cannot be rewound. */
static uint64_t count_accesses(const Report *report) {
    uint64_t count = 0;
    AccessCursor cursor = {.traces.launches.report = report};
    if (access_filter_splits_launches(&report->request.accesses))
        while (report_next_access(&cursor))
            count++;
    else
        while (report_next_trace(&cursor.traces))
            count += cursor.traces.trace.accesses;
    access_cursor_clear(&cursor);
    return count;
}

static void copy_name(char *field, size_t size, const char *name) {
    memcpy(field, name, strnlen(name, size));
}

/* The row is all zero. */
static void fill_row(Row *row, const AccessCursor *cursor) {
    const Access *access = cursor->access;
    const StoredSite *site = &cursor->traces.sites[access->site];
    ListedLanes lanes;
    listed_lanes_init(&lanes, cursor);
    memset(row->lane_allocations, NO_ALLOCATION, sizeof row->lane_allocations);
    for (uint32_t i = 0, mask = access->mask; i < lanes.count; i++, mask &= mask - 1) {
        row->addresses[__builtin_ctz(mask)] = lanes.addresses[i];
        row->lane_allocations[__builtin_ctz(mask)] = lanes.allocations[i];
    }
    row->time_ns = listed_time_ns(cursor);
    row->launch = cursor->traces.launches.launch.id;
    row->block = access->block;
    row->allocation = lanes.allocations[0];
    row->site = access->site;
    row->instruction = site->offset;
    row->line = (int32_t)site->line;
    row->mask = access->mask;
    row->latency = access->latency;
    row->width = site->width;
    row->sm = access->sm;
    row->warp = access->warp;
    copy_name(row->space, sizeof row->space, access_space_names[access->space]);
    copy_name(row->kind, sizeof row->kind, access_kind_names[site->kind]);
    copy_name(row->opcode, sizeof row->opcode, site->opcode);
}

bool report_write_accesses_npy(const Report *report, FILE *out, Status *status) {
    uint64_t left = count_accesses(report);
    if (!report_check(report, true, status))
        return false;
    Buffer bytes = {0};
    add_header(&bytes, left);
    AccessCursor cursor = {.traces.launches.report = report};
    bool writable = true;
    for (Row *row;
         writable && report_next_access(&cursor) && (row = buffer_extend(&bytes, sizeof *row));
         left--) {
        fill_row(row, &cursor);
        if (bytes.size >= LIST_PIECE_BYTES) {
            text_flush(&bytes, out);
            writable = !ferror(out);
        }
    }
    text_flush(&bytes, out);
    bool enough_memory = !bytes.failed;
    if (left && writable && enough_memory)
        database_fail(&report->request.recordings->database, "a block of accesses is missing");
    access_cursor_clear(&cursor);
    buffer_clear(&bytes);
    return report_check(report, enough_memory, status);
}
