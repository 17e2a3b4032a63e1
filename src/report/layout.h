/* Tables and paragraphs that fit a terminal. */
#ifndef WARPMETER_REPORT_LAYOUT_H
#define WARPMETER_REPORT_LAYOUT_H

#include <stdio.h>

#include "base/intern.h"
#include "base/text.h"

#define PAGE_UNLIMITED ((size_t)1 << 20)

typedef struct {
    FILE *out;
    size_t width;
    bool colour;
} Page;

typedef enum {
    TONE_PLAIN,
    TONE_HEADING,
    TONE_FAINT,
    TONE_WARNING,
} Tone;

/* Writes printable text as it is, less its trailing spaces, and empties it. */
void page_row(const Page *page, Tone tone, Buffer *line);
/* Wraps at spaces, with `indent` before each line, and makes the text printable. */
void page_paragraph(const Page *page, Tone tone, size_t indent, const char *text);
/* The same, where `lead` takes the place of the first line's indent. */
void page_item(const Page *page, Tone tone, const char *lead, size_t indent, const char *text);

/* The most telling form of the name that fits `width`. */
void label_kernel(Buffer *label, const char *mangled, size_t width);
/* As app.cu:12, without the folder. */
void label_line(Buffer *label, const char *path, uint32_t line);

typedef enum {
    COLUMN_NUMBER,
    COLUMN_TEXT,
    COLUMN_KERNEL, /* takes the width that the others leave; at most one, and among the keys */
} ColumnKind;

/* Columns that do not fit go on in a further panel, which repeats the first `key_columns`. */
typedef struct {
    size_t key_columns;
    bool last_row_is_total;
    bool folds_titles; /* at an underscore, where one panel would not do */
    Buffer columns, cells, text;
    Interner kernels;
} Table;

/* The title is borrowed. */
void table_add_column(Table *table, const char *title, ColumnKind kind);
/* Starts the next cell, row by row, and returns where its printable text goes. */
Buffer *table_cell(Table *table);
void table_kernel_cell(Table *table, const char *mangled);
/* Gives the text to each cell that the row in hand still lacks. */
void table_fill_row(Table *table, const char *text);
/* Writes the rows and forgets them. Fails only for lack of memory. */
bool table_flush(Table *table, const Page *page);
void table_clear(Table *table);

#endif
