/* Writing an edited cubin: what was left out goes, and all that remains is renumbered. */
#include "binary/attributes.h"
#include "binary/cubin_edit.h"

#include <stdlib.h>

/* The top byte of e_flags is the number of .note.nv.cuinfo. Drivers have been seen to do without
 * it, but not for the architectures that have Mercury code. */
#define NOTE_SECTION_SHIFT 24

typedef struct {
    CubinEdit *edit;
    uint32_t section_count, symbol_count;
    uint32_t *new_section, *new_symbol; /* 0 for one left out */
    Buffer symbol_names;
} Writer;

static uint32_t intern(Buffer *names, const char *name) {
    if (!names->size)
        buffer_extend(names, 1);
    if (!name || !*name)
        return 0;
    uint32_t offset = (uint32_t)names->size;
    buffer_append_string(names, name);
    return offset;
}

static uint32_t new_symbol(const Writer *writer, uint32_t symbol) {
    return symbol < writer->symbol_count ? writer->new_symbol[symbol] : 0;
}

static bool is_relocation_table(const Elf64_Shdr *header) {
    return header->sh_type == SHT_REL || header->sh_type == SHT_RELA;
}

static uint32_t rela_table_for(CubinEdit *edit, uint32_t section) {
    for (uint32_t i = 1; i < BUFFER_COUNT(&edit->sections, EditedSection); i++) {
        const Elf64_Shdr *header = &cubin_edit_section(edit, i)->header;
        if (header->sh_type == SHT_RELA && header->sh_info == section)
            return i;
    }
    return cubin_edit_add_section(edit, NULL,
                                  (Elf64_Shdr){.sh_type = SHT_RELA,
                                               .sh_flags = SHF_INFO_LINK,
                                               .sh_link = edit->source->symbol_table,
                                               .sh_info = section,
                                               .sh_addralign = 8,
                                               .sh_entsize = sizeof(Elf64_Rela)});
}

/* Keeps exactly the relocation tables that have entries, and empties them for refilling. */
static void choose_relocation_tables(CubinEdit *edit) {
    for (uint32_t i = 1; i < BUFFER_COUNT(&edit->sections, EditedSection); i++) {
        if (is_relocation_table(&cubin_edit_section(edit, i)->header)) {
            cubin_edit_section(edit, i)->kept = false;
            cubin_edit_replace(edit, i, &(Buffer){0});
        }
    }
    Relocation *relocations = BUFFER_ITEMS(&edit->relocations, Relocation);
    for (size_t i = 0; i < BUFFER_COUNT(&edit->relocations, Relocation); i++) {
        if (!cubin_edit_section(edit, relocations[i].section)->kept)
            continue;
        if (!relocations[i].table)
            relocations[i].table = rela_table_for(edit, relocations[i].section);
        cubin_edit_section(edit, relocations[i].table)->kept = true;
    }
}

static bool fill_relocation_tables(Writer *writer, Status *status) {
    CubinEdit *edit = writer->edit;
    for (size_t i = 0; i < BUFFER_COUNT(&edit->relocations, Relocation); i++) {
        const Relocation *relocation = &BUFFER_ITEMS(&edit->relocations, Relocation)[i];
        if (!writer->new_section[relocation->section])
            continue;
        uint32_t symbol = new_symbol(writer, relocation->symbol);
        if (relocation->symbol && !symbol)
            return status_fail(status, "it refers to %s, which the twin lacks",
                               cubin_edit_symbol(edit, relocation->symbol)->name);
        EditedSection *table = cubin_edit_section(edit, relocation->table);
        Elf64_Rela entry = {relocation->offset, ELF64_R_INFO(symbol, relocation->type),
                            relocation->addend};
        buffer_append(&table->changed, &entry,
                      table->header.sh_type == SHT_REL ? sizeof(Elf64_Rel) : sizeof entry);
    }
    return true;
}

static bool renumber_attributes(Writer *writer, uint32_t section, Status *status) {
    Buffer records = {0};
    Attribute attribute;
    Span rest = cubin_edit_bytes(writer->edit, section);
    while (attribute_next(&rest, &attribute)) {
        LayoutKind kind = attribute_layout(&attribute).kind;
        if (kind == LAYOUT_UNKNOWN) {
            buffer_clear(&records);
            return status_fail(status, "its cubin has an attribute that is not known (0x%02x)",
                               attribute.id);
        }
        size_t symbols =
            kind == LAYOUT_SYMBOLS ? attribute_word_count(&attribute) : kind == LAYOUT_SYMBOL_FIRST;
        if (kind == LAYOUT_SYMBOL_FIRST && !new_symbol(writer, attribute_word(&attribute, 0)))
            continue;
        uint32_t *words = attribute_append(&records, &attribute);
        for (size_t i = 0; words && i < symbols; i++)
            words[i] = new_symbol(writer, words[i]);
    }
    bool whole = rest.size == 0;
    cubin_edit_replace(writer->edit, section, &records);
    return whole || status_fail(status, "its cubin's attributes are cut short");
}

