#include "report/layout.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/demangle.h"

#define GAP 2
#define ELLIPSIS "..."
#define MIN_KERNEL_WIDTH 16

typedef struct {
    const char *title;
    ColumnKind kind;
    size_t width;
    size_t fold; /* the bytes of the title that go on a line above */
} Column;

void page_row(const Page *page, Tone tone, Buffer *line) {
    static const char *const escapes[] = {"", "\033[1m", "\033[2m", "\033[33m"};
    while (line->size && line->data[line->size - 1] == ' ')
        line->size--;
    if (page->colour && tone != TONE_PLAIN)
        fprintf(page->out, "%s%s\033[0m\n", escapes[tone], text_string(line));
    else
        fprintf(page->out, "%s\n", text_string(line));
    line->size = 0;
}

static void add_spaces(Buffer *line, size_t count) {
    void *spaces = buffer_extend(line, count);
    if (spaces)
        memset(spaces, ' ', count);
}

void page_item(const Page *page, Tone tone, const char *lead, size_t indent, const char *text) {
    Buffer printable = {0}, line = {0};
    text_add_printable(&printable, text);
    text_add_printable(&line, lead);
    size_t used = text_width(text_string(&line));
    if (used && used >= indent && *text) {
        page_row(page, tone, &line);
        used = 0;
    }
    size_t room = page->width > indent + 20 ? page->width - indent : 20;
    const char *rest = text_string(&printable);
    do {
        size_t size = text_prefix_size(rest, room);
        if (rest[size]) {
            /* A word longer than the line stays whole: it may be a path to copy. */
            const char *space = memrchr(rest, ' ', size + 1);
            size = space ? (size_t)(space - rest) : strcspn(rest, " ");
        }
        add_spaces(&line, used < indent ? indent - used : 0);
        buffer_append(&line, rest, size);
        page_row(page, tone, &line);
        rest += size + strspn(rest + size, " ");
        used = 0;
    } while (*rest);
    buffer_clear(&printable);
    buffer_clear(&line);
}

void page_paragraph(const Page *page, Tone tone, size_t indent, const char *text) {
    page_item(page, tone, "", indent, text);
}

void label_line(Buffer *label, const char *path, uint32_t line) {
    const char *slash = strrchr(path, '/');
    text_add_printable(label, slash ? slash + 1 : path);
    text_format(label, ":%u", line);
}

static void drop_namespaces(Buffer *plain, const char *name) {
    static const char anonymous[] = "(anonymous namespace)::";
    while (*name) {
        size_t word = 0;
        while (isalnum((uint8_t)name[word]) || name[word] == '_')
            word++;
        if (strncmp(name, anonymous, sizeof anonymous - 1) == 0) {
            name += sizeof anonymous - 1;
        } else if (word && name[word] == ':' && name[word + 1] == ':') {
            name += word + 2;
        } else {
            buffer_append(plain, name, word ? word : 1);
            name += word ? word : 1;
        }
    }
}

void label_kernel(Buffer *label, const char *mangled, size_t width) {
    DemangledName name;
    if (!demangled_name_init(&name, mangled)) {
        label->failed = true;
        return;
    }
    Buffer plain = {0}, shown = {0};
    drop_namespaces(&plain, name.instance);
    const char *forms[] = {name.full, name.instance, text_string(&plain)};
    bool fits = false;
    for (size_t i = 0; i < COUNT_OF(forms) && !fits; i++) {
        shown.size = 0;
        text_add_printable(&shown, forms[i]);
        fits = text_width(text_string(&shown)) <= width;
    }
    const char *text = text_string(&shown);
    size_t kept = width > strlen(ELLIPSIS) ? width - strlen(ELLIPSIS) : 0;
    buffer_append(label, text, fits ? shown.size : text_prefix_size(text, kept));
    text_add(label, fits ? "" : ELLIPSIS);
    buffer_clear(&plain);
    buffer_clear(&shown);
    demangled_name_clear(&name);
}

void table_add_column(Table *table, const char *title, ColumnKind kind) {
    BUFFER_PUSH(&table->columns, Column, title, kind, 0, 0);
}

/* A cell holds an offset in the table's text or, for a kernel, a number among its names. */
Buffer *table_cell(Table *table) {
    buffer_extend(&table->text, 1);
    BUFFER_PUSH(&table->cells, size_t, table->text.size);
    return &table->text;
}

void table_kernel_cell(Table *table, const char *mangled) {
    uint32_t number = 0;
    bool added;
    if (!interner_add(&table->kernels, key_of_string(mangled), &number, &added))
        table->cells.failed = true;
    BUFFER_PUSH(&table->cells, size_t, number);
}

void table_fill_row(Table *table, const char *text) {
    while (!table->cells.failed && !table->columns.failed &&
           BUFFER_COUNT(&table->cells, size_t) % BUFFER_COUNT(&table->columns, Column))
        text_add(table_cell(table), text);
}

/* One printing of a table. */
typedef struct {
    Table *table;
    Column *columns;
    size_t column_count, row_count;
    Buffer labels, label_offsets; /* of the kernels, at their column's present width */
} Printing;

/* Returns the width of the widest. */
static size_t make_labels(Printing *printing, size_t width) {
    const Interner *kernels = &printing->table->kernels;
    printing->labels.size = printing->label_offsets.size = 0;
    size_t widest = 0;
    for (uint32_t i = 0; i < interner_count(kernels); i++) {
        size_t offset = printing->labels.size;
        BUFFER_PUSH(&printing->label_offsets, size_t, offset);
        label_kernel(&printing->labels, (const char *)interner_key(kernels, i).data, width);
        if (!buffer_extend(&printing->labels, 1))
            break;
        size_t label_width = text_width((const char *)printing->labels.data + offset);
        widest = label_width > widest ? label_width : widest;
    }
    return widest;
}

