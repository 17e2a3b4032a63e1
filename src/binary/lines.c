/* .debug_line holds DWARF line programs of versions 2 to 4, with NVIDIA's opcode for inlining. */
#include "binary/lines.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/bisect.h"
#include "base/text.h"

enum {
    OP_EXTENDED,
    OP_COPY,
    OP_ADVANCE_ADDRESS,
    OP_ADVANCE_LINE,
    OP_SET_FILE,
    OP_ADD_LARGEST_STEP = 8,
    OP_ADVANCE_ADDRESS_FIXED,
};

enum {
    EXTENDED_END_SEQUENCE = 1,
    EXTENDED_SET_ADDRESS,
    EXTENDED_SET_CALLER = 0x90, /* the row of the call, from 1 in its sequence, or 0 for none */
};

static const char *const toolkit_headers[] = {
    "*/targets/*-linux/include/*",   "*/bin/../include/*", "*/bin/..//include/*",
    "*-packages/nvidia/*/include/*", "/usr/include/*",     "/usr/local/cuda*/include/*",
};

typedef struct {
    size_t path_at;
    uint64_t modified, size;
    bool of_toolkit;
} SourceFile;

/* Line 0 is none. */
typedef struct {
    uint32_t file, line, caller;
} Row;

/* Holds up to the next one's offset; of those with one offset, the last. Row 0 ends a sequence. */
typedef struct {
    uint64_t offset;
    uint32_t row;
} Start;

struct LineTable {
    Buffer rows, starts, files, paths;
};

/* Reading past the end gives zeros, and sticks. */
typedef struct {
    Span bytes;
    size_t at;
    bool failed;
} Cursor;

/* A place in .debug_line that is relocated against a symbol of the wanted section. */
typedef struct {
    uint64_t at, base;
} Anchor;

typedef struct {
    LineTable *table;
    const Buffer *anchors;
    uint8_t address_step, line_range, opcode_base;
    int8_t line_base;
    Span operand_counts;
    size_t first_file; /* the table's number for the unit's file 1 */
} Unit;

typedef struct {
    uint64_t address, file, line, caller;
    size_t first_row;
    bool wanted;
} Sequence;

static uint64_t take_fixed(Cursor *cursor, size_t size) {
    uint64_t value = 0;
    if (size <= sizeof value && span_read(cursor->bytes, cursor->at, &value, size))
        cursor->at += size;
    else
        cursor->failed = true;
    return value;
}

