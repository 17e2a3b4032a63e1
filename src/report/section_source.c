/* Annotated source for a terminal. */
#include "report/sections.h"
#include "report/source.h"
#include "report/values.h"

#define GAP "  "
#define TAB_WIDTH 4
#define MIN_TEXT_WIDTH 60
#define CALLERS_SHOWN 3
#define FUNCTION_WIDTH 24
#define SHARE_WIDTH 7

/* In the order in which they get room. */
static const struct {
    Cost cost;
    const char *title, *legend;
} columns[] = {
    {COST_WARPS, "Warps", "instructions executed"},
    {COST_ACCESSES, "Traced", "requests in the trace"},
    {COST_EXCESS, "Excess", "global sectors beyond the fewest that hold the bytes"},
    {COST_CONFLICTS, "Conflicts", "passes over shared memory beyond the ideal"},
    {COST_THREADS, "Lanes", "active threads in a warp"},
    {COST_SPLITS, "Splits", "divergent branches"},
    {COST_LOCAL, "Local", "requests to local memory"},
    {COST_FP64, "FP64", "double-precision instructions"},
    {COST_ATOMICS, "Atomics", "atomic operations of threads"},
    {COST_SECTORS, "Sectors", "of global memory"},
    {COST_DRAM, "DRAM", "sectors, modelled (" MODELLED_MARK ")"},
};

typedef struct {
    const Page *page;
    const KernelSource *source;
    size_t widths[COUNT_OF(columns)]; /* 0 for one that is left out */
    size_t margin;                    /* up to a line's text */
    unsigned shown;                   /* a bit for each column of any kernel */
    bool cramped;
    Buffer row, cell;
} Sheet;

static void add_figure(Buffer *cell, Cost cost, const Costs *costs) {
    WideCount value = costs->values[cost];
    if (cost == COST_THREADS && costs->values[COST_WARPS]) {
        text_format(cell, "%.1f", (double)value / (double)costs->values[COST_WARPS]);
    } else if (value) {
        text_add(cell, cost == COST_DRAM ? MODELLED_MARK : "");
        text_add_grouped_count(cell, value);
    }
}

static bool is_telling(const KernelSource *source, Cost cost) {
    const WideCount *totals = source->total.values;
    if (cost == COST_THREADS &&
        (!(source->known >> COST_WARPS & 1) || totals[cost] >= 31 * totals[COST_WARPS]))
        return false;
    return source->known >> cost & 1 && totals[cost];
}

static void choose_columns(Sheet *sheet) {
    sheet->margin = SHARE_WIDTH + strlen(GAP "  Line" GAP);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        sheet->cell.size = 0;
        add_figure(&sheet->cell, columns[i].cost, &sheet->source->total);
        size_t title = strlen(columns[i].title);
        size_t width = strlen(GAP) + (sheet->cell.size > title ? sheet->cell.size : title);
        bool wanted = is_telling(sheet->source, columns[i].cost);
        bool fits = sheet->margin + width + MIN_TEXT_WIDTH <= sheet->page->width ||
                    columns[i].cost == source_main_cost(sheet->source) ||
                    (i <= 4 && sheet->margin + width + MIN_TEXT_WIDTH / 2 <= sheet->page->width);
        sheet->widths[i] = wanted && fits ? width : 0;
        sheet->margin += sheet->widths[i];
        sheet->shown |= (unsigned)(wanted && fits) << i;
        sheet->cramped |= wanted && !fits;
    }
    sheet->cell.size = 0;
}

static void end_cell(Sheet *sheet, size_t width) {
    text_format(&sheet->row, "%*s", (int)width, text_string(&sheet->cell));
    sheet->cell.size = 0;
}

/* Cuts the row at the page's edge. */
static void end_row(Sheet *sheet, Tone tone) {
    const char *row = text_string(&sheet->row);
    if (text_width(row) > sheet->page->width) {
        sheet->row.size = text_prefix_size(row, sheet->page->width - 3);
        text_add(&sheet->row, "...");
    }
    page_row(sheet->page, tone, &sheet->row);
}

static void write_titles(Sheet *sheet, const char *last) {
    text_format(&sheet->row, "%*s", SHARE_WIDTH, "Share");
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (sheet->widths[i])
            text_format(&sheet->row, "%*s", (int)sheet->widths[i], columns[i].title);
    text_format(&sheet->row, GAP "%s", last);
    end_row(sheet, TONE_HEADING);
}

static double share_of(const Sheet *sheet, WideCount part) {
    WideCount total = sheet->source->total.values[source_main_cost(sheet->source)];
    return total ? (double)part / (double)total : 0;
}

static void add_figures(Sheet *sheet, const Costs *costs) {
    WideCount own = costs->values[source_main_cost(sheet->source)];
    if (own)
        value_add_percent(&sheet->cell, share_of(sheet, own));
    end_cell(sheet, SHARE_WIDTH);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (sheet->widths[i]) {
            add_figure(&sheet->cell, columns[i].cost, costs);
            end_cell(sheet, sheet->widths[i]);
        }
}

void source_add_text(Buffer *row, const char *text) {
    Buffer spaced = {0};
    for (; *text; text++)
        if (*text == '\t')
            text_format(&spaced, "%*s", (int)(TAB_WIDTH - spaced.size % TAB_WIDTH), "");
        else
            buffer_append(&spaced, text, 1);
    text_add_printable(row, text_string(&spaced));
    buffer_clear(&spaced);
}

