/* Accesses as text and as CSV. printf would take most of the time, so numbers are spelled here. */
#include "report/access_list.h"

#include <inttypes.h>

#include "report/sections.h"
#include "report/values.h"

/* More than all of a row's numbers take. */
#define MAX_NUMBERS_SIZE 1536
#define KERNEL_LABEL_WIDTH 100

typedef struct {
    AccessCursor cursor;
    Buffer text;
    /* What is the same in each row of a site, made when it is first needed. */
    Buffer site_texts, site_starts;
} List;

void listed_lanes_init(ListedLanes *lanes, const AccessCursor *cursor) {
    const Access *access = cursor->access;
    const Buffer *live = &cursor->traces.regions->live;
    lanes->count = access->space == ACCESS_UNSEEN ? 0 : access_lane_count(access);
    lanes->addresses = request_addresses(access, cursor->listed, lanes->room);
    lanes->allocations[0] = NO_ALLOCATION;
    lanes->mixed = false;
    Extent extent = {0};
    for (unsigned i = 0; i < lanes->count; i++) {
        uint32_t region = access->space == ACCESS_GLOBAL
                              ? regions_follow(live, &extent, lanes->addresses[i])
                              : NO_REGION;
        lanes->allocations[i] = region == NO_REGION
                                    ? NO_ALLOCATION
                                    : (int32_t)BUFFER_ITEMS(live, Region)[region].number;
        lanes->mixed |= lanes->allocations[i] != lanes->allocations[0];
    }
}

/* Each of these writes at `at`, and returns where it ended. */
static char *put_text(char *at, const char *text) {
    while (*text)
        *at++ = *text++;
    return at;
}

static char *put_spaces(char *at, size_t used, size_t width) {
    for (; used < width; used++)
        *at++ = ' ';
    return at;
}

/* On the right of `width` columns. */
static char *put_number(char *at, uint64_t size, bool negative, size_t width, char separator) {
    char digits[24], *first = digits + sizeof digits;
    do
        *--first = (char)('0' + size % 10);
    while (size /= 10);
    if (negative)
        *--first = '-';
    size_t count = (size_t)(digits + sizeof digits - first);
    at = (char *)memcpy(put_spaces(at, count, width), first, count) + count;
    *at = separator;
    return at + 1;
}

static char *put_count(char *at, uint64_t count, size_t width, char separator) {
    return put_number(at, count, false, width, separator);
}

static char *put_signed(char *at, int64_t number, size_t width, char separator) {
    return put_number(at, number < 0 ? -(uint64_t)number : (uint64_t)number, number < 0, width,
                      separator);
}

static char *put_optional(char *at, bool known, uint64_t count, const char *unknown, size_t width,
                          char separator) {
    if (known)
        return put_count(at, count, width, separator);
    at = put_text(put_spaces(at, strlen(unknown), width), unknown);
    *at = separator;
    return at + 1;
}

static char *put_hex(char *at, uint64_t number, int least_digits, char separator) {
    int digits = number ? (67 - __builtin_clzll(number)) / 4 : 1;
    at = put_text(at, "0x");
    for (int i = digits > least_digits ? digits : least_digits; i--;)
        *at++ = "0123456789abcdef"[number >> 4 * i & 15];
    *at = separator;
    return at + 1;
}

static char *put_allocation(char *at, int32_t allocation, const char *none, size_t width,
                            char separator) {
    return put_optional(at, allocation != NO_ALLOCATION, (uint64_t)allocation, none, width,
                        separator);
}

static void add_written(List *list, const char *start, const char *end) {
    buffer_append(&list->text, start, (size_t)(end - start));
}

static void add_site(List *list, void (*describe)(Buffer *, uint32_t, const StoredSite *)) {
    uint32_t position = list->cursor.access->site;
    size_t *start =
        &BUFFER_ITEMS(&list->site_starts, size_t)[list->cursor.traces.trace.first_site + position];
    if (!*start) {
        *start = list->site_texts.size + 1;
        describe(&list->site_texts, position, &list->cursor.traces.sites[position]);
        buffer_extend(&list->site_texts, 1);
    }
    list->text.failed |= list->site_texts.failed;
    if (!list->text.failed)
        text_add(&list->text, (const char *)list->site_texts.data + *start - 1);
}

static void describe_for_csv(Buffer *csv, uint32_t position, const StoredSite *site) {
    text_format(csv, "%u,", position);
    csv_add_string(csv, site->function);
    text_format(csv, ",%u,", site->offset);
    csv_add_string(csv, site->opcode);
    text_add(csv, ",");
    if (site->line == WIRE_NONE) {
        text_add(csv, ",,");
        return;
    }
    csv_add_string(csv, site->file);
    text_format(csv, ",%u,", site->line);
}

static void add_csv_row(List *list, const ListedLanes *lanes) {
    const Access *access = list->cursor.access;
    const StoredSite *site = &list->cursor.traces.sites[access->site];
    char row[MAX_NUMBERS_SIZE], *at = put_signed(row, listed_time_ns(&list->cursor), 0, ',');
    at = put_count(at, list->cursor.traces.launches.launch.id, 0, ',');
    at = put_count(at, access->sm, 0, ',');
    at = put_count(at, access->block, 0, ',');
    add_written(list, row, put_count(at, access->warp, 0, ','));
    add_site(list, describe_for_csv);
    at = put_text(put_text(row, access_space_names[access->space]), ",");
    at = put_text(put_text(at, access_kind_names[site->kind]), ",");
    at = put_optional(at, site->width != 0, site->width, "", 0, ',');
    at = put_hex(at, access->mask, 8, ',');
    at = put_optional(at, access->latency != ACCESS_NO_LATENCY, access->latency, "", 0, ',');
    at = put_allocation(at, lanes->allocations[0], "", 0, ',');
    for (unsigned i = 0; i < lanes->count; i++)
        at = put_hex(at, lanes->addresses[i], 0, ' ');
    at = put_text(at - (lanes->count != 0), ",");
    for (unsigned i = 0; lanes->mixed && i < lanes->count; i++)
        at = put_allocation(at, lanes->allocations[i], "-", 0, ' ');
    add_written(list, row, put_text(at - lanes->mixed, "\n"));
}

