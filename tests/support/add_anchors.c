/* Writes a cubin or fatbin again with anchors. Writes nothing if it needs none. */
#include "os/file.h"
#include "rewrite/anchors.h"

#include <stdio.h>

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: add_anchors IMAGE OUTPUT\n", stderr);
        return 2;
    }
    Span image;
    Buffer anchored = {0};
    Status status;
    bool done =
        file_map(argv[1], &image, &status) &&
        (!anchors_add(image, &anchored) || file_write(argv[2], buffer_span(&anchored), &status));
    buffer_clear(&anchored);
    if (!done)
        fprintf(stderr, "%s\n", status.message);
    return !done;
}
