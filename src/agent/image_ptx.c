/* Compiling an image's PTX again, to the code that the driver made of it and does not show. */
#include "agent/images.h"
#include "cuda/driver.h"
#include "cuda/ptx_compiler.h"

#include <stdio.h>

enum {
    MAX_ARGUMENTS = 64,
    TEXT_SIZE = 2048,
    OPTION_SIZE = 48
};

/* NULL for an option whose ptxas spelling is not known. */
static const char *spell(int option, unsigned value, char text[OPTION_SIZE]) {
    if (option == CU_JIT_GENERATE_DEBUG_INFO)
        return value ? "--device-debug" : "";
    if (option == CU_JIT_TARGET || (option == CU_JIT_MAX_REGISTERS && !value))
        return "";
    if (option != CU_JIT_MAX_REGISTERS && option != CU_JIT_OPTIMIZATION_LEVEL)
        return NULL;
    if (option == CU_JIT_MAX_REGISTERS)
        snprintf(text, OPTION_SIZE, "--maxrregcount=%u", value);
    else
        snprintf(text, OPTION_SIZE, "--opt-level=%u", value < 3 ? value : 3);
    return text;
}

static bool compile_as_loader(Image *image, const CodeEntry *entry, unsigned sm, const char *ptx) {
    char text[TEXT_SIZE], spelt[OPTION_SIZE];
    size_t size =
        (size_t)snprintf(text, sizeof text, "--gpu-name=sm_%u%s %.*s", sm,
                         entry->exact_chip ? "a" : "", (int)entry->ptxas_options.size,
                         entry->ptxas_options.size ? (const char *)entry->ptxas_options.data : "");
    for (unsigned i = 0; i < image->option_count && size < sizeof text; i++) {
        const char *option = spell(image->options[i], (unsigned)(uintptr_t)image->values[i], spelt);
        if (!option)
            return false;
        size += (size_t)snprintf(text + size, sizeof text - size, " %s", option);
    }
    const char *arguments[MAX_ARGUMENTS];
    int count = 0;
    char *rest = NULL, *word = strtok_r(text, " ", &rest);
    for (; word && count < MAX_ARGUMENTS; word = strtok_r(NULL, " ", &rest))
        arguments[count++] = word;
    Elf64_Ehdr header;
    return !word && size < sizeof text && ptx_compile(ptx, arguments, count, &image->compiled) &&
           span_read(buffer_span(&image->compiled), 0, &header, sizeof header) &&
           header.e_type == ET_EXEC;
}

/* A whole fatbin goes to the linker, since it holds the options that its PTX is compiled with. */
static CUresult compile_by_linker(Image *image, const CodeEntry *entry, Span ptx) {
    void *values[MAX_JIT_OPTIONS]; /* the driver writes to them */
    memcpy(values, image->values, sizeof values);
    CUlinkState linker;
    CUresult result = driver.cuLinkCreate_v2(image->option_count, image->options, values, &linker);
    if (result != CUDA_SUCCESS)
        return result;
    Span input = entry->header.size ? image->bytes : ptx;
    result = driver.cuLinkAddData_v2(linker,
                                     entry->header.size ? CU_JIT_INPUT_FATBINARY : CU_JIT_INPUT_PTX,
                                     input.data, input.size, "module", 0, NULL, NULL);
    void *cubin = NULL;
    size_t size = 0;
    if (result == CUDA_SUCCESS)
        result = driver.cuLinkComplete(linker, &cubin, &size);
    if (result == CUDA_SUCCESS)
        buffer_append(&image->compiled, cubin, size);
    driver.cuLinkDestroy(linker);
    return image->compiled.failed ? CUDA_ERROR_OUT_OF_MEMORY : result;
}

/* Loading compiles PTX as a whole program. The linker compiles it as one part of many, which gives
 * other code, so it only stands in where the compiler cannot be reached, or for such a part. */
static bool compile(Image *image, const CodeEntry *entry, unsigned sm, Status *status) {
    Buffer ptx = {0};
    bool compiled = code_entry_unpack(entry, &ptx, status);
    image->linked = false;
    if (compiled && !compile_as_loader(image, entry, sm, (const char *)ptx.data)) {
        buffer_clear(&image->compiled);
        image->linked = true;
        CUresult result = compile_by_linker(image, entry, buffer_span(&ptx));
        compiled = result == CUDA_SUCCESS ||
                   status_fail(status, "the driver's linker cannot compile its PTX (%s)",
                               driver_error_name(result));
    }
    buffer_clear(&ptx);
    return compiled;
}

bool image_compile(Image *image, const CodeEntry *entry, unsigned sm, Span *cubin, Status *status) {
    if (image->compiled_sm != sm) {
        buffer_clear(&image->compiled);
        image->compiled_sm = compile(image, entry, sm, status) ? sm : 0;
    }
    *cubin = buffer_span(&image->compiled);
    return image->compiled_sm == sm;
}
