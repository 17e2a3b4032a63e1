/* Unpacks an evenly spaced sample of a file's cubins for one architecture, as FOLDER/N.cubin;
 * or, if SM is "ptx", of its PTX. */
#include "binary/fatbin.h"
#include "os/file.h"

#include <stdio.h>
#include <stdlib.h>

static bool list_cubins(Span file, unsigned sm, Buffer *cubins, Status *status) {
    Buffer images = {0}, entries = {0};
    bool listed = image_list_in_file(file, &images, status);
    for (size_t i = 0; listed && i < BUFFER_COUNT(&images, Span); i++)
        listed = image_list_entries(BUFFER_ITEMS(&images, Span)[i], &entries, status);
    for (size_t i = 0; i < BUFFER_COUNT(&entries, CodeEntry); i++) {
        const CodeEntry *entry = &BUFFER_ITEMS(&entries, CodeEntry)[i];
        if (sm ? entry->kind == CODE_CUBIN && entry->sm == sm : entry->kind == CODE_PTX)
            buffer_append(cubins, entry, sizeof *entry);
    }
    buffer_clear(&images);
    buffer_clear(&entries);
    return listed;
}

static bool write_sample(const Buffer *cubins, size_t most, const char *folder, Status *status) {
    size_t total = BUFFER_COUNT(cubins, CodeEntry), count = total < most ? total : most;
    Buffer code = {0};
    bool written = true;
    for (size_t i = 0; written && i < count; i++) {
        size_t index = (2 * i + 1) * total / (2 * count);
        char path[PATH_SIZE];
        written = (path_format(path, "%s/%zu.cubin", folder, index) ||
                   status_fail(status, "the folder's path is too long")) &&
                  code_entry_unpack(&BUFFER_ITEMS(cubins, CodeEntry)[index], &code, status) &&
                  file_write(path, buffer_span(&code), status);
    }
    buffer_clear(&code);
    return written;
}

int main(int argc, char **argv) {
    if (argc != 5) {
        fputs("usage: extract_cubins FILE SM MOST FOLDER\n", stderr);
        return 2;
    }
    Span file;
    Buffer cubins = {0};
    Status status;
    bool done = file_map(argv[1], &file, &status) &&
                list_cubins(file, (unsigned)strtoul(argv[2], NULL, 10), &cubins, &status) &&
                write_sample(&cubins, strtoul(argv[3], NULL, 10), argv[4], &status);
    buffer_clear(&cubins);
    if (!done)
        fprintf(stderr, "%s\n", status.message);
    return !done;
}