/* The call graph is pairs in four lists, each led by (0, -n): calls, functions whose address is
 * taken, indirect calls, and references to functions. In the middle two, as in the prototype
 * table, the second word is the offset of a signature among the symbols' names. */
static void renumber_pairs(Writer *writer, uint32_t section) {
    const Cubin *source = writer->edit->source;
    Span names = cubin_section_bytes(source, source->sections[source->symbol_table].sh_link);
    Span pairs = cubin_edit_bytes(writer->edit, section);
    bool signatures = true;
    Buffer renumbered = {0};
    uint32_t pair[2];
    for (size_t at = 0; span_read(pairs, at, pair, sizeof pair); at += sizeof pair) {
        if (!pair[0]) {
            signatures = pair[1] == (uint32_t)-2 || pair[1] == (uint32_t)-3;
        } else {
            pair[0] = new_symbol(writer, pair[0]);
            if (!pair[0] || (!signatures && !new_symbol(writer, pair[1])))
                continue;
            pair[1] = signatures ? intern(&writer->symbol_names, span_string(names, pair[1]))
                                 : new_symbol(writer, pair[1]);
        }
        buffer_append(&renumbered, pair, sizeof pair);
    }
    cubin_edit_replace(writer->edit, section, &renumbered);
}

static void write_symbols(Writer *writer) {
    CubinEdit *edit = writer->edit;
    Elf64_Shdr *header = &cubin_edit_section(edit, edit->source->symbol_table)->header;
    uint32_t first_global = 0;
    Buffer table = {0};
    for (uint32_t i = 0; i < writer->symbol_count; i++) {
        EditedSymbol symbol = *cubin_edit_symbol(edit, i);
        if (i && symbol.entry.st_shndx && !writer->new_section[symbol.entry.st_shndx])
            continue;
        writer->new_symbol[i] = (uint32_t)BUFFER_COUNT(&table, Elf64_Sym);
        first_global += i < header->sh_info || ELF64_ST_BIND(symbol.entry.st_info) == STB_LOCAL;
        symbol.entry.st_name = intern(&writer->symbol_names, symbol.name);
        symbol.entry.st_shndx = (uint16_t)writer->new_section[symbol.entry.st_shndx];
        buffer_append(&table, &symbol.entry, sizeof symbol.entry);
    }
    header->sh_info = first_global;
    cubin_edit_replace(edit, edit->source->symbol_table, &table);
}

static bool keeps_tables(const Writer *writer) {
    const Cubin *source = writer->edit->source;
    return writer->new_section[source->header.e_shstrndx] &&
           writer->new_section[source->symbol_table] &&
           writer->new_section[source->sections[source->symbol_table].sh_link];
}

static bool renumber_contents(Writer *writer, Status *status) {
    if (!keeps_tables(writer))
        return status_fail(status, "its cubin's tables of names and symbols are damaged");
    write_symbols(writer);
    for (uint32_t i = 1; i < writer->section_count; i++) {
        uint32_t type = cubin_edit_section(writer->edit, i)->header.sh_type;
        if (!writer->new_section[i])
            continue;
        if (type == SHT_CUDA_CALLGRAPH || type == SHT_CUDA_PROTOTYPE)
            renumber_pairs(writer, i);
        else if (type == SHT_CUDA_INFO && !renumber_attributes(writer, i, status))
            return false;
    }
    return fill_relocation_tables(writer, status);
}

static void write_names(Writer *writer) {
    CubinEdit *edit = writer->edit;
    const Cubin *source = edit->source;
    uint32_t symbol_names = source->sections[source->symbol_table].sh_link;
    Buffer own = {0};
    Buffer *names = symbol_names == source->header.e_shstrndx ? &writer->symbol_names : &own;
    for (uint32_t i = 1; i < writer->section_count; i++) {
        EditedSection *section = cubin_edit_section(edit, i);
        if (!writer->new_section[i])
            continue;
        section->header.sh_name = intern(names, section->name ? section->name : ".rela");
        if (!section->name && !names->failed) {
            names->size--;
            buffer_append_string(names, cubin_edit_section(edit, section->header.sh_info)->name);
        }
    }
    cubin_edit_replace(edit, source->header.e_shstrndx, &own);
    cubin_edit_replace(edit, symbol_names, &writer->symbol_names);
}

static void renumber_header(const Writer *writer, Elf64_Shdr *header) {
    const uint32_t symbol_mask = (1U << CODE_SYMBOL_BITS) - 1;
    header->sh_link = writer->new_section[header->sh_link];
    if (header->sh_flags & SHF_EXECINSTR)
        header->sh_info =
            (header->sh_info & ~symbol_mask) | new_symbol(writer, header->sh_info & symbol_mask);
    else if (header->sh_type != SHT_SYMTAB && header->sh_info < writer->section_count)
        header->sh_info = writer->new_section[header->sh_info];
}

