#include "os/objects.h"

#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <unistd.h>

typedef struct {
    uintptr_t address;
    LoadedObject *object;
} Search;

static char program_path[PATH_MAX];

static void read_program_path(void) {
    if (readlink("/proc/self/exe", program_path, sizeof program_path - 1) < 0)
        program_path[0] = 0;
}

const char *object_program_path(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_program_path);
    return program_path;
}

static int search_object(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    const Search *search = context;
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            search->address - (info->dlpi_addr + segment->p_vaddr) < segment->p_memsz) {
            search->object->path = info->dlpi_name[0] ? info->dlpi_name : object_program_path();
            search->object->read_only = !(segment->p_flags & PF_W);
            return 1;
        }
    }
    return 0;
}

/* dladdr would do, but it also walks the object's whole symbol table. */
bool object_find(const void *address, LoadedObject *object) {
    Search search = {(uintptr_t)address, object};
    return dl_iterate_phdr(search_object, &search) != 0;
}
