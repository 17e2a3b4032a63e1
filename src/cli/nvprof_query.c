/* nvprof's lists of metrics and events, for each GPU. */
#include "cli/nvprof_options.h"

#include "cuda/driver.h"
#include "os/host.h"

#define NAME_WIDTH 40

static void print_entry(FILE *out, const char *name, const Metric *metric) {
    fprintf(out, "%*s:  ", NAME_WIDTH, name);
    /* Scripts split the line at its only colon. */
    for (const char *at = metric->description; *at; at++)
        fputc(*at == ':' ? ',' : *at, out);
    fputs(metric_is_modelled(metric) ? " (modelled)\n\n"
          : metric_is_timed(metric)  ? " (timed)\n\n"
                                     : "\n\n",
          out);
}

static void print_entries(FILE *out, bool events) {
    for (size_t i = 0; !events && i < metric_table_size; i++)
        if (!metric_table[i].unavailable)
            print_entry(out, metric_table[i].name, &metric_table[i]);
    for (const NvprofEvent *event = nvprof_events; events && event->name; event++) {
        MetricChoice choice;
        Status unused;
        if (metric_choice_find(event->metric, &choice, &unused))
            print_entry(out, event->name, choice.metric);
    }
}

/* Returns the devices that it listed. */
static uint64_t print_list(FILE *out, bool events, uint64_t devices, int count) {
    uint64_t listed = 0;
    fprintf(out, "Available %s:\n%*s   Description\n", events ? "Events" : "Metrics", NAME_WIDTH,
            "Name");
    for (int ordinal = 0; ordinal < count && ordinal < NVPROF_MAX_DEVICES; ordinal++) {
        char name[256] = "";
        if (!(devices >> ordinal & 1))
            continue;
        bool named = driver.cuDeviceGetName(name, sizeof name - 1, ordinal) == CUDA_SUCCESS;
        fprintf(out, "Device %d (%s):\n", ordinal, named ? name : "Unknown");
        print_entries(out, events);
        listed |= UINT64_C(1) << ordinal;
    }
    return listed;
}

int nvprof_query(const NvprofOptions *options, FILE *out, Status *status) {
    if (!host_can_load_library("libcuda.so.1") || !driver_bind_loaded()) {
        status_set(status, "no CUDA driver was found; 'warpmeter metrics' needs none");
        return NVPROF_NO_DRIVER;
    }
    CUresult (*get_count)(int *) = NULL;
    *(void **)&get_count = driver_symbol("cuDeviceGetCount");
    int count = 0;
    CUresult result = driver.cuInit(0);
    if (result == CUDA_SUCCESS)
        result = get_count ? get_count(&count) : CUDA_ERROR_NOT_SUPPORTED;
    if (result != CUDA_SUCCESS) {
        status_set(status, "the CUDA driver did not start: %s", driver_error_name(result));
        return NVPROF_NO_DRIVER;
    }
    uint64_t asked = options->query_devices, listed = 0;
    if (options->query_events)
        listed = print_list(out, true, asked, count);
    if (options->query_metrics)
        listed = print_list(out, false, asked, count);
    if (asked == NVPROF_ALL_DEVICES || listed == asked)
        return 0;
    status_set(status, "--devices names a GPU that is not there; the driver has %d", count);
    return NVPROF_BAD_OPTION;
}
