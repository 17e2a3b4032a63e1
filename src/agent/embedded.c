#include "agent/embedded.h"

#include "agent/images.h"
#include "binary/elf_view.h"
#include "os/file.h"
#include "os/mapped.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct {
    Span image;
    size_t key_count;
} Indexed;

typedef struct Index {
    const void *object;
    unsigned sm;
    Buffer images; /* Indexed */
    Buffer keys;   /* uint64_t: the kernels of each image in turn, sorted */
    struct Index *next;
} Index;

typedef struct {
    unsigned sm;
    const void *within;
    const Buffer *keys;
    Buffer *found;
} Search;

static Index *indexes;

static void list_ptx_kernels(const char *ptx, Buffer *names) {
    while ((ptx = strstr(ptx, ".entry"))) {
        ptx += strlen(".entry");
        size_t blanks = strspn(ptx, " \t\r\n"), length = 0;
        ptx += blanks;
        while (isalnum((unsigned char)ptx[length]) || (ptx[length] && strchr("_$%", ptx[length])))
            length++;
        if (blanks && length) {
            buffer_append(names, ptx, length);
            buffer_extend(names, 1);
        }
    }
}

void code_list_kernels(CodeKind kind, Span code, Buffer *names) {
    Cubin cubin;
    Status ignored;
    if (kind == CODE_PTX) {
        list_ptx_kernels((const char *)code.data, names);
    } else if (cubin_open(code, &cubin, &ignored)) {
        for (uint32_t i = 1; i < cubin.symbol_count; i++)
            if (cubin_is_kernel(&cubin, i))
                buffer_append_string(names, cubin_symbol_name(&cubin, i));
        cubin_close(&cubin);
    }
}

static bool choose_entry(Span image, unsigned sm, CodeEntry *entry) {
    Buffer entries = {0};
    Status ignored;
    bool chosen = image_rank_entries(image, sm, &entries, &ignored);
    if (chosen)
        *entry = *BUFFER_ITEMS(&entries, CodeEntry);
    buffer_clear(&entries);
    return chosen;
}

