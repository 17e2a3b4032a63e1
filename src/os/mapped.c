#include "os/mapped.h"

#include "os/file.h"
#include "os/objects.h"

#include <link.h>

typedef ElfW(Phdr) Segment;

typedef struct {
    void (*visit)(const MappedObject *object, void *context);
    void *context;
} Visitor;

static int visit_object(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    const Visitor *visitor = context;
    visitor->visit(&(MappedObject){info->dlpi_name[0] ? info->dlpi_name : object_program_path(),
                                   info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum,
                                   info->dlpi_subs},
                   visitor->context);
    return 0;
}

void mapped_visit(void (*visit)(const MappedObject *object, void *context), void *context) {
    dl_iterate_phdr(visit_object, &(Visitor){visit, context});
}

static const Segment *segment_of(const MappedObject *object, unsigned index) {
    return (const Segment *)object->segments + index;
}

/* What was loaded from the file and can be read. */
static Span contents_of(const MappedObject *object, const Segment *segment) {
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_R))
        return (Span){0};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers */
    return (Span){(const uint8_t *)(object->base + segment->p_vaddr), segment->p_filesz};
}

bool mapped_file(const MappedObject *object, Span *file) {
    Status ignored;
    ElfW(Ehdr) header;
    Span segments;
    return file_map(object->path, file, &ignored) && span_read(*file, 0, &header, sizeof header) &&
           span_slice(*file, header.e_phoff, object->segment_count * sizeof(Segment), &segments) &&
           memcmp(segments.data, object->segments, segments.size) == 0;
}

bool mapped_part_of_file(const MappedObject *object, size_t offset, size_t size, Span *bytes) {
    for (unsigned i = 0; i < object->segment_count; i++) {
        const Segment *segment = segment_of(object, i);
        if (offset >= segment->p_offset &&
            span_slice(contents_of(object, segment), offset - segment->p_offset, size, bytes))
            return true;
    }
    return false;
}

Span mapped_rest_at(const MappedObject *object, const void *address) {
    for (unsigned i = 0; i < object->segment_count; i++) {
        Span contents = contents_of(object, segment_of(object, i));
        uintptr_t offset = (uintptr_t)address - (uintptr_t)contents.data;
        if (offset < contents.size)
            return (Span){address, contents.size - offset};
    }
    return (Span){0};
}

bool mapped_variables(const MappedObject *object, unsigned segment, Span *variables) {
    if (segment >= object->segment_count)
        return false;
    const Segment *header = segment_of(object, segment);
    *variables = header->p_flags & PF_W ? contents_of(object, header) : (Span){0};
    return true;
}