static uint64_t take_leb128(Cursor *cursor, bool is_signed) {
    uint64_t value = 0, byte;
    unsigned shift = 0;
    do {
        byte = take_fixed(cursor, 1);
        value |= (byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80 && shift < 64);
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static const char *take_string(Cursor *cursor) {
    const char *text = span_string(cursor->bytes, cursor->at);
    cursor->failed |= !text;
    cursor->at += text ? strlen(text) + 1 : 0;
    return text ? text : "";
}

/* A cursor over the next `size` bytes, which keeps counting from the section's start. */
static Cursor take_part(Cursor *cursor, uint64_t size) {
    Cursor part = *cursor;
    if (size > cursor->bytes.size - cursor->at)
        part.failed = cursor->failed = true;
    else
        part.bytes.size = cursor->at += size;
    return part;
}

static void add_file(LineTable *table, const char *folder, const char *name, SourceFile file) {
    file.path_at = table->paths.size;
    if (*folder && *name != '/')
        text_format(&table->paths, "%s/", folder);
    buffer_append_string(&table->paths, name);
    for (size_t i = 0; i < COUNT_OF(toolkit_headers) && !table->paths.failed; i++)
        file.of_toolkit |=
            fnmatch(toolkit_headers[i], (const char *)table->paths.data + file.path_at, 0) == 0;
    buffer_append(&table->files, &file, sizeof file);
}

static bool read_header(Unit *unit, uint64_t version, Cursor header) {
    unit->address_step = (uint8_t)take_fixed(&header, 1);
    take_fixed(&header, version < 4 ? 1 : 2);
    unit->line_base = (int8_t)take_fixed(&header, 1);
    unit->line_range = (uint8_t)take_fixed(&header, 1);
    unit->opcode_base = (uint8_t)take_fixed(&header, 1);
    if (!unit->line_range || !unit->opcode_base ||
        !span_slice(header.bytes, header.at, unit->opcode_base - 1U, &unit->operand_counts))
        return false;
    header.at += unit->operand_counts.size;
    Buffer folders = {0};
    BUFFER_PUSH(&folders, const char *, "");
    for (const char *folder; *(folder = take_string(&header));)
        BUFFER_PUSH(&folders, const char *, folder);
    unit->first_file = BUFFER_COUNT(&unit->table->files, SourceFile);
    for (const char *name; !header.failed && *(name = take_string(&header));) {
        uint64_t folder = take_leb128(&header, false);
        SourceFile file = {.modified = take_leb128(&header, false)};
        file.size = take_leb128(&header, false);
        if (folder < BUFFER_COUNT(&folders, const char *) &&
            unit->table->paths.size <= LINES_MAX_PATH_BYTES)
            add_file(unit->table, BUFFER_ITEMS(&folders, const char *)[folder], name, file);
        else
            header.failed = true;
    }
    buffer_clear(&folders);
    return !header.failed;
}

static bool is_users(const LineTable *table, const Row *row) {
    return row->line && !BUFFER_ITEMS(&table->files, SourceFile)[row->file].of_toolkit;
}

/* A row of the toolkit's becomes a copy of its caller, so chains hold only the user's lines. */
static void add_row(const Unit *unit, const Sequence *sequence) {
    LineTable *table = unit->table;
    if (!sequence->wanted)
        return;
    size_t count = BUFFER_COUNT(&table->rows, Row);
    Row row = {0};
    if (sequence->file - 1 < BUFFER_COUNT(&table->files, SourceFile) - unit->first_file &&
        sequence->line < UINT32_MAX) {
        row.file = (uint32_t)(unit->first_file + sequence->file - 1);
        row.line = (uint32_t)sequence->line;
    }
    if (sequence->caller - 1 < count - sequence->first_row) {
        uint32_t number = (uint32_t)(sequence->first_row + sequence->caller);
        const Row *caller = &BUFFER_ITEMS(&table->rows, Row)[number - 1];
        if (is_users(table, caller) && is_users(table, &row))
            row.caller = number;
        else if (is_users(table, caller))
            row = *caller;
    }
    buffer_append(&table->rows, &row, sizeof row);
    BUFFER_PUSH(&table->starts, Start, sequence->address, (uint32_t)count + 1);
}

static Sequence new_sequence(const Unit *unit) {
    return (Sequence){.file = 1, .line = 1, .first_row = BUFFER_COUNT(&unit->table->rows, Row)};
}

/* The first anchor at or after the cursor, if the cursor's bytes hold it. */
static const Anchor *next_anchor(const Buffer *anchors, const Cursor *cursor) {
    const Anchor *anchor = BUFFER_ITEMS(anchors, Anchor);
    size_t count = BUFFER_COUNT(anchors, Anchor), next = 0;
    BISECT(next, count, anchor[next].at < cursor->at);
    return next < count && anchor[next].at < cursor->bytes.size ? &anchor[next] : NULL;
}

static void set_address(const Unit *unit, Sequence *sequence, Cursor operand) {
    const Anchor *anchor = next_anchor(unit->anchors, &operand);
    sequence->wanted = anchor && anchor->at == operand.at;
    if (sequence->wanted)
        sequence->address = anchor->base;
}

static void run_extended(const Unit *unit, Sequence *sequence, Cursor operands) {
    switch (take_fixed(&operands, 1)) {
    case EXTENDED_END_SEQUENCE:
        /* First among its offset's rows, since another function may start there. */
        if (sequence->wanted)
            BUFFER_PUSH(&unit->table->starts, Start, .offset = sequence->address);
        *sequence = new_sequence(unit);
        break;
    case EXTENDED_SET_ADDRESS:
        set_address(unit, sequence, operands);
        break;
    case EXTENDED_SET_CALLER:
        sequence->caller = take_leb128(&operands, false);
        break;
    default:
        break;
    }
}

static void run_opcode(const Unit *unit, Sequence *sequence, Cursor *program) {
    unsigned opcode = (unsigned)take_fixed(program, 1);
    if (opcode >= unit->opcode_base) {
        unsigned special = opcode - unit->opcode_base;
        sequence->address += special / unit->line_range * unit->address_step;
        sequence->line += (uint64_t)(unit->line_base + (int)(special % unit->line_range));
        add_row(unit, sequence);
        return;
    }
    switch (opcode) {
    case OP_EXTENDED:
        run_extended(unit, sequence, take_part(program, take_leb128(program, false)));
        break;
    case OP_COPY:
        add_row(unit, sequence);
        break;
    case OP_ADVANCE_ADDRESS:
        sequence->address += take_leb128(program, false) * unit->address_step;
        break;
    case OP_ADVANCE_LINE:
        sequence->line += take_leb128(program, true);
        break;
    case OP_SET_FILE:
        sequence->file = take_leb128(program, false);
        break;
    case OP_ADD_LARGEST_STEP:
        sequence->address += (255U - unit->opcode_base) / unit->line_range * unit->address_step;
        break;
    case OP_ADVANCE_ADDRESS_FIXED:
        sequence->address += take_fixed(program, 2);
        break;
    default:
        for (unsigned i = 0; i < unit->operand_counts.data[opcode - 1]; i++)
            take_leb128(program, false);
    }
}

/* A sequence starts by setting its address, so those of other functions need not be run. */
static bool read_sequence(const Unit *unit, Cursor *program, uint64_t anchor_at) {
    enum {
        BEFORE_ADDRESS = 3 /* OP_EXTENDED, its length, and EXTENDED_SET_ADDRESS */
    };
    if (anchor_at < program->at + BEFORE_ADDRESS)
        return true;
    program->at = anchor_at - BEFORE_ADDRESS;
    Sequence sequence = new_sequence(unit);
    do
        run_opcode(unit, &sequence, program);
    while (sequence.wanted && !program->failed);
    return !program->failed;
}

static bool read_unit(LineTable *table, const Buffer *anchors, Cursor program) {
    const Anchor *anchor = next_anchor(anchors, &program);
    if (program.failed || !anchor)
        return !program.failed;
    const Anchor *end = BUFFER_ITEMS(anchors, Anchor) + BUFFER_COUNT(anchors, Anchor);
    Unit unit = {.table = table, .anchors = anchors};
    uint64_t version = take_fixed(&program, 2);
    bool sound = version >= 2 && version <= 4 &&
                 read_header(&unit, version, take_part(&program, take_fixed(&program, 4)));
    for (; sound && anchor < end && anchor->at < program.bytes.size; anchor++)
        sound = read_sequence(&unit, &program, anchor->at);
    return sound;
}

static void list_anchors(const Cubin *cubin, uint32_t lines, uint32_t code, Buffer *anchors) {
    for (uint32_t table = 1; table < cubin->section_count; table++) {
        const Elf64_Shdr *header = &cubin->sections[table];
        if ((header->sh_type != SHT_REL && header->sh_type != SHT_RELA) || header->sh_info != lines)
            continue;
        size_t size = header->sh_type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
        Elf64_Rela entry = {0};
        for (size_t at = 0; span_read(cubin_section_bytes(cubin, table), at, &entry, size);
             at += size) {
            uint64_t symbol = ELF64_R_SYM(entry.r_info);
            if (symbol < cubin->symbol_count && cubin->symbols[symbol].st_shndx == code &&
                (header->sh_type == SHT_RELA ||
                 span_read(cubin_section_bytes(cubin, lines), entry.r_offset, &entry.r_addend,
                           sizeof entry.r_addend)))
                BUFFER_PUSH(anchors, Anchor, entry.r_offset,
                            cubin->symbols[symbol].st_value + (uint64_t)entry.r_addend);
        }
    }
}

static int compare_anchors(const void *left, const void *right) {
    const Anchor *a = left, *b = right;
    return (a->at > b->at) - (a->at < b->at);
}

static int compare_starts(const void *left, const void *right) {
    const Start *a = left, *b = right;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

LineTable *lines_read(const Cubin *cubin, uint32_t section) {
    uint32_t lines = cubin_find_section(cubin, 0, ".debug_line");
    LineTable *table = lines ? calloc(1, sizeof *table) : NULL;
    if (!table)
        return NULL;
    Buffer anchors = {0};
    list_anchors(cubin, lines, section, &anchors);
    if (anchors.size)
        qsort(anchors.data, BUFFER_COUNT(&anchors, Anchor), sizeof(Anchor), compare_anchors);
    Cursor units = {.bytes = cubin_section_bytes(cubin, lines)};
    bool sound = !anchors.failed;
    while (sound && units.at < units.bytes.size)
        sound = read_unit(table, &anchors, take_part(&units, take_fixed(&units, 4)));
    buffer_clear(&anchors);
    if (!sound || !table->rows.size || table->rows.failed || table->starts.failed ||
        table->files.failed || table->paths.failed) {
        lines_free(table);
        return NULL;
    }
    qsort(table->starts.data, BUFFER_COUNT(&table->starts, Start), sizeof(Start), compare_starts);
    return table;
}

void lines_free(LineTable *table) {
    if (!table)
        return;
    buffer_clear(&table->rows);
    buffer_clear(&table->starts);
    buffer_clear(&table->files);
    buffer_clear(&table->paths);
    free(table);
}

uint32_t lines_find(const LineTable *table, uint32_t offset) {
    const Start *starts = BUFFER_ITEMS(&table->starts, Start);
    size_t after = 0;
    BISECT(after, BUFFER_COUNT(&table->starts, Start), starts[after].offset <= offset);
    uint32_t row = after ? starts[after - 1].row : 0;
    return row && BUFFER_ITEMS(&table->rows, Row)[row - 1].line ? row : 0;
}

LineRow lines_row(const LineTable *table, uint32_t row) {
    const Row *own = &BUFFER_ITEMS(&table->rows, Row)[row - 1];
    const SourceFile *file = &BUFFER_ITEMS(&table->files, SourceFile)[own->file];
    return (LineRow){.path = (const char *)table->paths.data + file->path_at,
                     .modified = file->modified,
                     .size = file->size,
                     .of_toolkit = file->of_toolkit,
                     .line = own->line,
                     .caller = own->caller};
}
