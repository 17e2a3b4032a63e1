/* What an image holds: the entries of a fatbin container, or the one of a bare cubin or PTX. */
#include "binary/fatbin.h"

#include <ar.h>
#include <ctype.h>

#include "binary/elf_view.h"

typedef struct {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t entries_size;
} ContainerHeader;

/* The start of an entry's header, which may be longer. */
typedef struct {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t padded_size;
    uint32_t packed_size, options_offset;
    uint16_t format_minor, format_major;
    uint32_t sm;
    uint32_t name_offset, name_size;
    uint64_t flags, reserved, unpacked_size;
} EntryHeader;
_Static_assert(sizeof(EntryHeader) == 64, "the layout is NVIDIA's");

enum {
    ENTRY_PTX = 1,
    ENTRY_CUBIN = 2
};

enum {
    FLAG_DEBUG = 0x2,
    FLAG_OLD_COMPRESSION = 0x1000,
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_SCRAMBLED = 0x10000,
    FLAG_EXACT_CHIP = 0x100000,
    FLAG_FAMILY = 0x200000,
    FLAG_FINALIZABLE = 0x1000000,
};

static bool starts_with(Span bytes, const void *prefix, size_t size) {
    return bytes.size >= size && memcmp(bytes.data, prefix, size) == 0;
}

static bool is_container(Span image) {
    return starts_with(image, &(uint32_t){FATBIN_MAGIC}, sizeof(uint32_t));
}

static Span span_after(Span span, size_t count) {
    return (Span){span.data + count, span.size - count};
}

/* `bytes` may go on after the container. */
static bool split_container(Span bytes, Span *container, Span *entries, Status *status) {
    ContainerHeader header;
    if (!span_read(bytes, 0, &header, sizeof header) || header.header_size < sizeof header ||
        !span_slice(bytes, header.header_size, header.entries_size, entries))
        return status_fail(status, "a fatbin container is damaged or cut short");
    if (header.version != 1)
        return status_fail(status, "fatbin version %u is not known", header.version);
    *container = (Span){bytes.data, header.header_size + entries->size};
    return true;
}

static Packing packing_of(uint64_t flags) {
    switch (flags & (FLAG_OLD_COMPRESSION | FLAG_LZ4 | FLAG_ZSTD | FLAG_SCRAMBLED)) {
    case 0:
        return PACKING_RAW;
    case FLAG_LZ4:
        return PACKING_LZ4;
    case FLAG_ZSTD:
        return PACKING_ZSTD;
    default:
        return PACKING_UNKNOWN;
    }
}

/* Takes the first entry off `rest`. */
static bool take_entry(Span *rest, CodeEntry *entry) {
    EntryHeader header;
    Span padded;
    if (!span_read(*rest, 0, &header, sizeof header) || header.header_size < sizeof header ||
        !span_slice(*rest, header.header_size, header.padded_size, &padded))
        return false;
    Span whole_header = {rest->data, header.header_size};
    *rest = span_after(*rest, header.header_size + padded.size);
    *entry = (CodeEntry){
        .kind = header.kind == ENTRY_CUBIN ? CODE_CUBIN
                : header.kind == ENTRY_PTX ? CODE_PTX
                                           : CODE_OTHER,
        .packing = packing_of(header.flags),
        .sm = header.sm,
        .exact_chip = header.flags & FLAG_EXACT_CHIP,
        .family_only = header.flags & FLAG_FAMILY,
        .finalizable = header.flags & FLAG_FINALIZABLE,
        .debug = header.flags & FLAG_DEBUG,
        .header = whole_header,
        .payload = padded,
        .unpacked_size = padded.size,
    };
    uint32_t options[2]; /* offset and size */
    if (entry->kind == CODE_PTX && header.options_offset &&
        span_read(whole_header, header.options_offset, options, sizeof options))
        span_slice(whole_header, options[0], options[1], &entry->ptxas_options);
    if (entry->packing != PACKING_LZ4 && entry->packing != PACKING_ZSTD)
        return true;
    /* Neither decoder accepts the padding. */
    entry->unpacked_size = header.unpacked_size;
    return span_slice(padded, 0, header.packed_size, &entry->payload);
}

static bool list_container(Span image, Buffer *entries, Status *status) {
    Span container, rest;
    if (!split_container(image, &container, &rest, status))
        return false;
    size_t size_before = entries->size;
    for (size_t count = 0; rest.size; count++) {
        CodeEntry entry;
        if (count == FATBIN_MAX_ENTRIES || !take_entry(&rest, &entry)) {
            entries->size = size_before;
            return count == FATBIN_MAX_ENTRIES
                       ? status_fail(status, "a fatbin is over the limit of %d entries",
                                     FATBIN_MAX_ENTRIES)
                       : status_fail(status, "a fatbin entry is damaged or cut short");
        }
        buffer_append(entries, &entry, sizeof entry);
    }
    return true;
}