static void describe_for_text(Buffer *text, uint32_t position, const StoredSite *site) {
    (void)position;
    size_t start = text->size;
    text_format(text, "0x%04x ", site->offset);
    text_add_printable(text, site->opcode);
    text_format(text, "%*s", text->size < start + 15 ? (int)(start + 15 - text->size) : 1, "");
    if (site->line == WIRE_NONE)
        text_add(text, "-");
    else
        section_add_line(text, site);
    text_format(text, "%*s", text->size < start + 36 ? (int)(start + 36 - text->size) : 1, "");
}

static void add_text_row(List *list, const ListedLanes *lanes) {
    const Access *access = list->cursor.access;
    const StoredSite *site = &list->cursor.traces.sites[access->site];
    char row[MAX_NUMBERS_SIZE], *at = put_signed(row, listed_time_ns(&list->cursor), 13, ' ');
    at = put_count(at, list->cursor.traces.launches.launch.id, 6, ' ');
    at = put_count(at, access->sm, 3, ' ');
    at = put_count(at, access->block, 8, ' ');
    add_written(list, row, put_count(at, access->warp, 4, ' '));
    add_site(list, describe_for_text);
    at = put_text(row, access_space_names[access->space]);
    at = put_text(put_spaces(at, (size_t)(at - row), 7), access_kind_names[site->kind]);
    at = put_optional(put_spaces(at, (size_t)(at - row), 17), site->width != 0, site->width, "-", 5,
                      ' ');
    at = put_hex(at, access->mask, 8, ' ');
    at = put_optional(at, access->latency != ACCESS_NO_LATENCY, access->latency, "-", 7, ' ');
    at = put_allocation(at, lanes->allocations[0], "-", 10, ' ');
    bool strided = !access->listed && !lanes->mixed && lanes->count > 1;
    for (unsigned i = 0; i < (strided ? 1 : lanes->count); i++) {
        at = put_hex(at, lanes->addresses[i], 0, lanes->mixed ? '@' : ' ');
        if (lanes->mixed)
            at = put_allocation(at, lanes->allocations[i], "-", 0, ' ');
    }
    if (strided)
        at = put_signed(put_text(at, "stride "), access->stride, 0, ' ');
    if (!lanes->count)
        at = put_text(at, "- ");
    add_written(list, row, put_text(at - 1, "\n"));
}

static void add_launch_comment(Buffer *text, const StoredLaunch *launch) {
    text_format(text, "# launch %" PRIu64 ": ", launch->id);
    label_kernel(text, launch->setup->kernel->name, KERNEL_LABEL_WIDTH);
    text_add(text, ", grid ");
    section_add_sizes(text, launch->setup->grid, false);
    text_add(text, ", block ");
    section_add_sizes(text, launch->setup->block, false);
    text_add(text, ", ");
    value_add_process(text, launch->setup->process);
    text_add(text, "\n");
}

static bool write_list(const Report *report, bool csv, const char *heading, FILE *out,
                       Status *status) {
    List list = {.cursor.traces.launches.report = report};
    const StoredLaunch *launch = &list.cursor.traces.launches.launch;
    size_t site_count =
        BUFFER_COUNT(&BUFFER_ITEMS(&report->traces, TraceReader)->sites, StoredSite);
    list.text.failed = !buffer_extend(&list.site_starts, site_count * sizeof(size_t));
    text_add(&list.text, heading);
    bool writable = true;
    for (uint64_t last_launch = UINT64_MAX;
         writable && !list.text.failed && report_next_access(&list.cursor);
         last_launch = launch->id) {
        if (!csv && launch->id != last_launch)
            add_launch_comment(&list.text, launch);
        ListedLanes lanes;
        listed_lanes_init(&lanes, &list.cursor);
        (csv ? add_csv_row : add_text_row)(&list, &lanes);
        if (list.text.size >= LIST_PIECE_BYTES) {
            text_flush(&list.text, out);
            writable = !ferror(out);
        }
    }
    text_flush(&list.text, out);
    bool enough_memory = !list.text.failed;
    access_cursor_clear(&list.cursor);
    buffer_clear(&list.text);
    buffer_clear(&list.site_texts);
    buffer_clear(&list.site_starts);
    return report_check(report, enough_memory, status);
}

bool report_write_accesses_text(const Report *report, FILE *out, Status *status) {
    return write_list(report, false,
                      "# Times are those of the traced run, from its start.\n"
                      "#   Time (ns) Launch  SM    Block Warp Instruction    Line                 "
                      "Space  Kind      Width Mask       Latency Allocation Addresses\n",
                      out, status);
}

bool report_write_accesses_csv(const Report *report, FILE *out, Status *status) {
    return write_list(report, true,
                      "time_ns,launch,sm,block,warp,site,function,instruction,opcode,file,line,"
                      "space,kind,width,mask,latency,allocation,addresses,lane_allocations\n",
                      out, status);
}
