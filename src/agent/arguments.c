#include "agent/arguments.h"

static bool extend_packed(TwinArguments *twin, void **extra, Parameters parameters) {
    const void *packed = NULL;
    const size_t *size = NULL;
    for (; (uintptr_t)extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if ((uintptr_t)extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            packed = extra[1];
        else if ((uintptr_t)extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = extra[1];
        else
            return false;
    }
    if (parameters.bytes && (!packed || !size))
        return false;
    if (parameters.bytes)
        buffer_append(&twin->storage, packed, *size < parameters.bytes ? *size : parameters.bytes);
    buffer_extend(&twin->storage, parameters.added_offset - twin->storage.size);
    buffer_append(&twin->storage, &twin->added, parameters.added_bytes);
    twin->size = twin->storage.size;
    void *keys[] = {(void *)CU_LAUNCH_PARAM_BUFFER_POINTER, twin->storage.data,
                    (void *)CU_LAUNCH_PARAM_BUFFER_SIZE, &twin->size, NULL};
    twin->extra = memcpy(twin->list, keys, sizeof keys);
    return true;
}

static bool extend_list(TwinArguments *twin, void **arguments, Parameters parameters) {
    if (parameters.count && !arguments)
        return false;
    twin->arguments = parameters.count < COUNT_OF(twin->list)
                          ? twin->list
                          : buffer_extend(&twin->storage, (parameters.count + 1) * sizeof(void *));
    for (size_t i = 0; twin->arguments && i <= parameters.count; i++)
        twin->arguments[i] = i < parameters.count ? arguments[i] : &twin->added;
    return true;
}

bool twin_arguments_init(TwinArguments *twin, void **arguments, void **extra, Parameters parameters,
                         AddedParameter added, Status *status) {
    memset(twin, 0, offsetof(TwinArguments, list));
    twin->extra = extra;
    twin->added = added;
    if (!(extra && !arguments ? extend_packed(twin, extra, parameters)
                              : extend_list(twin, arguments, parameters)))
        return status_fail(status, "its arguments are in a form that is not known");
    return !twin->storage.failed || status_no_memory(status);
}
