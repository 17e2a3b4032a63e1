#include "store/spool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/text.h"

#define PAGE_BYTES ((size_t)16 << 10)
#define MAX_FRAMES (SPOOL_MEMORY_BYTES / PAGE_BYTES)
#define MERGED_RUNS 8

/* A page's place in memory. */
typedef struct {
    uint8_t *bytes;
    size_t page;
    uint64_t last_use;
    bool changed;
} Frame;

struct SpoolPages {
    size_t item_size, items_per_page;
    Buffer frames;        /* Frame */
    Buffer frame_numbers; /* a uint32_t for each page: its frame's plus one, or 0 */
    uint64_t uses;
    int file; /* -1 until it is needed */
    bool unwritable, failed;
};

/* It has no name, so nothing is left behind. */
static int create_file(void) {
    const char *folder = getenv("TMPDIR");
    Buffer path = {0};
    text_format(&path, "%s/warpmeter-XXXXXX", folder && *folder ? folder : "/tmp");
    text_string(&path);
    int file = path.failed ? -1 : mkostemp((char *)path.data, O_CLOEXEC);
    if (file >= 0)
        unlink((const char *)path.data);
    buffer_clear(&path);
    return file;
}

static Frame *least_recent(const SpoolPages *pages) {
    Frame *frames = BUFFER_ITEMS(&pages->frames, Frame), *oldest = frames;
    for (size_t i = 1; i < BUFFER_COUNT(&pages->frames, Frame); i++)
        oldest = frames[i].last_use < oldest->last_use ? &frames[i] : oldest;
    return oldest;
}

static bool write_out(SpoolPages *pages, const Frame *frame) {
    if (pages->file < 0)
        pages->file = create_file();
    pages->unwritable =
        frame->changed && pwrite(pages->file, frame->bytes, PAGE_BYTES,
                                 (off_t)(frame->page * PAGE_BYTES)) != (ssize_t)PAGE_BYTES;
    return !pages->unwritable;
}

/* NULL for lack of memory. */
static Frame *vacant_frame(SpoolPages *pages) {
    if (BUFFER_COUNT(&pages->frames, Frame) == MAX_FRAMES && !pages->unwritable) {
        Frame *frame = least_recent(pages);
        if (write_out(pages, frame)) {
            BUFFER_ITEMS(&pages->frame_numbers, uint32_t)[frame->page] = 0;
            return frame;
        }
    }
    uint8_t *bytes = calloc(1, PAGE_BYTES);
    Frame *frame = bytes ? buffer_extend(&pages->frames, sizeof *frame) : NULL;
    if (frame)
        frame->bytes = bytes;
    else
        free(bytes);
    return frame;
}

static void load(SpoolPages *pages, size_t page, bool is_new) {
    Frame *frame = pages->failed ? NULL : vacant_frame(pages);
    pages->failed = !frame || (!is_new && pread(pages->file, frame->bytes, PAGE_BYTES,
                                                (off_t)(page * PAGE_BYTES)) != (ssize_t)PAGE_BYTES);
    if (pages->failed)
        return;
    frame->page = page;
    frame->changed = false;
    BUFFER_ITEMS(&pages->frame_numbers, uint32_t)
    [page] = (uint32_t)(frame - BUFFER_ITEMS(&pages->frames, Frame)) + 1;
}

static uint8_t *item_at(SpoolPages *pages, size_t index, bool changes) {
    size_t page = index / pages->items_per_page;
    const uint32_t *number = &BUFFER_ITEMS(&pages->frame_numbers, uint32_t)[page];
    if (!*number)
        load(pages, page, false);
    Frame *frame = &BUFFER_ITEMS(&pages->frames, Frame)[*number ? *number - 1 : 0];
    frame->last_use = ++pages->uses;
    frame->changed |= changes;
    return frame->bytes + (*number ? index % pages->items_per_page * pages->item_size : 0);
}

