#include "wire/settings.h"

#include "wire/events.h"

/* The kernel patterns follow, then the library globs and the NVTX ranges. */
typedef struct {
    uint64_t version;
    TallySet tallies;
    uint64_t skip_launches, max_launches;
    uint32_t kernel_count, skipped_library_count, nvtx_range_count;
    uint8_t mode, await_profiler_start, residence, once;
    TraceSettings trace;
} Header;

void settings_encode(const Settings *settings, Buffer *encoded) {
    BUFFER_PUSH(encoded, Header, WIRE_VERSION, settings->tallies, settings->skip_launches,
                settings->max_launches, settings->kernel_count, settings->skipped_library_count,
                settings->nvtx_range_count, (uint8_t)settings->mode, settings->await_profiler_start,
                settings->residence, settings->once, settings->trace);
    for (uint32_t i = 0; i < settings->kernel_count; i++)
        buffer_append_string(encoded, settings->kernels[i]);
    for (uint32_t i = 0; i < settings->skipped_library_count; i++)
        buffer_append_string(encoded, settings->skipped_libraries[i]);
    for (uint32_t i = 0; i < settings->nvtx_range_count; i++)
        buffer_append_string(encoded, settings->nvtx_ranges[i]);
}

static bool read_strings(Span encoded, size_t *offset, const char **strings, uint32_t count) {
    if (count > WIRE_MAX_PATTERNS)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        strings[i] = span_string(encoded, *offset);
        if (!strings[i])
            return false;
        *offset += strlen(strings[i]) + 1;
    }
    return true;
}

bool settings_decode(Span encoded, Settings *settings, Status *status) {
    Header header;
    if (!span_read(encoded, 0, &header, sizeof header) || header.version != WIRE_VERSION)
        return status_fail(status, "the agent and the command come from different builds");
    *settings = (Settings){.mode = (Mode)header.mode,
                           .await_profiler_start = header.await_profiler_start,
                           .nvtx_range_count = header.nvtx_range_count,
                           .residence = header.residence,
                           .once = header.once,
                           .tallies = header.tallies,
                           .trace = header.trace,
                           .skip_launches = header.skip_launches,
                           .max_launches = header.max_launches,
                           .kernel_count = header.kernel_count,
                           .skipped_library_count = header.skipped_library_count};
    size_t offset = sizeof header;
    if (!read_strings(encoded, &offset, settings->kernels, header.kernel_count) ||
        !read_strings(encoded, &offset, settings->skipped_libraries,
                      header.skipped_library_count) ||
        !read_strings(encoded, &offset, settings->nvtx_ranges, header.nvtx_range_count))
        return status_fail(status, "the settings are cut short");
    return true;
}
