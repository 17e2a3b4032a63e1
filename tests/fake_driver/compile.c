/* From an image to a cubin, and the linker. PTX goes through the toolkit's ptxas. */
#include "fake.h"

#include "binary/fatbin.h"

#include <elf.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

struct CUlinkState_st {
    Buffer cubin;
};

bool read_file(const char *path, Buffer *bytes) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    char chunk[4096];
    for (size_t size; (size = fread(chunk, 1, sizeof chunk, file));)
        buffer_append(bytes, chunk, size);
    fclose(file);
    return true;
}

/* CUDA 10.2 has PTX 6.5, and 11.4 has 7.4. */
static bool is_too_new(const char *ptx) {
    const char *directive = strstr(ptx, ".version");
    double version = directive ? strtod(directive + strlen(".version"), NULL) : 0;
    return driver_version < 12000 && version > (driver_version < 11000 ? 6.55 : 7.45);
}

static CUresult assemble(const char *ptx, Buffer *cubin) {
    if (is_too_new(ptx))
        return ERROR_INVALID_PTX;
    char source[PATH_MAX], output[PATH_MAX], arch[32];
    snprintf(source, sizeof source, "%s/%d.ptx", getenv("FAKE_CUDA_FOLDER"), getpid());
    snprintf(output, sizeof output, "%s/%d.cubin", getenv("FAKE_CUDA_FOLDER"), getpid());
    snprintf(arch, sizeof arch, "-arch=sm_%u", device_sm());
    FILE *file = fopen(source, "we");
    if (!file)
        abort();
    fputs(ptx, file);
    fclose(file);

    char *command[] = {"ptxas", arch, source, "-o", output, NULL}, *environment[] = {NULL};
    pid_t child;
    int status;
    bool compiled = posix_spawnp(&child, command[0], NULL, NULL, command, environment) == 0 &&
                    waitpid(child, &status, 0) == child && status == 0;
    return compiled && read_file(output, cubin) ? CUDA_SUCCESS : ERROR_INVALID_PTX;
}

CUresult compile_image(const void *image, Buffer *cubin) {
    Buffer entries = {0}, ptx = {0};
    Status status;
    CUresult result = ERROR_INVALID_IMAGE;
    Span bytes = image_at(image);
    if (image_list_entries(bytes, &entries, &status)) {
        /* Assumed, not measured: the variable chooses within a fatbin, and spares a bare cubin. */
        bool ptx_only = getenv("CUDA_FORCE_PTX_JIT") && bytes.data[0] != ELFMAG0;
        code_entries_rank(&entries, device_sm(), ptx_only);
        const CodeEntry *best = BUFFER_ITEMS(&entries, CodeEntry);
        if (!entries.size)
            result = ERROR_NO_BINARY_FOR_GPU;
        else if (code_entry_unpack(best, best->kind == CODE_PTX ? &ptx : cubin, &status))
            result = ptx.size ? assemble((const char *)ptx.data, cubin) : CUDA_SUCCESS;
    }
    buffer_clear(&entries);
    buffer_clear(&ptx);
    return result;
}

CUresult cuLinkCreate_v2(JIT_PARAMETERS, CUlinkState *state) {
    ENTER_CONTEXT();
    for (unsigned i = 0; i < option_count; i++)
        journal("link_option", "\"option\": %d, \"value\": %zu", options[i], (size_t)values[i]);
    *state = calloc(1, sizeof **state);
    return *state ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuLinkAddData_v2(CUlinkState state, int type, const void *data, size_t size,
                          const char *name, JIT_PARAMETERS) {
    ENTER_CONTEXT();
    (void)name;
    for (unsigned i = 0; i < option_count; i++)
        journal("link_option", "\"option\": %d, \"value\": %zu", options[i], (size_t)values[i]);
    if (state->cubin.size)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (type == CU_JIT_INPUT_PTX && !memchr(data, 0, size))
        return misuse(ERROR_INVALID_PTX, "PTX for the linker has no terminator");
    return compile_image(data, &state->cubin);
}

CUresult cuLinkComplete(CUlinkState state, void **cubin, size_t *size) {
    ENTER_CONTEXT();
    *cubin = state->cubin.data;
    *size = state->cubin.size;
    return *size ? CUDA_SUCCESS : ERROR_INVALID_IMAGE;
}

CUresult cuLinkDestroy(CUlinkState state) {
    ENTER();
    /* The cubin dies with the linker. */
    if (state->cubin.size)
        explicit_bzero(state->cubin.data, state->cubin.size);
    buffer_clear(&state->cubin);
    free(state);
    return CUDA_SUCCESS;
}
