/* Tables of each kernel's opcodes and instructions. */
#include "report/section_memory.h"
#include "report/sections.h"
#include "report/values.h"

#define COUNTS_OF_INSTRUCTIONS (TALLY_BIT(INSTRUCTION_TALLIES) - 1)

static void add_count_columns(Table *table) {
    for (int i = 0; i < INSTRUCTION_TALLIES; i++)
        table_add_column(table, instruction_count_names[i], COLUMN_NUMBER);
}

static void add_count_cells(Table *table, InstructionCounts counts) {
    for (int i = 0; i < INSTRUCTION_TALLIES; i++)
        if (counts.known & TALLY_BIT(i))
            text_add_grouped_count(table_cell(table), counts.values[i]);
        else
            text_add(table_cell(table), "-");
}

static void write_legend(const Report *report, const Page *page) {
    if (!report->counted)
        return;
    fputc('\n', page->out);
    page_paragraph(page, TONE_FAINT, 0,
                   "warps: executions by a warp. threads: by its active threads. threads_on: by "
                   "those whose guard is true. A - marks a figure that the run's --metrics did "
                   "not need.");
}

bool section_opcodes(const Report *report, const Page *page) {
    Table table = {.key_columns = 1};
    table_add_column(&table, "Opcode", COLUMN_TEXT);
    table_add_column(&table, "Share", COLUMN_NUMBER);
    add_count_columns(&table);
    bool written = true;
    for (size_t rank = 0; written && rank < section_kernel_count(report); rank++) {
        const KernelSum *kernel = &BUFFER_ITEMS(&report->kernels, KernelSum)[rank];
        section_kernel_heading(report, page, rank, kernel->launches);
        Histogram histogram = {0};
        histogram_add_kernel(&histogram, report, kernel);
        if (!(~histogram.missing & COUNTS_OF_INSTRUCTIONS))
            page_paragraph(
                page, TONE_PLAIN, 0,
                "Its opcodes were not counted; add inst_executed to the run's --metrics.");
        WideCount total = kernel->totals.values[TALLY_WARP_INSTRUCTIONS];
        for (size_t i = 0; i < BUFFER_COUNT(&histogram.opcodes, OpcodeSum); i++) {
            const OpcodeSum *sum = &BUFFER_ITEMS(&histogram.opcodes, OpcodeSum)[i];
            text_add_printable(table_cell(&table), sum->opcode);
            if (total && !kernel->totals.missing[TALLY_WARP_INSTRUCTIONS])
                value_add_percent(table_cell(&table),
                                  (double)sum->values[TALLY_WARP_INSTRUCTIONS] / (double)total);
            else
                text_add(table_cell(&table), "-");
            add_count_cells(&table, histogram_counts(&histogram, sum));
        }
        written = !histogram.opcodes.failed && table_flush(&table, page);
        histogram_clear(&histogram);
    }
    table_clear(&table);
    write_legend(report, page);
    return written;
}

static bool write_functions(Table *table, const Profile *profile, const Page *page) {
    Buffer label = {0};
    bool written = true;
    for (size_t i = 0; written && i < profile_size(profile); i++) {
        const ListedInstruction *instruction = profile_instruction(profile, i);
        if (i && instruction->function != profile_instruction(profile, i - 1)->function) {
            written = table_flush(table, page);
            label.size = 0;
            text_add(&label, "Function ");
            label_kernel(&label, instruction->function, page->width - label.size);
            fputc('\n', page->out);
            page_paragraph(page, TONE_PLAIN, 0, text_string(&label));
        }
        text_format(table_cell(table), "0x%04x", instruction->offset);
        text_add_printable(table_cell(table), profile_opcode(profile, instruction));
        add_count_cells(table, profile_counts(profile, instruction));
    }
    buffer_clear(&label);
    return written && table_flush(table, page);
}

bool section_instructions(const Report *report, const Page *page) {
    Table table = {.key_columns = 2};
    table_add_column(&table, "Address", COLUMN_NUMBER);
    table_add_column(&table, "Opcode", COLUMN_TEXT);
    add_count_columns(&table);
    bool written = true, memory = false;
    for (size_t rank = 0; rank < section_kernel_count(report); rank++) {
        const KernelSum *kernel = &BUFFER_ITEMS(&report->kernels, KernelSum)[rank];
        Profile profile = {0};
        for (size_t position = 0; profile_next_of_kernel(&profile, report, kernel, &position);) {
            section_kernel_heading(report, page, rank, profile.launches);
            if (report->request.recording_count > 1)
                page_paragraph(page, TONE_FAINT, 0, profile.recording->path);
            written = write_functions(&table, &profile, page) && written;
            written = section_memory_of_code(&profile, page, &memory) && written;
        }
    }
    table_clear(&table);
    write_legend(report, page);
    if (memory)
        page_paragraph(page, TONE_FAINT, 0, MEMORY_LEGEND " " MODELLED_LEGEND);
    return written;
}