/* Like ptxas, one segment for each run of loaded sections with the same rights. */
static void cover_with_segment(Buffer *segments, const Elf64_Shdr *header, bool follows_loaded) {
    uint32_t rights = PF_R | (header->sh_flags & SHF_WRITE ? PF_W : 0) |
                      (header->sh_flags & SHF_EXECINSTR ? PF_X : 0);
    size_t count = BUFFER_COUNT(segments, Elf64_Phdr);
    if (!follows_loaded || !count ||
        BUFFER_ITEMS(segments, Elf64_Phdr)[count - 1].p_flags != rights)
        BUFFER_PUSH(segments, Elf64_Phdr, .p_type = PT_LOAD, .p_flags = rights,
                    .p_offset = header->sh_offset, .p_align = 8);
    if (segments->failed)
        return;
    Elf64_Phdr *last = &BUFFER_ITEMS(segments, Elf64_Phdr)[BUFFER_COUNT(segments, Elf64_Phdr) - 1];
    if (header->sh_type == SHT_NOBITS) {
        last->p_memsz += header->sh_size;
    } else {
        uint64_t size = header->sh_offset + header->sh_size - last->p_offset;
        last->p_memsz += size - last->p_filesz;
        last->p_filesz = size;
    }
}

static bool write_file(const Writer *writer, Buffer *file) {
    Buffer headers = {0}, segments = {0};
    buffer_extend(file, sizeof(Elf64_Ehdr));
    buffer_extend(&headers, sizeof(Elf64_Shdr));
    bool follows_loaded = false, failed = false;
    for (uint32_t i = 1; i < writer->section_count; i++) {
        if (!writer->new_section[i])
            continue;
        failed |= cubin_edit_section(writer->edit, i)->changed.failed;
        Elf64_Shdr header = cubin_edit_section(writer->edit, i)->header;
        Span bytes = cubin_edit_bytes(writer->edit, i);
        renumber_header(writer, &header);
        buffer_align(file, header.sh_addralign);
        header.sh_offset = file->size;
        if (header.sh_type != SHT_NOBITS)
            header.sh_size = bytes.size;
        buffer_append(file, bytes.data, bytes.size);
        buffer_append(&headers, &header, sizeof header);
        if (header.sh_flags & SHF_ALLOC)
            cover_with_segment(&segments, &header, follows_loaded);
        follows_loaded = header.sh_flags & SHF_ALLOC;
    }

    Elf64_Ehdr header = writer->edit->source->header;
    uint32_t note = header.e_flags >> NOTE_SECTION_SHIFT;
    if (cubin_has_mercury(writer->edit->source) && note < writer->section_count)
        header.e_flags ^= (note ^ writer->new_section[note]) << NOTE_SECTION_SHIFT;
    buffer_align(file, 8);
    header.e_shoff = file->size;
    header.e_shnum = (uint16_t)BUFFER_COUNT(&headers, Elf64_Shdr);
    header.e_shstrndx = (uint16_t)writer->new_section[header.e_shstrndx];
    buffer_append(file, headers.data, headers.size);
    header.e_phoff = file->size;
    header.e_phentsize = sizeof(Elf64_Phdr);
    header.e_phnum = (uint16_t)(BUFFER_COUNT(&segments, Elf64_Phdr) + 2);
    uint64_t table_size = header.e_phnum * sizeof(Elf64_Phdr);
    BUFFER_PUSH(file, Elf64_Phdr, PT_PHDR, PF_R, header.e_phoff, 0, 0, table_size, table_size, 8);
    BUFFER_PUSH(file, Elf64_Phdr, PT_LOAD, PF_R, header.e_phoff, 0, 0, table_size, table_size, 8);
    buffer_append(file, segments.data, segments.size);
    failed |= file->failed || headers.failed || segments.failed;
    if (!failed)
        memcpy(file->data, &header, sizeof header);
    buffer_clear(&headers);
    buffer_clear(&segments);
    return !failed;
}

bool cubin_edit_write(CubinEdit *edit, Buffer *cubin, Status *status) {
    choose_relocation_tables(edit);
    Writer writer = {.edit = edit,
                     .section_count = (uint32_t)BUFFER_COUNT(&edit->sections, EditedSection),
                     .symbol_count = (uint32_t)BUFFER_COUNT(&edit->symbols, EditedSymbol)};
    writer.new_section = calloc(writer.section_count, sizeof(uint32_t));
    writer.new_symbol = calloc(writer.symbol_count, sizeof(uint32_t));
    bool written = (writer.new_section && writer.new_symbol && !edit->sections.failed &&
                    !edit->symbols.failed && !edit->relocations.failed) ||
                   status_no_memory(status);
    for (uint32_t i = 1, next = 1; written && i < writer.section_count; i++)
        if (cubin_edit_section(edit, i)->kept)
            writer.new_section[i] = next++;
    written = written && renumber_contents(&writer, status);
    if (written) {
        write_names(&writer);
        written = write_file(&writer, cubin) || status_no_memory(status);
    }
    free(writer.new_section);
    free(writer.new_symbol);
    buffer_clear(&writer.symbol_names);
    return written;
}