static int compare_keys(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void index_image(Index *index, Span image, Buffer *unpacked) {
    CodeEntry entry;
    Status ignored;
    if (!choose_entry(image, index->sm, &entry))
        return;
    bool in_place = entry.kind == CODE_CUBIN && entry.packing == PACKING_RAW;
    Buffer names = {0};
    if (in_place || code_entry_unpack(&entry, unpacked, &ignored))
        code_list_kernels(entry.kind, in_place ? entry.payload : buffer_span(unpacked), &names);
    index->keys.failed |= names.failed || unpacked->failed;
    size_t count = 0;
    for (size_t at = 0; !names.failed && at < names.size; count++) {
        const char *name = (const char *)names.data + at;
        BUFFER_PUSH(&index->keys, uint64_t, name_key(name));
        at += strlen(name) + 1;
    }
    buffer_clear(&names);
    if (!count || index->keys.failed)
        return;
    qsort(index->keys.data + index->keys.size - count * sizeof(uint64_t), count, sizeof(uint64_t),
          compare_keys);
    BUFFER_PUSH(&index->images, Indexed, image, count);
}

/* Each fatbin that nvcc registers has a wrapper among the object's variables. */
static void list_by_wrappers(const MappedObject *object, Buffer *images) {
    Span variables;
    for (unsigned i = 0; mapped_variables(object, i, &variables); i++) {
        FatbinWrapper wrapper;
        for (size_t at = -(uintptr_t)variables.data % _Alignof(FatbinWrapper);
             span_read(variables, at, &wrapper, sizeof wrapper); at += _Alignof(FatbinWrapper)) {
            if (wrapper.magic != FATBIN_WRAPPER_MAGIC)
                continue;
            Span rest = mapped_rest_at(object, wrapper.container), image;
            uint32_t magic;
            uint64_t header[2];
            if (span_read(rest, 0, header, sizeof header) &&
                span_read(rest, 0, &magic, sizeof magic) && magic == FATBIN_MAGIC &&
                span_slice(rest, 0, image_at(rest.data).size, &image))
                buffer_append(images, &image, sizeof image);
        }
    }
}

/* The section table is only in the file, which may be gone, or another by now. */
static void list_images(const MappedObject *object, Buffer *images) {
    Span file, section;
    ElfView elf;
    Status ignored;
    bool listed =
        mapped_file(object, &file) && elf_view_init(&elf, file, &ignored) && elf.section_count &&
        elf_view_find_section(&elf, ".nv_fatbin", &section, &ignored) &&
        (!section.size ||
         (mapped_part_of_file(object, (size_t)(section.data - file.data), section.size, &section) &&
          image_list_in_section(section, images, &ignored)));
    file_unmap(file);
    if (!listed) {
        images->size = 0;
        list_by_wrappers(object, images);
    }
}

static void index_free(Index *index) {
    buffer_clear(&index->images);
    buffer_clear(&index->keys);
    free(index);
}

/* Another object may have taken the place of one that was unloaded. */
static void forget_after_unloads(uint64_t unload_count) {
    static uint64_t known_count;
    for (Index *next; indexes && known_count != unload_count; indexes = next) {
        next = indexes->next;
        index_free(indexes);
    }
    known_count = unload_count;
}

static const Index *index_of(const MappedObject *object, unsigned sm) {
    forget_after_unloads(object->unload_count);
    Index *index = indexes;
    while (index && (index->object != object->segments || index->sm != sm))
        index = index->next;
    if (index || !(index = calloc(1, sizeof *index)))
        return index;
    *index = (Index){.object = object->segments, .sm = sm, .next = indexes};
    Buffer images = {0}, unpacked = {0};
    list_images(object, &images);
    for (size_t i = 0; i < BUFFER_COUNT(&images, Span); i++)
        index_image(index, BUFFER_ITEMS(&images, Span)[i], &unpacked);
    bool whole = !images.failed && !index->images.failed && !index->keys.failed;
    buffer_clear(&images);
    buffer_clear(&unpacked);
    if (whole)
        return indexes = index;
    index_free(index);
    return NULL;
}

static bool has_all(const uint64_t *keys, size_t count, const Buffer *wanted) {
    for (size_t i = 0; i < BUFFER_COUNT(wanted, uint64_t); i++)
        if (!bsearch(&BUFFER_ITEMS(wanted, uint64_t)[i], keys, count, sizeof *keys, compare_keys))
            return false;
    return true;
}

static void add_found(const Search *search, Span image, const char *path) {
    CodeEntry entry = {0};
    Status ignored;
    Embedded found = {.image = image, .path = strdup(path)};
    bool whole = found.path && choose_entry(image, search->sm, &entry) &&
                 code_entry_unpack(&entry, &found.code, &ignored);
    found.kind = entry.kind;
    if (whole)
        buffer_append(search->found, &found, sizeof found);
    if (!whole || search->found->failed) {
        search->found->failed = true;
        free(found.path);
        buffer_clear(&found.code);
    }
}

static void search_object(const MappedObject *object, void *context) {
    const Search *search = context;
    if (search->within && !mapped_rest_at(object, search->within).size)
        return;
    const Index *index = index_of(object, search->sm);
    search->found->failed |= !index;
    for (size_t i = 0, first = 0; index && i < BUFFER_COUNT(&index->images, Indexed); i++) {
        const Indexed *indexed = &BUFFER_ITEMS(&index->images, Indexed)[i];
        if (has_all(BUFFER_ITEMS(&index->keys, uint64_t) + first, indexed->key_count, search->keys))
            add_found(search, indexed->image, object->path);
        first += indexed->key_count;
    }
}

bool embedded_find(unsigned sm, const void *within, const Buffer *keys, Buffer *found) {
    mapped_visit(search_object, &(Search){sm, within, keys, found});
    return !found->failed;
}

void embedded_clear(Buffer *found) {
    for (size_t i = 0; i < BUFFER_COUNT(found, Embedded); i++) {
        free(BUFFER_ITEMS(found, Embedded)[i].path);
        buffer_clear(&BUFFER_ITEMS(found, Embedded)[i].code);
    }
    buffer_clear(found);
}
