#include "agent/gate.h"

#include "agent/ranges.h"
#include "agent/session.h"

#include <stdatomic.h>

static _Atomic uint64_t switches; /* between on and off */

static bool is_on(const Settings *settings, uint64_t moment) {
    return settings && settings->await_profiler_start == (moment % 2 == 1);
}

const char *gate_why_closed(void) {
    const Settings *settings = session_requested();
    uint64_t moment = switches;
    if (!is_on(settings, moment))
        return moment ? "it came after cuProfilerStop" : "it came before cuProfilerStart";
    if (settings->nvtx_range_count && !ranges_are_selected(settings))
        return "it is outside the ranges of --nvtx-include";
    return NULL;
}

void gate_set_profiling(bool on) {
    uint64_t moment = switches;
    /* If this fails, another thread has just made the same switch. */
    if (is_on(session_requested(), moment) != on)
        atomic_compare_exchange_strong(&switches, &moment, moment + 1);
}

uint64_t gate_moment(void) {
    return switches;
}

bool gate_profiled_since(uint64_t moment) {
    return moment != switches || is_on(session_requested(), moment);
}