void spool_append(Spool *spool, const void *item, size_t size) {
    if (!spool->pages && !spool->lacked_memory && (spool->pages = malloc(sizeof *spool->pages)))
        *spool->pages =
            (SpoolPages){.item_size = size, .items_per_page = PAGE_BYTES / size, .file = -1};
    SpoolPages *pages = spool->pages;
    spool->lacked_memory |= !pages;
    if (!pages || pages->failed)
        return;
    size_t page = spool->count / pages->items_per_page;
    if (page >= BUFFER_COUNT(&pages->frame_numbers, uint32_t)) {
        pages->failed = !buffer_extend(&pages->frame_numbers, sizeof(uint32_t));
        load(pages, page, true);
    }
    if (!pages->failed)
        memcpy(item_at(pages, spool->count++, true), item, size);
}

const void *spool_at(const Spool *spool, size_t index) {
    return item_at(spool->pages, index, false);
}

void *spool_change(Spool *spool, size_t index) {
    return item_at(spool->pages, index, true);
}

static size_t at_most(size_t value, size_t most) {
    return value < most ? value : most;
}

static void sort_runs(Spool *spool, size_t length, int (*compare)(const void *, const void *)) {
    size_t size = spool->pages->item_size;
    uint8_t *run = malloc(length * size);
    spool->lacked_memory |= !run;
    for (size_t first = 0; run && first < spool->count; first += length) {
        size_t count = at_most(spool->count - first, length);
        for (size_t i = 0; i < count; i++)
            memcpy(run + i * size, spool_at(spool, first + i), size);
        qsort(run, count, size, compare);
        for (size_t i = 0; i < count; i++)
            memcpy(spool_change(spool, first + i), run + i * size, size);
    }
    free(run);
}

/* Appends the sorted runs of that length from `first` on, as one. */
static void merge_runs(const Spool *spool, size_t first, size_t length,
                       int (*compare)(const void *, const void *), Spool *merged) {
    size_t next[MERGED_RUNS], end[MERGED_RUNS];
    for (size_t i = 0; i < MERGED_RUNS; i++) {
        next[i] = at_most(first + i * length, spool->count);
        end[i] = at_most(next[i] + length, spool->count);
    }
    for (size_t left = end[MERGED_RUNS - 1] - first; left; left--) {
        const void *least = NULL;
        size_t chosen = 0;
        for (size_t i = 0; i < MERGED_RUNS; i++) {
            const void *head = next[i] < end[i] ? spool_at(spool, next[i]) : NULL;
            if (head && (!least || compare(head, least) < 0)) {
                least = head;
                chosen = i;
            }
        }
        spool_append(merged, spool_at(spool, next[chosen]++), spool->pages->item_size);
    }
}

void spool_sort(Spool *spool, int (*compare)(const void *, const void *)) {
    size_t sorted = 1;
    while (sorted < spool->count &&
           compare(spool_at(spool, sorted - 1), spool_at(spool, sorted)) <= 0)
        sorted++;
    if (sorted >= spool->count)
        return;
    size_t length = at_most(spool->count, SPOOL_MEMORY_BYTES / spool->pages->item_size);
    sort_runs(spool, length, compare);
    for (; length < spool->count && !spool_failed(spool); length *= MERGED_RUNS) {
        Spool merged = {0};
        for (size_t first = 0; first < spool->count; first += MERGED_RUNS * length)
            merge_runs(spool, first, length, compare, &merged);
        bool failed = spool_failed(spool) || spool_failed(&merged);
        spool_clear(failed ? &merged : spool);
        if (failed)
            spool->pages->failed = true;
        else
            *spool = merged;
    }
}

bool spool_failed(const Spool *spool) {
    return spool->lacked_memory || (spool->pages && spool->pages->failed);
}

void spool_clear(Spool *spool) {
    SpoolPages *pages = spool->pages;
    *spool = (Spool){0};
    if (!pages)
        return;
    for (size_t i = 0; i < BUFFER_COUNT(&pages->frames, Frame); i++)
        free(BUFFER_ITEMS(&pages->frames, Frame)[i].bytes);
    buffer_clear(&pages->frames);
    buffer_clear(&pages->frame_numbers);
    if (pages->file >= 0)
        close(pages->file);
    free(pages);
}