static const char *cell_text(const Printing *printing, size_t row, size_t column) {
    size_t cell =
        BUFFER_ITEMS(&printing->table->cells, size_t)[row * printing->column_count + column];
    if (printing->columns[column].kind != COLUMN_KERNEL)
        return (const char *)printing->table->text.data + cell;
    if (printing->labels.failed || cell >= BUFFER_COUNT(&printing->label_offsets, size_t))
        return "";
    return (const char *)printing->labels.data +
           BUFFER_ITEMS(&printing->label_offsets, size_t)[cell];
}

static void measure(Printing *printing, size_t column) {
    size_t fold = printing->columns[column].fold;
    size_t widest = text_width(printing->columns[column].title + fold);
    widest = fold > widest ? fold : widest;
    for (size_t row = 0; row < printing->row_count; row++) {
        size_t width = text_width(cell_text(printing, row, column));
        widest = width > widest ? width : widest;
    }
    printing->columns[column].width = widest;
}

static void fold_title(Printing *printing, size_t index) {
    Column *column = &printing->columns[index];
    const char *underscore = strrchr(column->title, '_');
    size_t whole_width = column->width;
    column->fold = underscore ? (size_t)(underscore + 1 - column->title) : 0;
    measure(printing, index);
    /* Not worth it for a character or two. */
    if (column->width + 3 >= whole_width)
        *column = (Column){column->title, column->kind, whole_width, 0};
}

static void write_folded_titles(const Printing *printing, const Page *page, size_t first,
                                size_t end) {
    Buffer line = {0};
    bool any = false;
    for (size_t i = 0; i < end; i++) {
        if (i >= printing->table->key_columns && i < first)
            continue;
        const Column *column = &printing->columns[i];
        add_spaces(&line, column->width - column->fold);
        buffer_append(&line, column->title, column->fold);
        add_spaces(&line, GAP);
        any = any || column->fold;
    }
    if (any)
        page_row(page, TONE_HEADING, &line);
    buffer_clear(&line);
}

static void write_panel(const Printing *printing, const Page *page, size_t first, size_t end) {
    Buffer line = {0};
    fputc('\n', page->out);
    write_folded_titles(printing, page, first, end);
    for (size_t row = 0; row <= printing->row_count; row++) {
        for (size_t i = 0; i < end; i++) {
            if (i >= printing->table->key_columns && i < first)
                continue;
            const Column *column = &printing->columns[i];
            const char *text = row ? cell_text(printing, row - 1, i) : column->title + column->fold;
            size_t padding = column->width - text_width(text);
            add_spaces(&line, column->kind == COLUMN_NUMBER ? padding : 0);
            text_add(&line, text);
            add_spaces(&line, (column->kind == COLUMN_NUMBER ? 0 : padding) + GAP);
        }
        bool total = printing->table->last_row_is_total && row == printing->row_count;
        page_row(page, !row || total ? TONE_HEADING : TONE_PLAIN, &line);
    }
    buffer_clear(&line);
}

static void write_panels(Printing *printing, const Page *page) {
    size_t keys = printing->table->key_columns, keys_width = 0, kernel_column = SIZE_MAX;
    for (size_t i = 0; i < printing->column_count; i++) {
        if (printing->columns[i].kind == COLUMN_KERNEL) {
            kernel_column = i;
            continue;
        }
        measure(printing, i);
        keys_width += i < keys ? printing->columns[i].width + GAP : 0;
    }
    size_t least = page->width / 4, reserved = 0;
    if (kernel_column != SIZE_MAX) {
        make_labels(printing, least > MIN_KERNEL_WIDTH ? least : MIN_KERNEL_WIDTH);
        measure(printing, kernel_column);
        reserved = printing->columns[kernel_column].width + GAP;
    }
    size_t whole_width = keys_width + reserved;
    for (size_t i = keys; i < printing->column_count; i++)
        whole_width += printing->columns[i].width + GAP;
    for (size_t i = keys; i < printing->column_count; i++)
        if (printing->table->folds_titles && whole_width > page->width + GAP)
            fold_title(printing, i);
    size_t first = keys;
    do {
        size_t end = first, used = keys_width;
        while (end < printing->column_count &&
               (end == first || used + reserved + printing->columns[end].width <= page->width))
            used += printing->columns[end++].width + GAP;
        if (kernel_column != SIZE_MAX) {
            bool roomy = page->width > used + MIN_KERNEL_WIDTH;
            make_labels(printing, roomy ? page->width - used : MIN_KERNEL_WIDTH);
            measure(printing, kernel_column);
        }
        write_panel(printing, page, first, end);
        first = end;
    } while (first < printing->column_count);
}

bool table_flush(Table *table, const Page *page) {
    buffer_extend(&table->text, 1);
    if (table->columns.failed || table->cells.failed || table->text.failed)
        return false;
    Printing printing = {.table = table,
                         .columns = BUFFER_ITEMS(&table->columns, Column),
                         .column_count = BUFFER_COUNT(&table->columns, Column)};
    if (printing.column_count)
        printing.row_count = BUFFER_COUNT(&table->cells, size_t) / printing.column_count;
    if (printing.row_count)
        write_panels(&printing, page);
    bool written = !printing.labels.failed && !printing.label_offsets.failed;
    buffer_clear(&printing.labels);
    buffer_clear(&printing.label_offsets);
    table->cells.size = table->text.size = 0;
    interner_clear(&table->kernels);
    return written;
}

void table_clear(Table *table) {
    buffer_clear(&table->columns);
    buffer_clear(&table->cells);
    buffer_clear(&table->text);
    interner_clear(&table->kernels);
}
