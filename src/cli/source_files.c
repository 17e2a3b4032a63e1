#include "cli/source_files.h"

#include <sys/stat.h>

#include "cli/output.h"
#include "os/file.h"
#include "store/source_text.h"

#define MAX_FILE_BYTES (64 << 20)

static SourceState compare(const StoredFile *file) {
    struct stat facts;
    if (stat(file->path, &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_size > MAX_FILE_BYTES)
        return SOURCE_MISSING;
    if (file->size && file->size != (uint64_t)facts.st_size)
        return SOURCE_CHANGED;
    return file->size && file->modified == (uint64_t)facts.st_mtime ? SOURCE_MATCHES
                                                                    : SOURCE_UNVERIFIED;
}

static SourceState find_likely(const StoredFile *file, Buffer *contents) {
    SourceState state = compare(file);
    Span mapped;
    Status ignored;
    if (state < SOURCE_UNVERIFIED)
        return state;
    if (!file_map(file->path, &mapped, &ignored))
        return SOURCE_MISSING;
    buffer_append(contents, mapped.data, mapped.size);
    file_unmap(mapped);
    return state;
}

/* A recording from elsewhere must not draw just any file of this machine into a report. */
static SourceState find_exact(const StoredFile *file, Buffer *contents) {
    return compare(file) == SOURCE_MATCHES ? find_likely(file, contents) : SOURCE_MISSING;
}

void source_files_store(const char *recording, bool here) {
    Status status;
    if (!source_text_store(recording, here ? find_likely : find_exact, &status))
        output_message("the recording holds no source text: %s", status.message);
}

void source_files_lend(Recording *recording) {
    source_text_lend(recording, find_exact);
}
