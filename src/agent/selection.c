#include "agent/selection.h"

#include "agent/gate.h"

static atomic_uint_fast64_t matched_launches;

static bool is_past_window(const Settings *settings, uint64_t matched) {
    return matched >= settings->skip_launches &&
           matched - settings->skip_launches >= settings->max_launches;
}

const char *selection_take(const Settings *settings, const Kernel *kernel) {
    const char *unselected = kernel->unselected ? kernel->unselected : gate_why_closed();
    if (unselected)
        return unselected;
    uint64_t matched = matched_launches++;
    if (matched < settings->skip_launches)
        return "passed over by -s";
    return is_past_window(settings, matched) ? "beyond the count of -c" : NULL;
}

bool selection_is_over(const Settings *settings) {
    return is_past_window(settings, matched_launches);
}
