/* Tables of memory instructions: the worst of a report, and all of a kernel. */
#include "report/section_memory.h"

#include "report/sections.h"
#include "report/values.h"
#include "store/sources.h"

#define WORST_SHOWN 10
#define SECTOR_BYTES 32

/* The tallies of every space are added up, since a generic instruction reaches several. */
typedef enum {
    FIGURE_REQUESTS,
    FIGURE_SECTORS,
    FIGURE_EXCESS,
    FIGURE_WAVEFRONTS,
    FIGURE_CONFLICTS,
    FIGURE_BYTES,
    FIGURE_DRAM, /* the first that is modelled */
    FIGURE_COUNT
} Figure;

static const char *const titles[FIGURE_COUNT] = {
    "Requests", "Sectors", "Excess", "Wavefronts", "Conflicts", "Bytes", "DRAM sectors"};

typedef struct {
    size_t kernel_rank;
    const char *function, *opcode; /* no function for the kernel's own instructions */
    const char *path;              /* NULL without line information */
    uint32_t offset, line;
    WideCount values[FIGURE_COUNT];
    unsigned known; /* a bit for each */
} Row;

#define RUN(first, last) (TALLY_BIT(TALLY_##last + 1) - TALLY_BIT(TALLY_##first))

static TallySet tallies_of(Figure figure) {
    const TallySet sets[FIGURE_COUNT] = {
        [FIGURE_REQUESTS] = TALLY_MEMORY & TALLY_DEFAULT & ~RUN(LOCAL_LOADS, LOCAL_STORES),
        [FIGURE_SECTORS] = RUN(GLOBAL_LOAD_SECTORS, LOCAL_STORE_SECTORS),
        [FIGURE_WAVEFRONTS] = RUN(SHARED_LOAD_WAVEFRONTS, ASYNC_COPY_WAVEFRONTS),
        [FIGURE_CONFLICTS] = RUN(SHARED_LOAD_CONFLICTS, ASYNC_COPY_CONFLICTS),
        [FIGURE_BYTES] =
            RUN(GLOBAL_LOAD_BYTES, LOCAL_STORE_BYTES) | RUN(SHARED_LOAD_BYTES, BULK_STORE_BYTES),
        [FIGURE_DRAM] = RUN(MODEL_DRAM_READ, MODEL_DRAM_WRITTEN)};
    return sets[figure];
}

static void add_to(Row *row, Figure figure, WideCount value) {
    row->values[figure] += value;
    row->known |= 1U << figure;
}

/* No request takes less than a sector, so a broadcast has none in excess. */
static void add_excess(Row *row, const Quantities *quantities, TallySet own) {
#define SPACE(name, requests)                                                                      \
    { TALLY_##name##_SECTORS, TALLY_##name##_BYTES, TALLY_##requests }
    static const struct {
        Tally sectors, bytes, requests;
    } spaces[] = {
        SPACE(GLOBAL_LOAD, GLOBAL_LOADS),        SPACE(GLOBAL_STORE, GLOBAL_STORES),
        SPACE(GLOBAL_ATOMIC, GLOBAL_ATOMICS),    SPACE(GLOBAL_REDUCTION, GLOBAL_REDUCTIONS),
        SPACE(ASYNC_COPY, ASYNC_COPIES),         SPACE(LOCAL_LOAD, LOCAL_LOAD_REQUESTS),
        SPACE(LOCAL_STORE, LOCAL_STORE_REQUESTS)};
#undef SPACE
    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        TallySet needed = TALLY_BIT(spaces[i].sectors) | TALLY_BIT(spaces[i].bytes) |
                          TALLY_BIT(spaces[i].requests);
        if (needed & ~own)
            continue;
        WideCount sectors = quantities->values[spaces[i].sectors];
        WideCount fewest = (quantities->values[spaces[i].bytes] + SECTOR_BYTES - 1) / SECTOR_BYTES;
        if (fewest < quantities->values[spaces[i].requests])
            fewest = quantities->values[spaces[i].requests];
        add_to(row, FIGURE_EXCESS, sectors > fewest ? sectors - fewest : 0);
    }
}

/* False unless it is a memory instruction that ran. */
static bool read_row(const Profile *profile, size_t index, Row *row) {
    const ListedInstruction *instruction = profile_instruction(profile, index);
    if (!instruction->term_count)
        return false;
    Quantities quantities;
    TallySet own = profile_quantities(profile, index, &quantities);
    bool in_kernel = instruction->function == profile_instruction(profile, 0)->function;
    *row = (Row){.function = in_kernel ? NULL : instruction->function,
                 .opcode = profile_opcode(profile, instruction),
                 .offset = instruction->offset};
    bool ran = false;
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
        TallySet tallies = own & tallies_of(figure);
        for (int tally = 0; tally < TALLY_COUNT; tally++)
            if (tallies & TALLY_BIT(tally))
                add_to(row, figure, quantities.values[tally]);
        ran |= row->values[figure] != 0;
    }
    add_excess(row, &quantities, own);
    return ran;
}

