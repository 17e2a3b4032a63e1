#include "agent/faults.h"

#include "agent/history.h"
#include "agent/outboxes.h"
#include "agent/session.h"
#include "agent/streams.h"
#include "base/demangle.h"
#include "base/text.h"
#include "cuda/driver.h"

#include <errno.h>

#define MOST_NAMES 4

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Buffer reported; /* CUcontext */

/* A context can also fail through no fault of a kernel's, as on an ECC error. */
static bool is_kernels_fault(CUresult result) {
    return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
           result == CUDA_ERROR_ASSERT || result == CUDA_ERROR_TENSOR_MEMORY_LEAK ||
           (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

/* Takes the lock to be held. */
static CUcontext *find_reported(CUcontext context) {
    for (size_t i = 0; i < BUFFER_COUNT(&reported, CUcontext); i++)
        if (BUFFER_ITEMS(&reported, CUcontext)[i] == context)
            return &BUFFER_ITEMS(&reported, CUcontext)[i];
    return NULL;
}

static bool claim_report(CUcontext context) {
    pthread_mutex_lock(&lock);
    bool is_first = !find_reported(context);
    if (is_first)
        BUFFER_PUSH(&reported, CUcontext, context);
    pthread_mutex_unlock(&lock);
    return is_first;
}

static void add_name(Buffer *text, const char *mangled) {
    DemangledName name;
    bool demangled = demangled_name_init(&name, mangled);
    text_format(text, "%.200s",
                !*mangled   ? "an unknown kernel"
                : demangled ? name.instance
                            : mangled);
    demangled_name_clear(&name);
}

static void send_notice(Buffer *text) {
    session_send(WIRE_NOTICE, (Span){0}, text_string(text));
    buffer_clear(text);
}

static void blame(const char *kernel, CUresult result) {
    Buffer text = {0};
    text_format(&text, "A kernel faulted with %s: ", driver_error_name(result));
    add_name(&text, kernel);
    text_add(&text, ".");
    send_notice(&text);
}

static void list_suspects(const Suspects *suspects, CUresult result) {
    Buffer text = {0};
    uint32_t count = interner_count(&suspects->names);
    text_format(&text, "A kernel faulted with %s", driver_error_name(result));
    for (uint32_t i = 0; i < count && i < MOST_NAMES; i++) {
        text_add(&text, i ? ", " : ". These had not been seen to end: ");
        add_name(&text, (const char *)interner_key(&suspects->names, i).data);
    }
    if (count > MOST_NAMES || (count && suspects->incomplete))
        text_add(&text, " and others");
    text_add(&text, stream_launches_block()
                        ? "."
                        : ". To learn which it was, run again with CUDA_LAUNCH_BLOCKING=1.");
    send_notice(&text);
}

static void report(CUcontext context, CUresult result) {
    Suspects suspects = history_suspects(context);
    if (interner_count(&suspects.names) == 1 && !suspects.incomplete)
        blame((const char *)interner_key(&suspects.names, 0).data, result);
    else
        list_suspects(&suspects, result);
    interner_clear(&suspects.names);
}

static CUresult state_of(CUcontext context) {
    CUcontext popped;
    CUresult result = driver.cuCtxPushCurrent_v2(context);
    if (result != CUDA_SUCCESS)
        return result;
    RELAXED_CAPTURE;
    int capturing = 0; /* asking about a stream would end its capture */
    result = driver.cuStreamIsCapturing(CU_STREAM_PER_THREAD, &capturing);
    if (result == CUDA_SUCCESS && !capturing)
        result = driver.cuStreamQuery(CU_STREAM_PER_THREAD);
    driver.cuCtxPopCurrent_v2(&popped);
    return result;
}

void faults_check(CUcontext context) {
    CUresult result = state_of(context);
    if (result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY ||
        (result >= CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED &&
         result <= CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD))
        return;
    Status loss;
    status_set(&loss, "its context failed with %s before its figures arrived",
               driver_error_name(result));
    outboxes_give_up(context, loss.message); /* which first delivers, and so clears, the innocent */
    if (is_kernels_fault(result) && claim_report(context))
        report(context, result);
}

void faults_note_error(CUresult result) {
    if (!is_kernels_fault(result) || !session_settings())
        return;
    int saved_errno = errno;
    CUcontext context = NULL;
    if (driver.cuCtxGetCurrent(&context) == CUDA_SUCCESS && context)
        faults_check(context);
    errno = saved_errno;
}

/* Where launches block, the first to fail has run, and no other kernel has run beside it. */
void faults_note_failed_launch(CUresult result, Kernel *kernel, WireLaunch event) {
    if (!kernel || !is_kernels_fault(result) || !stream_launches_block() ||
        !claim_report(kernel->context))
        return;
    Status reason;
    status_set(&reason, "it faulted with %s", driver_error_name(result));
    event.outcome = WIRE_SKIPPED;
    session_announce_launch(event, reason.message);
    blame(kernel->name, result);
}

void faults_close(CUcontext context) {
    history_note_context_wait(context, session_launch_count());
    pthread_mutex_lock(&lock);
    CUcontext *entry = find_reported(context);
    if (entry)
        *entry = NULL;
    pthread_mutex_unlock(&lock);
}
