#include "metrics/finding_host.h"

#include "base/bisect.h"

#define QUEUED_GAP_NS 1500      /* between kernels that wait in a queue */
#define LONGEST_LAUNCH_NS 50000 /* in a longer gap, the host did something else */
#define SHORTEST_STRETCH 50
#define FEWEST_WAITS 10
#define SMALLEST_COPY (256 << 10) /* below it, a copy's time is mostly latency */
#define PINNED_SPEEDUP 2          /* where the run has no pinned copy to compare with */
#define LEAST_SAVING_NS 100000
#define LEAST_SAVING_DIVISOR 20
#define SHORTEST_SPREAD_NS 10000 /* more blocks will not bring a launch far under this */

static uint64_t beyond(int64_t time_ns, int64_t floor_ns) {
    return time_ns > floor_ns ? (uint64_t)(time_ns - floor_ns) : 0;
}

static void add_kernel(HostFault *fault, uint32_t kernel) {
    for (uint32_t i = 0; i < fault->kernel_count; i++)
        if (fault->kernels[i] == kernel)
            return;
    if (fault->kernel_count == FAULT_KERNELS)
        fault->more_kernels = true;
    else if (kernel != WIRE_NONE)
        fault->kernels[fault->kernel_count++] = kernel;
}

static void add_work(HostFault *fault, const GpuWork *work, uint64_t idle_ns, uint64_t saving_ns) {
    if (!fault->count++)
        fault->first_ns = work->called_ns;
    fault->last_ns = work->called_ns;
    fault->idle_ns += idle_ns;
    fault->busy_ns += (uint64_t)work->duration_ns;
    fault->saving_ns += saving_ns;
    fault->bytes += work->bytes;
    add_kernel(fault, work->kernel);
}

static void end_stretch(HostJudge *judge) {
    HostFault stretch = judge->stretch, *sum = &judge->launch_bound;
    judge->stretch = (HostFault){0};
    /* The GPU must have waited for the host, and not merely gone from one kernel to the next. */
    if (stretch.count < SHORTEST_STRETCH || 3 * stretch.saving_ns < stretch.busy_ns ||
        4 * stretch.saving_ns < stretch.idle_ns)
        return;
    if (!sum->count)
        sum->first_ns = stretch.first_ns;
    sum->last_ns = stretch.last_ns;
    sum->count += stretch.count;
    sum->idle_ns += stretch.idle_ns;
    sum->busy_ns += stretch.busy_ns;
    sum->saving_ns += stretch.saving_ns;
    sum->more_kernels |= stretch.more_kernels;
    for (uint32_t i = 0; i < stretch.kernel_count; i++)
        add_kernel(sum, stretch.kernels[i]);
}

/* The first that began in this time, or NULL. */
static const HostWait *wait_between(const HostJudge *judge, int64_t from_ns, int64_t to_ns) {
    size_t low = 0;
    BISECT(low, judge->wait_count, judge->wait_at(judge->waits, low)->start_ns < from_ns);
    const HostWait *wait = low < judge->wait_count ? judge->wait_at(judge->waits, low) : NULL;
    return wait && wait->start_ns < to_ns ? wait : NULL;
}

static void add_copy(HostJudge *judge, const GpuWork *work) {
    if (work->bytes < SMALLEST_COPY ||
        (work->from == WIRE_MEMORY_DEVICE) == (work->to == WIRE_MEMORY_DEVICE))
        return;
    WireMemory host = work->from == WIRE_MEMORY_DEVICE ? work->to : work->from;
    if (host == WIRE_MEMORY_PAGEABLE)
        add_work(&judge->pageable, work, 0, 0);
    if (host == WIRE_MEMORY_PINNED) {
        judge->pinned_bytes += work->bytes;
        judge->pinned_ns += (uint64_t)work->duration_ns;
    }
}

static void add_launch(HostJudge *judge, const GpuWork *work, uint64_t idle_ns) {
    const GpuWork *last = &judge->last;
    const HostWait *wait = wait_between(judge, last->called_ns, work->called_ns);
    uint64_t saving_ns = beyond((int64_t)idle_ns, QUEUED_GAP_NS);
    if (wait && last->kernel != WIRE_NONE && last->stream == work->stream && saving_ns) {
        /* Without the wait, the host would have been that much further ahead. */
        uint64_t lead_ns = (uint64_t)wait->duration_ns;
        add_work(&judge->synchronising, last, idle_ns, saving_ns < lead_ns ? saving_ns : lead_ns);
        judge->synchronising.call = wait->name;
    }
    if (wait || work->in_graph || idle_ns > LONGEST_LAUNCH_NS ||
        work->duration_ns > LONGEST_LAUNCH_NS)
        end_stretch(judge);
    else
        add_work(&judge->stretch, work, idle_ns, saving_ns);
}

void host_judge_add(HostJudge *judge, const GpuWork *work) {
    if (work->kernel == WIRE_NONE)
        add_copy(judge, work);
    else if (judge->started)
        add_launch(judge, work, beyond(work->start_ns, judge->idle_from_ns));
    if (!judge->started || work->start_ns + work->duration_ns > judge->idle_from_ns)
        judge->idle_from_ns = work->start_ns + work->duration_ns;
    judge->last = *work;
    judge->started = true;
}

void host_judge_finish(HostJudge *judge, uint64_t busy_ns) {
    end_stretch(judge);
    HostFault *pageable = &judge->pageable;
    double pinned_ns = judge->pinned_bytes ? (double)pageable->bytes * (double)judge->pinned_ns /
                                                 (double)judge->pinned_bytes
                                           : (double)pageable->busy_ns / PINNED_SPEEDUP;
    if (pinned_ns < (double)pageable->busy_ns)
        pageable->saving_ns = pageable->busy_ns - (uint64_t)pinned_ns;
    if (judge->synchronising.count < FEWEST_WAITS)
        judge->synchronising = (HostFault){0};
    HostFault *faults[] = {&judge->launch_bound, pageable, &judge->synchronising};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (faults[i]->saving_ns < LEAST_SAVING_NS ||
            faults[i]->saving_ns < busy_ns / LEAST_SAVING_DIVISOR)
            *faults[i] = (HostFault){0};
}

uint64_t small_grid_saving_ns(uint64_t blocks, uint32_t sm_count, uint64_t alone_ns) {
    if (!blocks || blocks > sm_count / 2 || alone_ns <= 2 * SHORTEST_SPREAD_NS)
        return 0;
    return (alone_ns - SHORTEST_SPREAD_NS) / sm_count * (sm_count - blocks);
}