static void locate(Row *row, const LineListing *lines, size_t index) {
    uint32_t found = line_listing_place(lines, (uint32_t)index);
    if (found == WIRE_NONE)
        return;
    const WirePlace *place = &BUFFER_ITEMS(&lines->places, WirePlace)[found];
    row->path = BUFFER_ITEMS(&lines->files, StoredFile)[place->file].path;
    row->line = place->line;
}

static void add_place(Buffer *cell, const Row *row) {
    enum {
        FUNCTION_WIDTH = 24
    };
    if (row->function) {
        label_kernel(cell, row->function, FUNCTION_WIDTH);
        text_add(cell, "+");
    }
    text_format(cell, "0x%04x", row->offset);
}

/* With the columns among `shown` that some row has. `report` is NULL for rows of one kernel. */
static bool write_rows(const Report *report, const Row *rows, size_t count, unsigned shown,
                       const Page *page) {
    unsigned known = 0;
    bool located = false;
    for (size_t i = 0; i < count; i++) {
        known |= rows[i].known & shown;
        located |= rows[i].path != NULL;
    }
    Table table = {.key_columns = report ? 3 : 2};
    if (report)
        table_add_column(&table, "Kernel", COLUMN_KERNEL);
    table_add_column(&table, "Address", COLUMN_NUMBER);
    table_add_column(&table, "Opcode", COLUMN_TEXT);
    if (located)
        table_add_column(&table, "Line", COLUMN_TEXT);
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (known >> figure & 1)
            table_add_column(&table, titles[figure], COLUMN_NUMBER);
    for (const Row *row = rows; row < rows + count; row++) {
        if (report)
            table_kernel_cell(
                &table,
                BUFFER_ITEMS(&report->kernels, KernelSum)[row->kernel_rank].setup->kernel->name);
        add_place(table_cell(&table), row);
        text_add_printable(table_cell(&table), row->opcode);
        if (row->path)
            label_line(table_cell(&table), row->path, row->line);
        else if (located)
            text_add(table_cell(&table), "-");
        for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
            if (!(known >> figure & 1))
                continue;
            Buffer *cell = table_cell(&table);
            bool has = row->known >> figure & 1;
            text_add(cell, !has ? "-" : figure >= FIGURE_DRAM ? MODELLED_MARK : "");
            if (has)
                text_add_grouped_count(cell, row->values[figure]);
        }
    }
    return section_finish_table(&table, page);
}

bool section_memory_of_code(const Profile *profile, const Page *page, bool *any) {
    Buffer rows = {0};
    Row row;
    LineListing lines;
    line_listing_read(&lines, profile->recording, profile->code);
    for (size_t i = 0; i < profile_size(profile); i++)
        if (read_row(profile, i, &row)) {
            locate(&row, &lines, i);
            buffer_append(&rows, &row, sizeof row);
        }
    line_listing_clear(&lines);
    bool written = !rows.failed;
    if (written && rows.size) {
        section_paragraph(page, TONE_PLAIN, "Its memory instructions that ran:");
        written = write_rows(NULL, BUFFER_ITEMS(&rows, Row), BUFFER_COUNT(&rows, Row), ~0U, page);
        *any = true;
    }
    buffer_clear(&rows);
    return written;
}

static WideCount waste(const Row *row) {
    return row->values[FIGURE_EXCESS] + row->values[FIGURE_CONFLICTS];
}

/* `worst` is in order, and has room for one more than is shown. */
static void offer(Row *worst, size_t *count, const Row *row) {
    size_t at = *count;
    for (; at && waste(&worst[at - 1]) < waste(row); at--)
        worst[at] = worst[at - 1];
    worst[at] = *row;
    *count += *count < WORST_SHOWN;
}

bool section_worst_memory(const Report *report, const Page *page) {
    if (!(selection_tallies(&report->metrics) & TALLY_ADDRESSES))
        return true;
    Row worst[WORST_SHOWN + 1], row;
    size_t count = 0;
    for (size_t rank = 0; rank < BUFFER_COUNT(&report->kernels, KernelSum); rank++) {
        const KernelSum *kernel = &BUFFER_ITEMS(&report->kernels, KernelSum)[rank];
        Profile profile = {0};
        for (size_t position = 0; profile_next_of_kernel(&profile, report, kernel, &position);) {
            LineListing lines;
            line_listing_read(&lines, profile.recording, profile.code);
            for (size_t i = 0; i < profile_size(&profile); i++) {
                if (!read_row(&profile, i, &row) || !waste(&row))
                    continue;
                row.kernel_rank = rank;
                locate(&row, &lines, i);
                offer(worst, &count, &row);
            }
            line_listing_clear(&lines);
        }
    }
    if (!count)
        return true;
    section_paragraph(page, TONE_HEADING, "The memory instructions that waste most (exact):");
    bool written = write_rows(report, worst, count, (1U << FIGURE_BYTES) - 1, page);
    section_paragraph(page, TONE_FAINT, MEMORY_LEGEND " --by instruction lists all.");
    return written;
}
