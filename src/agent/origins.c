#include "agent/origins.h"

#include "agent/embedded.h"
#include "binary/attributes.h"
#include "cuda/driver.h"

#define UNSEEN "its module was loaded in private, as CUDA runtimes before 12 do, and "

static const char not_found[] = UNSEEN "no loaded program or library holds its code";
static const char ambiguous[] = UNSEEN "several fatbins that differ could be its code";
static const char no_memory[] = "out of memory";

#define NO_MATCH (-1)

typedef struct {
    CUmodule module;
    const char *name;
    unsigned registers;
    bool has_rivals;
    bool by_variables; /* PTX's are not listed, so it would lose to any cubin */
} Match;

/* NO_MATCH if the module lacks one of them. */
static long shared_kernels(const Embedded *candidate, CUmodule module) {
    Buffer names = {0};
    code_list_kernels(candidate->kind, buffer_span(&candidate->code), &names);
    long count = names.failed ? NO_MATCH : 0;
    for (size_t at = 0; count != NO_MATCH && at < names.size;) {
        const char *name = (const char *)names.data + at;
        CUfunction function;
        count = driver.cuModuleGetFunction(&function, module, name) == CUDA_SUCCESS ? count + 1
                                                                                    : NO_MATCH;
        at += strlen(name) + 1;
    }
    buffer_clear(&names);
    return count;
}

/* The driver does not show every symbol, so one that it lacks proves nothing. */
static long shared_variables(const Cubin *cubin, CUmodule module) {
    Interner counted = {0};
    for (uint32_t i = 1; i < cubin->symbol_count; i++) {
        const char *name = cubin_symbol_name(cubin, i);
        CUdeviceptr address;
        size_t size;
        uint32_t number;
        bool added;
        if (ELF64_ST_TYPE(cubin->symbols[i].st_info) == STT_OBJECT &&
            driver.cuModuleGetGlobal_v2(&address, &size, module, name) == CUDA_SUCCESS &&
            size == cubin->symbols[i].st_size)
            interner_add(&counted, key_of_string(name), &number, &added);
    }
    long count = interner_count(&counted);
    interner_clear(&counted);
    return count;
}

/* How many of the module's symbols the candidate has. The true one has them all, so no other scores
 * higher. A lone candidate is spared the questions, which make a lazy driver load each kernel. */
static long score(const Embedded *candidate, const Match *match) {
    long variables = 0;
    if (candidate->kind == CODE_CUBIN) {
        Cubin cubin;
        Status ignored;
        if (!cubin_open(buffer_span(&candidate->code), &cubin, &ignored))
            return NO_MATCH;
        uint32_t kernel = cubin_find_kernel(&cubin, match->name);
        bool fits = kernel && attributes_register_count(&cubin, kernel) == match->registers;
        if (fits && match->has_rivals && match->by_variables)
            variables = shared_variables(&cubin, match->module);
        cubin_close(&cubin);
        if (!fits)
            return NO_MATCH;
    }
    long kernels = match->has_rivals ? shared_kernels(candidate, match->module) : 0;
    return kernels == NO_MATCH ? NO_MATCH : kernels + variables;
}

static bool is_same_code(const Embedded *left, const Embedded *right) {
    return left->code.size == right->code.size &&
           memcmp(left->code.data, right->code.data, left->code.size) == 0;
}

/* NULL, or why there is no winner. */
static const char *choose(const Buffer *found, Match match, const Embedded **winner) {
    const Embedded *candidates = BUFFER_ITEMS(found, Embedded);
    size_t count = BUFFER_COUNT(found, Embedded);
    match.has_rivals = count > 1;
    match.by_variables = true;
    for (size_t i = 0; i < count; i++)
        match.by_variables &= candidates[i].kind == CODE_CUBIN;
    const char *failure = not_found;
    long best = NO_MATCH;
    for (size_t i = 0; i < count; i++) {
        long points = score(&candidates[i], &match);
        if (points > best) {
            best = points;
            *winner = &candidates[i];
            failure = NULL;
        } else if (points == best && best != NO_MATCH && !is_same_code(*winner, &candidates[i])) {
            failure = ambiguous;
        }
    }
    return failure;
}

static const char *search(Handle *function, const Context *context, unsigned registers,
                          const void *within) {
    Buffer keys = {0}, found = {0};
    const Embedded *winner = NULL;
    handles_list_names(function->module, &keys);
    const char *failure = keys.failed || !embedded_find(context->sm, within, &keys, &found)
                              ? no_memory
                              : choose(&found,
                                       (Match){.module = function->module,
                                               .name = function->name,
                                               .registers = registers},
                                       &winner);
    if (!failure && !(function->image = image_from_object(winner->image, winner->path)))
        failure = no_memory;
    embedded_clear(&found);
    buffer_clear(&keys);
    return failure;
}

/* A runtime asks for a kernel by the name that was registered with it, which lies in the same
 * object as the fatbin. That spares reading all the others. */
void origin_search(Handle *function, const Context *context, unsigned registers) {
    if (function->image || !function->name || function->owner != function->module)
        return;
    const char *failure = search(function, context, registers, function->named_at);
    if (failure == not_found)
        failure = search(function, context, registers, NULL);
    if (failure)
        handles_set_unfound(function->key, failure);
    else
        handles_adopt(function->module, context->handle, function->image);
}

bool origin_of(CUfunction function, Handle *handle, CUmodule *module, Status *status) {
    *handle = (Handle){0};
    handles_find(function, handle);
    *module = handle->module;
    if (handle->image && handle->name &&
        (*module || driver.cuFuncGetModule(module, function) == CUDA_SUCCESS))
        return true;
    return status_fail(status, "%s",
                       handle->unfound ? handle->unfound
                                       : "its code was not loaded through a public driver call");
}