/* CUDA 13 marks an "a" target only in .nv.compat, whose records are laid out like .nv.info's. */
static bool compat_says_exact_chip(Span compat) {
    enum {
        FORMAT_SIZED = 4,
        ATTRIBUTE_EXACT_CHIP = 9
    };
    struct {
        uint8_t format, attribute;
        uint16_t value;
    } record;
    for (size_t at = 0; span_read(compat, at, &record, sizeof record); at += sizeof record) {
        if (record.format == FORMAT_SIZED)
            at += record.value;
        else if (record.attribute == ATTRIBUTE_EXACT_CHIP)
            return record.value & 0xff;
    }
    return false;
}

static bool read_cubin_target(Span image, CodeEntry *entry, Status *status) {
    ElfView elf;
    Span compat;
    if (!elf_view_init(&elf, image, status))
        return false;
    if (elf.header.e_machine != EM_CUDA)
        return status_fail(status, "this ELF file is host code, not a cubin");
    if (!elf_view_find_section(&elf, ".nv.compat", &compat, status))
        return false;
    uint32_t flags = elf.header.e_flags;
    bool old_layout = elf.header.e_ident[EI_ABIVERSION] < 8;
    entry->kind = CODE_CUBIN;
    entry->sm = (old_layout ? flags : flags >> 8) & 0xff;
    entry->exact_chip = (flags & (old_layout ? 0x800 : 0x8)) || compat_says_exact_chip(compat);
    return true;
}

static Span skip_past(Span text, const char *end) {
    const uint8_t *found = memmem(text.data, text.size, end, strlen(end));
    return span_after(text, found ? (size_t)(found - text.data) + strlen(end) : text.size);
}

static Span skip_blanks_and_comments(Span text) {
    while (text.size) {
        if (isspace(text.data[0]))
            text = span_after(text, 1);
        else if (starts_with(text, "//", 2))
            text = skip_past(text, "\n");
        else if (starts_with(text, "/*", 2))
            text = skip_past(span_after(text, 2), "*/");
        else
            break;
    }
    return text;
}

/* Takes the next directive, number or name off the text; commas only separate. */
static Span take_word(Span *text) {
    *text = skip_blanks_and_comments(*text);
    if (starts_with(*text, ",", 1))
        *text = skip_blanks_and_comments(span_after(*text, 1));
    Span word = {text->data, 0};
    while (word.size < text->size && (isalnum(word.data[word.size]) ||
                                      word.data[word.size] == '.' || word.data[word.size] == '_'))
        word.size++;
    if (word.size)
        *text = span_after(*text, word.size);
    return word;
}

static bool word_is(Span word, const char *expected) {
    return word.size == strlen(expected) && starts_with(word, expected, word.size);
}

static bool is_ptx(Span text) {
    return word_is(take_word(&text), ".version");
}

/* PTX must begin ".version N.N .target LIST", and one item of the list is the architecture. */
static bool read_ptx_target(Span text, CodeEntry *entry, Status *status) {
    take_word(&text);
    take_word(&text);
    bool in_list = word_is(take_word(&text), ".target");
    while (in_list) {
        Span word = take_word(&text);
        in_list = word.size && word.data[0] != '.';
        if (!starts_with(word, "sm_", 3) && !starts_with(word, "compute_", 8))
            continue;
        Span number = skip_past(word, "_");
        for (; number.size && isdigit(number.data[0]) && entry->sm < 1000;
             number = span_after(number, 1))
            entry->sm = 10 * entry->sm + (number.data[0] - '0');
        entry->kind = CODE_PTX;
        entry->exact_chip = word_is(number, "a");
        entry->family_only = word_is(number, "f");
        if (entry->sm)
            return true;
    }
    return status_fail(status, "the PTX names no target architecture");
}

static bool list_bare_code(Span image, Buffer *entries, Status *status) {
    CodeEntry entry = {.packing = PACKING_RAW, .payload = image, .unpacked_size = image.size};
    bool read = elf_view_has_magic(image) ? read_cubin_target(image, &entry, status)
                : is_ptx(image)           ? read_ptx_target(image, &entry, status)
                                : status_fail(status, "the image is no fatbin, cubin or PTX");
    if (read)
        buffer_append(entries, &entry, sizeof entry);
    return read;
}

bool image_list_entries(Span image, Buffer *entries, Status *status) {
    if (!(is_container(image) ? list_container : list_bare_code)(image, entries, status))
        return false;
    return !entries->failed || status_no_memory(status);
}

