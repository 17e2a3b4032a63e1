#include "agent/launches.h"

#include "agent/collector.h"
#include "agent/outboxes.h"
#include "agent/preloading.h"
#include "agent/session.h"
#include "cuda/driver.h"
#include "os/background.h"

/* One launch on its way through the agent. */
typedef struct {
    const Launch *launch;
    CUstream stream; /* never NULL, so that it means the same to every entry point */
    Context *context;
    Kernel *kernel;
    WireLaunch event;
} Attempt;

CUresult launch_unchanged(const Launch *launch) {
    const CUlaunchConfig *config = &launch->config;
    const unsigned *grid = config->grid, *block = config->block;
    bool per_thread = launch->per_thread_stream;
    if (launch->form == LAUNCH_EXTENDED)
        return (per_thread ? driver.cuLaunchKernelEx_ptsz : driver.cuLaunchKernelEx)(
            config, launch->function, launch->arguments, launch->extra);
    if (launch->form == LAUNCH_COOPERATIVE)
        return (per_thread ? driver.cuLaunchCooperativeKernel_ptsz
                           : driver.cuLaunchCooperativeKernel)(
            launch->function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
            config->shared_bytes, config->stream, launch->arguments);
    return (per_thread ? driver.cuLaunchKernel_ptsz : driver.cuLaunchKernel)(
        launch->function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
        config->shared_bytes, config->stream, launch->arguments, launch->extra);
}

static CUstream explicit_stream(CUstream stream, bool per_thread) {
    return stream ? stream : per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

static uint64_t stream_id(CUstream stream) {
    static _Thread_local char this_thread;
    unsigned long long id;
    if (driver.cuStreamGetId(stream, &id) == CUDA_SUCCESS)
        return id;
    return stream == CU_STREAM_PER_THREAD ? (uintptr_t)&this_thread : (uintptr_t)stream;
}

/* Work that is being captured into a graph does not run now. */
static bool runs_now(CUstream stream) {
    int capturing = 0;
    return driver.cuStreamIsCapturing(stream, &capturing) == CUDA_SUCCESS && !capturing;
}

/* Lists work that has no Kernel under a placeholder: a graph, or a handle that defies us. */
static void announce_unknown(CUstream stream, WireOutcome outcome) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static uint32_t placeholders[] = {WIRE_NONE, WIRE_NONE};
    bool graph = outcome == WIRE_GRAPH;
    pthread_mutex_lock(&lock);
    if (placeholders[graph] == WIRE_NONE)
        placeholders[graph] =
            session_announce_kernel((WireKernel){0, WIRE_NONE, WIRE_NONE, WIRE_NONE, WIRE_NONE},
                                    graph ? "[CUDA graph]" : "[unknown kernel]", "");
    WireLaunch event = {.host_time_ns = background_now_ns(),
                        .stream = stream_id(stream),
                        .kernel = placeholders[graph],
                        .outcome = outcome,
                        .shared_carveout = -1};
    pthread_mutex_unlock(&lock);
    session_announce_launch(event, graph ? "this version does not count the kernels of a CUDA graph"
                                         : "the driver would not say which kernel it is");
}

static CUresult run_uncounted(Attempt *attempt, WireOutcome outcome, const char *reason) {
    CUresult result = launch_unchanged(attempt->launch);
    attempt->event.outcome = outcome;
    if (result == CUDA_SUCCESS)
        session_announce_launch(attempt->event, reason);
    return result;
}

/* The program's arguments, in the form that it gave them, with the counters' address after them. */
typedef struct {
    Buffer storage;
    size_t size;
    void *extra[5];
} TwinArguments;

static bool extend_packed(void **extra, Parameters parameters, const CUdeviceptr *counters,
                          TwinArguments *extended) {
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
        buffer_append(&extended->storage, packed,
                      *size < parameters.bytes ? *size : parameters.bytes);
    buffer_extend(&extended->storage, parameters.added_offset - extended->storage.size);
    buffer_append(&extended->storage, counters, sizeof *counters);
    extended->size = extended->storage.size;
    void *list[] = {(void *)CU_LAUNCH_PARAM_BUFFER_POINTER, extended->storage.data,
                    (void *)CU_LAUNCH_PARAM_BUFFER_SIZE, &extended->size, NULL};
    memcpy(extended->extra, list, sizeof list);
    return true;
}

static bool extend_arguments(Launch *twin, Parameters parameters, CUdeviceptr *counters,
                             TwinArguments *extended) {
    if (twin->extra && !twin->arguments) {
        if (!extend_packed(twin->extra, parameters, counters, extended))
            return false;
        twin->extra = extended->extra;
    } else {
        if (parameters.count && !twin->arguments)
            return false;
        buffer_append(&extended->storage, twin->arguments, parameters.count * sizeof(void *));
        BUFFER_PUSH(&extended->storage, void *, counters);
        twin->arguments = BUFFER_ITEMS(&extended->storage, void *);
    }
    return !extended->storage.failed;
}

static bool launch_twin(const Attempt *attempt, CUdeviceptr counters, Status *status) {
    Launch twin = *attempt->launch;
    twin.function = attempt->kernel->twin_function;
    TwinArguments extended = {0};
    bool launched = extend_arguments(&twin, attempt->kernel->parameters, &counters, &extended) ||
                    status_fail(status, "its arguments are in a form that is not known");
    if (launched) {
        CUresult result = kernel_update_twin(attempt->kernel, attempt->stream);
        if (result == CUDA_SUCCESS)
            result = launch_unchanged(&twin);
        launched = result == CUDA_SUCCESS ||
                   status_fail(status, "the driver refused to launch its twin (%s)",
                               driver_error_name(result));
    }
    buffer_clear(&extended.storage);
    return launched;
}

