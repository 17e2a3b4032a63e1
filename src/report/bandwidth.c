#include "report/bandwidth.h"

/* A GPU's timer steps by up to a microsecond, so narrower steps would show a comb. */
#define MIN_SHIFT 10

static void add_flow(Flow *sum, Flow more) {
    sum->read += more.read;
    sum->written += more.written;
}

void bandwidth_widen(Bandwidth *bandwidth) {
    unsigned odd = (unsigned)(bandwidth->first & 1);
    for (unsigned i = 0; i < bandwidth->count; i++) {
        Flow flow = bandwidth->steps[i];
        bandwidth->steps[i] = (Flow){0};
        add_flow(&bandwidth->steps[(i + odd) / 2], flow);
    }
    bandwidth->count = bandwidth->count ? (bandwidth->count + odd + 1) / 2 : 0;
    bandwidth->first >>= 1;
    bandwidth->shift++;
}

Flow *bandwidth_reach(Bandwidth *bandwidth, int64_t time_ns) {
    if (!bandwidth->count) {
        bandwidth->shift = bandwidth->shift < MIN_SHIFT ? MIN_SHIFT : bandwidth->shift;
        bandwidth->first = time_ns >> bandwidth->shift;
    }
    for (;; bandwidth_widen(bandwidth)) {
        int64_t step = time_ns >> bandwidth->shift, end = bandwidth->first + bandwidth->count;
        int64_t first = step < bandwidth->first ? step : bandwidth->first;
        end = step < end ? end : step + 1;
        if (end - first > BANDWIDTH_STEPS)
            continue;
        size_t added = (size_t)(bandwidth->first - first);
        memmove(bandwidth->steps + added, bandwidth->steps, bandwidth->count * sizeof(Flow));
        memset(bandwidth->steps, 0, added * sizeof(Flow));
        bandwidth->first = first;
        bandwidth->count = (unsigned)(end - first);
        return &bandwidth->steps[step - first];
    }
}

void bandwidth_add(Bandwidth *sum, const Bandwidth *more) {
    while (sum->shift < more->shift)
        bandwidth_widen(sum);
    for (unsigned i = 0; i < more->count; i++)
        add_flow(bandwidth_step(sum, bandwidth_time_ns(more, i)), more->steps[i]);
}