/* New code goes in unpacked. Returns whether there was any. */
static bool append_entry(const CodeEntry *entry, EntryRewriter rewrite, Buffer *container) {
    EntryHeader header;
    memcpy(&header, entry->header.data, sizeof header);
    Buffer code = {0};
    bool changed = rewrite(entry, &code);
    if (changed) {
        buffer_align(&code, 8);
        header.padded_size = code.size;
        header.packed_size = 0;
        header.unpacked_size = 0;
        header.flags &= ~(uint64_t)(FLAG_LZ4 | FLAG_ZSTD);
    }
    buffer_append(container, &header, sizeof header);
    buffer_append(container, entry->header.data + sizeof header,
                  entry->header.size - sizeof header);
    buffer_append(container, changed ? code.data : entry->payload.data, header.padded_size);
    container->failed |= code.failed;
    buffer_clear(&code);
    return changed;
}

bool image_rewrite(Span image, EntryRewriter rewrite, Buffer *rewritten) {
    Buffer list = {0};
    Status ignored;
    bool listed = image_list_entries(image, &list, &ignored), changed = false;
    const CodeEntry *entries = BUFFER_ITEMS(&list, CodeEntry);
    if (listed && is_container(image)) {
        BUFFER_PUSH(rewritten, ContainerHeader, FATBIN_MAGIC, 1, sizeof(ContainerHeader), 0);
        for (size_t i = 0; i < BUFFER_COUNT(&list, CodeEntry); i++)
            changed |= append_entry(&entries[i], rewrite, rewritten);
        if (!rewritten->failed)
            BUFFER_ITEMS(rewritten, ContainerHeader)->entries_size =
                rewritten->size - sizeof(ContainerHeader);
    } else if (listed) {
        changed = rewrite(entries, rewritten);
    }
    buffer_clear(&list);
    return changed && !rewritten->failed;
}

bool image_list_in_section(Span section, Buffer *images, Status *status) {
    while (section.size) {
        /* The linker pads between the containers of different objects. */
        if (!section.data[0]) {
            section = span_after(section, 1);
            continue;
        }
        Span container, entries;
        if (!is_container(section))
            return status_fail(status, "a fatbin section holds something other than containers");
        if (!split_container(section, &container, &entries, status))
            return false;
        buffer_append(images, &container, sizeof container);
        section = span_after(section, container.size);
    }
    return !images->failed || status_no_memory(status);
}

static bool list_whole_file(Span file, Buffer *images, Status *status) {
    buffer_append(images, &file, sizeof file);
    return !images->failed || status_no_memory(status);
}

static bool list_in_elf(Span file, Buffer *images, Status *status) {
    ElfView elf;
    Span section;
    if (!elf_view_init(&elf, file, status))
        return false;
    if (elf.header.e_machine == EM_CUDA)
        return list_whole_file(file, images, status);
    return elf_view_find_section(&elf, ".nv_fatbin", &section, status) &&
           image_list_in_section(section, images, status);
}

static bool list_in_archive(Span file, Buffer *images, Status *status) {
    struct ar_hdr header;
    for (uint64_t at = SARMAG; at < file.size;) {
        uint64_t size = 0;
        Span member;
        bool intact = span_read(file, at, &header, sizeof header) &&
                      memcmp(header.ar_fmag, ARFMAG, sizeof header.ar_fmag) == 0;
        for (size_t i = 0; intact && i < sizeof header.ar_size && header.ar_size[i] != ' '; i++) {
            intact = isdigit((unsigned char)header.ar_size[i]);
            size = 10 * size + (header.ar_size[i] - '0');
        }
        if (!intact || !span_slice(file, at + sizeof header, size, &member))
            return status_fail(status, "the static library is damaged or cut short");
        if (elf_view_has_magic(member) && !list_in_elf(member, images, status))
            return false;
        at += sizeof header + round_up(size, 2);
    }
    return true;
}

bool image_list_in_file(Span file, Buffer *images, Status *status) {
    if (elf_view_has_magic(file))
        return list_in_elf(file, images, status);
    if (starts_with(file, ARMAG, SARMAG))
        return list_in_archive(file, images, status);
    if (is_container(file))
        return image_list_in_section(file, images, status);
    if (is_ptx(file))
        return list_whole_file(file, images, status);
    return status_fail(status, "the file is no program, library, object, fatbin, cubin or PTX");
}

/* No magic holds a zero byte, so strncmp cannot read past the end of a short text. */
static bool points_to_magic(const void *pointer, uint32_t magic) {
    return strncmp(pointer, (const char *)&magic, sizeof magic) == 0;
}

Span image_at(const void *pointer) {
    if (pointer && points_to_magic(pointer, FATBIN_WRAPPER_MAGIC))
        memcpy(&pointer, (const char *)pointer + offsetof(FatbinWrapper, container),
               sizeof pointer);
    if (!pointer)
        return (Span){0};
    if (points_to_magic(pointer, FATBIN_MAGIC)) {
        ContainerHeader header;
        memcpy(&header, pointer, sizeof header);
        return (Span){pointer, header.header_size + header.entries_size};
    }
    if (strncmp(pointer, ELFMAG, SELFMAG) == 0)
        return (Span){pointer, elf_view_size_at(pointer)};
    return (Span){pointer, strlen(pointer) + 1};
}