static uint64_t volume(const unsigned sizes[3]) {
    return (uint64_t)sizes[0] * sizes[1] * sizes[2];
}

static void collect(Attempt *attempt, const Reservation *reservation) {
    Kernel *kernel = attempt->kernel;
    CUresult result = collector_launch(
        attempt->context, attempt->stream, reservation->counters, reservation->sums,
        (uint32_t)formula_counter_count(&kernel->formula), kernel->table);
    attempt->event.outcome = WIRE_COUNTED;
    WireLost launch = {session_announce_launch(attempt->event, "")};
    if (result == CUDA_SUCCESS) {
        outbox_expect(reservation, kernel, launch.launch, volume(attempt->event.grid),
                      volume(attempt->event.block));
        return;
    }
    Status loss;
    status_set(&loss, "its counts could not be fetched (%s)", driver_error_name(result));
    session_send(WIRE_LOST, SESSION_SPAN(launch), loss.message);
    outbox_spoil(reservation);
}

static bool reserve(Attempt *attempt, Reservation *reservation, Status *status) {
    Kernel *kernel = attempt->kernel;
    CUcontext context = attempt->context->handle;
    if (kernel->state == TWIN_UNTRIED &&
        !outboxes_await_other_streams(context, attempt->event.stream))
        return status_fail(status,
                           "its twin could not be loaded while a kernel of another stream was "
                           "running, and that one may have been waiting for it");
    const char *refusal = kernel_prepare_twin(kernel, attempt->context);
    if (refusal)
        return status_fail(status, "%s", refusal);
    kernel_announce_twin(kernel);
    return outbox_reserve(context, attempt->stream, attempt->event.stream,
                          formula_counter_count(&kernel->formula), reservation, status);
}

/* False, with nothing launched, if the original must run instead. */
static bool run_twin(Attempt *attempt, Status *status) {
    Reservation reservation;
    if (!reserve(attempt, &reservation, status))
        return false;
    if (!launch_twin(attempt, reservation.counters, status)) {
        outbox_cancel(&reservation);
        return false;
    }
    collect(attempt, &reservation);
    return true;
}

static atomic_uint_fast64_t matched_launches;

static bool is_past_window(const Settings *settings, uint64_t matched) {
    return matched >= settings->skip_launches &&
           matched - settings->skip_launches >= settings->max_launches;
}

static const char *outside_window(const Settings *settings) {
    uint64_t matched = matched_launches++;
    if (matched < settings->skip_launches)
        return "passed over by -s";
    return is_past_window(settings, matched) ? "beyond the count of -c" : NULL;
}

static CUresult run_in_context(const Launch *launch, CUstream stream, CUcontext context,
                               const Settings *settings) {
    Attempt attempt = {.launch = launch, .stream = stream, .context = context_get(context)};
    attempt.kernel = attempt.context ? kernel_find(launch->function, attempt.context) : NULL;
    if (!attempt.kernel) {
        CUresult result = launch_unchanged(launch);
        if (result == CUDA_SUCCESS)
            announce_unknown(stream, WIRE_SKIPPED);
        return result;
    }
    kernel_announce(attempt.kernel);
    attempt.event = (WireLaunch){.host_time_ns = background_now_ns(),
                                 .stream = stream_id(stream),
                                 .kernel = attempt.kernel->id,
                                 .dynamic_shared_bytes = launch->config.shared_bytes,
                                 .shared_carveout = -1};
    memcpy(attempt.event.grid, launch->config.grid, sizeof attempt.event.grid);
    memcpy(attempt.event.block, launch->config.block, sizeof attempt.event.block);
    driver.cuFuncGetAttribute(&attempt.event.shared_carveout,
                              CU_FUNC_PREFERRED_SHARED_MEMORY_CARVEOUT, attempt.kernel->function);
    if (!is_past_window(settings, matched_launches))
        preloading_run(attempt.context, attempt.event.stream);
    const char *unselected =
        attempt.kernel->unselected ? attempt.kernel->unselected : outside_window(settings);
    if (unselected)
        return run_uncounted(&attempt, WIRE_NOT_SELECTED, unselected);
    Status status;
    return run_twin(&attempt, &status) ? CUDA_SUCCESS
                                       : run_uncounted(&attempt, WIRE_SKIPPED, status.message);
}

CUresult launch_counting(const Launch *launch) {
    const Settings *settings = session_settings();
    CUstream stream = explicit_stream(launch->config.stream, launch->per_thread_stream);
    CUcontext context = NULL, current = NULL;
    if (!settings || !runs_now(stream) || driver.cuStreamGetCtx(stream, &context) != CUDA_SUCCESS ||
        driver.cuCtxGetCurrent(&current) != CUDA_SUCCESS ||
        (context != current && driver.cuCtxPushCurrent_v2(context) != CUDA_SUCCESS))
        return launch_unchanged(launch);
    /* Loading and allocating would otherwise break a capture that another stream has under way. */
    int capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    driver.cuThreadExchangeStreamCaptureMode(&capture_mode);
    CUresult result = run_in_context(launch, stream, context, settings);
    driver.cuThreadExchangeStreamCaptureMode(&capture_mode);
    if (context != current)
        driver.cuCtxPopCurrent_v2(&context);
    outboxes_wake();
    return result;
}

void launch_note_graph(CUstream stream, bool per_thread_stream) {
    stream = explicit_stream(stream, per_thread_stream);
    if (!runs_now(stream))
        return;
    announce_unknown(stream, WIRE_GRAPH);
    outboxes_wake();
}
