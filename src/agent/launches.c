#include "agent/launches.h"

#include "agent/arguments.h"
#include "agent/batches.h"
#include "agent/calls.h"
#include "agent/event_timers.h"
#include "agent/faults.h"
#include "agent/history.h"
#include "agent/markers.h"
#include "agent/outboxes.h"
#include "agent/preloading.h"
#include "agent/selection.h"
#include "agent/session.h"
#include "agent/streams.h"
#include "agent/ticketing.h"
#include "agent/turns.h"
#include "cuda/driver.h"

/* One launch on its way through the agent. */
typedef struct {
    const Launch *launch;
    CUstream stream;       /* never NULL, so that it means the same to every entry point */
    bool in_green_default; /* the stream has that name only while its green context is current */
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

static uint64_t announce_original(const Attempt *attempt, const char *reason) {
    markers_place(attempt->context, attempt->stream, attempt->event.stream);
    return history_announce(attempt->kernel, attempt->event, reason);
}

static CUresult run_unmeasured(Attempt *attempt, WireOutcome outcome, const char *reason) {
    CUresult result = launch_unchanged(attempt->launch);
    attempt->event.outcome = outcome;
    if (result == CUDA_SUCCESS)
        announce_original(attempt, reason);
    else
        faults_note_failed_launch(result, attempt->kernel, attempt->event);
    return result;
}

static CUresult run_between_events(Attempt *attempt, const char *why_no_twin) {
    RELAXED_CAPTURE;
    EventTimer *timer = event_timer_start(attempt->context, attempt->stream);
    if (!timer)
        return run_unmeasured(attempt, WIRE_SKIPPED, why_no_twin);
    CUresult result = launch_unchanged(attempt->launch);
    if (result != CUDA_SUCCESS) {
        event_timer_cancel(timer);
        faults_note_failed_launch(result, attempt->kernel, attempt->event);
        return result;
    }
    event_timer_stop(timer, attempt->stream);
    attempt->event.outcome = WIRE_TIMED;
    event_timer_report_launch(timer, announce_original(attempt, why_no_twin));
    return result;
}

static bool launch_twin(const Attempt *attempt, CUdeviceptr table, Status *status) {
    Kernel *kernel = attempt->kernel;
    Launch twin = *attempt->launch;
    TwinArguments extended;
    AddedParameter added = kernel->parameters.added_bytes > sizeof table
                               ? ticketing_parameter(table, &attempt->event)
                               : (AddedParameter){.table = table};
    bool launched = twin_arguments_init(&extended, twin.arguments, twin.extra, kernel->parameters,
                                        added, status);
    if (launched) {
        twin.function = kernel->twin_function;
        twin.arguments = extended.arguments;
        twin.extra = extended.extra;
        CUresult result = kernel_mirror_attributes(kernel, false);
        if (result == CUDA_SUCCESS)
            result = kernel_copy_constants(kernel, attempt->stream);
        if (result == CUDA_SUCCESS)
            result = launch_unchanged(&twin);
        if (result == CUDA_ERROR_INVALID_VALUE && !kernel->constant_copies.size &&
            kernel_mirror_attributes(kernel, true) ==
                CUDA_SUCCESS) /* one may have been set unseen */
            result = launch_unchanged(&twin);
        launched = result == CUDA_SUCCESS ||
                   status_fail(status, "the driver refused to launch its twin (%s)",
                               driver_error_name(result));
    }
    twin_arguments_clear(&extended);
    return launched;
}

/* False, with nothing launched, if the original must run instead. */
static bool run_twin(Attempt *attempt, Status *status) {
    Kernel *kernel = attempt->kernel;
    if (!kernel_prepare_twin(kernel, attempt->context, attempt->stream, status))
        return false;
    bool is_first = kernel_announce_twin(kernel);
    Outbox *outbox = outbox_acquire(
        attempt->context, attempt->stream, attempt->event.stream,
        kernel->stamps ? stamp_words() : formula_counter_count(&kernel->formula), status);
    if (!outbox)
        return false;
    bool alone = attempt->in_green_default || batches_leave_out(kernel, attempt->stream, is_first);
    if (alone)
        outbox_fetch(outbox);
    CUdeviceptr table = outbox_table(outbox, kernel);
    Ticket *ticket;
    const char *refusal = ticketing_begin(kernel, &attempt->event, table, attempt->stream, &ticket);
    bool launched =
        refusal ? status_fail(status, "%s", refusal) : launch_twin(attempt, table, status);
    if (!launched) {
        ticketing_cancel(ticket, table, attempt->stream);
    } else {
        outbox_expect(outbox, parcel_announce(kernel, attempt->event, ticket), table);
        if (alone || batches_is_due(outbox, kernel, attempt->event.host_time_ns))
            outbox_fetch(outbox);
    }
    outbox_release(outbox);
    return launched;
}

static bool run_counted_in_turn(const Attempt *attempt) {
    Attempt counted = *attempt;
    counted.kernel =
        turns_take(attempt->kernel, attempt->context, attempt->stream, &attempt->event);
    Status ignored;
    return counted.kernel && run_twin(&counted, &ignored);
}

static Attempt describe(const Launch *launch, CUstream stream, uint64_t id, Context *context) {
    Attempt attempt = {.launch = launch, .stream = stream, .context = context};
    attempt.kernel = attempt.context ? kernel_find(launch->function, attempt.context) : NULL;
    attempt.event = (WireLaunch){.host_time_ns = calls_time_ns(),
                                 .stream = id,
                                 .call = calls_current(),
                                 .dynamic_shared_bytes = launch->config.shared_bytes};
    memcpy(attempt.event.grid, launch->config.grid, sizeof attempt.event.grid);
    memcpy(attempt.event.block, launch->config.block, sizeof attempt.event.block);
    kernel_describe_launch(attempt.kernel, &attempt.event);
    return attempt;
}

static CUresult run_in_context(const Launch *launch, CUstream stream, uint64_t id, Context *context,
                               const Settings *settings, bool in_green_default) {
    batches_before_launch(id);
    Attempt attempt = describe(launch, stream, id, context);
    attempt.in_green_default = in_green_default;
    if (!attempt.kernel)
        return run_unmeasured(&attempt, WIRE_SKIPPED, UNKNOWN_KERNEL_REASON);
    if (!selection_is_over(settings))
        preloading_run(attempt.context, stream);
    const char *unselected = selection_take(settings, attempt.kernel);
    if (unselected)
        return run_unmeasured(&attempt, WIRE_NOT_SELECTED, unselected);
    Status status;
    if ((settings->once && settings->tallies && run_counted_in_turn(&attempt)) ||
        run_twin(&attempt, &status))
        return CUDA_SUCCESS;
    return settings->mode == MODE_TIME ? run_between_events(&attempt, status.message)
                                       : run_unmeasured(&attempt, WIRE_SKIPPED, status.message);
}

/* The stream's context is nearly always the current one, which is known to be so without asking
 * again while the stream and the context are those of this thread's last launch. */
CUresult launch_measuring(const Launch *launch) {
    static _Thread_local struct {
        uint64_t stream_id, epoch;
        Context *context;
    } last;
    const Settings *settings = session_settings();
    CUstream stream = stream_explicit(launch->config.stream, launch->per_thread_stream);
    if (!settings || !stream_runs_now(stream))
        return launch_unchanged(launch);
    uint64_t id = stream_id(stream), epoch = contexts_epoch();
    CUcontext current = NULL;
    if (last.context && last.stream_id == id && last.epoch == epoch &&
        driver.cuCtxGetCurrent(&current) == CUDA_SUCCESS && current == last.context->handle)
        return run_in_context(launch, stream, id, last.context, settings, false);
    StreamScope scope;
    if (!stream_scope_open(&scope, stream))
        return launch_unchanged(launch);
    last.context = context_get(scope.context);
    last.stream_id = id;
    last.epoch = epoch;
    CUresult result =
        run_in_context(launch, stream, id, last.context, settings, scope.is_green_default);
    stream_scope_close(&scope);
    return result;
}

void launch_note_deprecated(CUfunction function, CUlaunchConfig config) {
    Launch launch = {.config = config, .function = function};
    CUstream stream = stream_explicit(config.stream, false);
    StreamScope scope;
    if (!stream_runs_now(stream) || !stream_scope_open(&scope, stream))
        return;
    Attempt attempt = describe(&launch, stream, stream_id(stream), context_get(scope.context));
    attempt.event.outcome = config.grid[0] ? WIRE_SKIPPED : WIRE_GRAPH;
    announce_original(&attempt, "it was launched through a deprecated call");
    stream_scope_close(&scope);
}
