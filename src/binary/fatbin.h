/* Fatbin containers, and finding GPU code in files and memory. Views borrow the caller's bytes. */
#ifndef WARPMETER_BINARY_FATBIN_H
#define WARPMETER_BINARY_FATBIN_H

#include "base/buffer.h"
#include "base/status.h"

#define FATBIN_MAGIC 0xba55ed50u
#define FATBIN_WRAPPER_MAGIC 0x466243b1u
#define FATBIN_MAX_UNPACKED ((uint64_t)1 << 30)
#define FATBIN_MAX_ENTRIES 10000 /* in one container */

/* What nvcc hands to the driver in place of a container. */
typedef struct {
    uint32_t magic, version;
    const void *container;
    const void *link_inputs;
} FatbinWrapper;

typedef enum {
    CODE_CUBIN,
    CODE_PTX,
    CODE_OTHER, /* LTO IR and the like */
} CodeKind;

typedef enum {
    PACKING_RAW,
    PACKING_LZ4,
    PACKING_ZSTD,
    PACKING_UNKNOWN,
} Packing;

typedef struct {
    CodeKind kind;
    Packing packing;
    unsigned sm;
    bool exact_chip; /* an "a" target, such as sm_90a */
    bool debug;
    Span header;        /* empty for a bare cubin or PTX */
    Span ptxas_options; /* text, unterminated */
    Span payload;
    uint64_t unpacked_size;
    bool family_only; /* an "f" target, such as sm_100f */
    bool finalizable; /* a cubin from which the driver can make code for a sibling chip */
} CodeEntry;

/* Appends a CodeEntry for each piece of code in a fatbin container, a bare cubin or PTX text. */
bool image_list_entries(Span image, Buffer *entries, Status *status);

/* Appends a Span for each image in a file: the containers in the .nv_fatbin section of a program,
 * library (shared or static) or object file, or the file itself if it is an image. Host code that
 * holds no GPU code is no failure. */
bool image_list_in_file(Span file, Buffer *images, Status *status);

/* Appends a Span for each container in the bytes of an .nv_fatbin section. */
bool image_list_in_section(Span section, Buffer *images, Status *status);

/* The image behind a pointer that the driver has accepted, which comes with no size. Follows a
 * FatbinWrapper. PTX includes its terminator. */
Span image_at(const void *pointer);

/* Fills an empty buffer with new code for the entry, or returns false to leave it as it is. */
typedef bool (*EntryRewriter)(const CodeEntry *entry, Buffer *code);

/* Fills an empty buffer with the image, rewritten. False if nothing changed, or it is damaged. */
bool image_rewrite(Span image, EntryRewriter rewrite, Buffer *rewritten);

/* Whether the driver could run this entry on a GPU of that architecture. */
bool code_entry_runs_on(const CodeEntry *entry, unsigned sm);

/* Orders CodeEntry items as the driver prefers them on `sm`, and drops those that cannot run
 * there. With `ptx_only`, as under CUDA_FORCE_PTX_JIT, cubins are dropped too. */
void code_entries_rank(Buffer *entries, unsigned sm, bool ptx_only);

/* Replaces the contents of `code` by the entry's, unpacked. PTX gets a terminator. */
bool code_entry_unpack(const CodeEntry *entry, Buffer *code, Status *status);

#endif