static void write_inlining(Sheet *sheet, const SourceLine *line, const InlinedAt *calls,
                           size_t count) {
    const KernelSource *source = sheet->source;
    if (!count && !line->inlined_warps)
        return;
    text_format(&sheet->row, "%*s^ ", (int)sheet->margin, "");
    if (line->inlined_warps) {
        value_add_percent(&sheet->row, share_of(sheet, line->inlined_warps));
        text_add(&sheet->row, count ? " more in what it calls; " : " more in what it calls");
    }
    for (size_t i = 0; i < count && i < CALLERS_SHOWN; i++) {
        const SourceLine *caller = &BUFFER_ITEMS(&source->lines, SourceLine)[calls[i].caller];
        const char *path = BUFFER_ITEMS(&source->files, SourceFile)[caller->file].path;
        text_add(&sheet->row, i ? ", " : "inlined at ");
        if (caller->file == line->file)
            text_format(&sheet->row, "line %u", caller->number);
        else
            label_line(&sheet->row, path, caller->number);
        text_add(&sheet->row, " (");
        value_add_percent(&sheet->row, share_of(sheet, calls[i].weight));
        text_add(&sheet->row, ")");
    }
    if (count > CALLERS_SHOWN)
        text_format(&sheet->row, " and %zu more", count - CALLERS_SHOWN);
    end_row(sheet, TONE_FAINT);
}

static void write_file_heading(Sheet *sheet, const SourceFile *file) {
    section_paragraph(sheet->page, TONE_PLAIN, file->path);
    if (file->state != SOURCE_MATCHES)
        page_paragraph(sheet->page, TONE_WARNING, 0, source_state_caveat(file->state));
    write_titles(sheet, "  Line");
}

static void write_lines(Sheet *sheet) {
    const KernelSource *source = sheet->source;
    const SourceLine *lines = BUFFER_ITEMS(&source->lines, SourceLine);
    Buffer callers = {0};
    source_list_callers(source, &callers);
    const InlinedAt *calls = BUFFER_ITEMS(&callers, InlinedAt);
    for (size_t i = 0, next = 0; i < BUFFER_COUNT(&source->lines, SourceLine); i++) {
        const SourceLine *line = &lines[i];
        if (!i || line->file != line[-1].file) {
            write_file_heading(sheet, &BUFFER_ITEMS(&source->files, SourceFile)[line->file]);
        } else if (line->text && line->number != line[-1].number + 1) {
            text_format(&sheet->row, "%*s", (int)(sheet->margin - strlen(GAP)), "...");
            end_row(sheet, TONE_FAINT);
        }
        add_figures(sheet, &line->costs);
        text_format(&sheet->row, GAP "%6u" GAP, line->number);
        source_add_text(&sheet->row, line->text ? line->text : "");
        end_row(sheet, line->has_code ? TONE_PLAIN : TONE_FAINT);
        size_t first = next;
        while (next < BUFFER_COUNT(&callers, InlinedAt) && calls[next].line == i)
            next++;
        write_inlining(sheet, line, next > first ? &calls[first] : NULL, next - first);
    }
    sheet->row.failed |= callers.failed;
    buffer_clear(&callers);
}

static void write_instructions(Sheet *sheet, const KernelSum *kernel) {
    const KernelSource *source = sheet->source;
    bool begun = false;
    for (size_t i = 0; i < BUFFER_COUNT(&source->places, SourcePlace); i++) {
        const SourcePlace *place = &BUFFER_ITEMS(&source->places, SourcePlace)[i];
        if (place->line != WIRE_NONE)
            continue;
        if (!begun) {
            section_paragraph(sheet->page, TONE_WARNING,
                              source->files.size ? "Instructions that have no line:"
                                                 : "It has no line information, so these are its "
                                                   "instructions; " SOURCE_ADVICE ".");
            write_titles(sheet, "Instruction");
        }
        begun = true;
        add_figures(sheet, &place->costs);
        text_add(&sheet->row, GAP);
        if (!text_equal(place->function, kernel->setup->kernel->name)) {
            label_kernel(&sheet->row, place->function, FUNCTION_WIDTH);
            text_add(&sheet->row, "+");
        }
        text_format(&sheet->row, "0x%04x ", place->offset);
        text_add_printable(&sheet->row, place->opcode);
        end_row(sheet, TONE_PLAIN);
    }
}

static void write_legend(Sheet *sheet) {
    text_add(&sheet->row, "Figures are exact unless marked, and summed over launches. Share: of "
                          "the first count, which is no share of time.");
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (sheet->shown >> i & 1)
            text_format(&sheet->row, " %s: %s.", columns[i].title, columns[i].legend);
    text_add(&sheet->row, " A blank is 0.");
    if (sheet->cramped)
        text_add(&sheet->row, " --width 0 shows the columns that did not fit.");
    section_paragraph(sheet->page, TONE_FAINT, text_string(&sheet->row));
}

bool section_source(const Report *report, const Page *page) {
    KernelSource source;
    Sheet sheet = {.page = page, .source = &source};
    bool written = true;
    for (size_t rank = 0; written && rank < section_kernel_count(report); rank++) {
        const KernelSum *kernel = &BUFFER_ITEMS(&report->kernels, KernelSum)[rank];
        written = source_of_kernel(&source, report, kernel);
        section_kernel_heading(report, page, rank, kernel->launches);
        if (!source.places.size || !(source.known >> source_main_cost(&source) & 1))
            page_paragraph(
                page, TONE_PLAIN, 0,
                report->traced
                    ? "The trace holds none of its accesses."
                    : "Its instructions were not counted; 'warpmeter analyze' counts them.");
        choose_columns(&sheet);
        write_lines(&sheet);
        write_instructions(&sheet, kernel);
        source_clear(&source);
    }
    if (sheet.shown)
        write_legend(&sheet);
    written = written && !sheet.row.failed && !sheet.cell.failed;
    buffer_clear(&sheet.row);
    buffer_clear(&sheet.cell);
    return written;
}
