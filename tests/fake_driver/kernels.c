/* Running a launch: what each kernel of tests/e2e/kernels.cu would do, in C. */
#include "fake.h"

#include <stdlib.h>

typedef struct {
    CUmodule module;
    unsigned threads;
    int *out;
    float scale;
    char offset;
} Call;

static void fill(const Call *call) {
    for (unsigned i = 0; i < call->threads; i++)
        call->out[i] = (int)(call->scale * (float)i + (float)call->offset);
}

static void add_to_total(const Call *call) {
    int *total = memory_at(call->module->addresses[0], sizeof *total);
    if (total)
        *total += call->offset;
}

static void add_factor(const Call *call) {
    const int *factor = memory_at((CUdeviceptr)call->module->constants, sizeof *factor);
    if (factor)
        call->out[0] += *factor;
}

static void raise_flag(const Call *call) {
    call->out[1] = 1;
}

/* Gives up in the end, so that a deadlock fails its test and does not hang it. */
static void wait_for_flag(const Call *call) {
    enum {
        PATIENCE_MS = 30000
    };
    for (int waited = 0; call->out[1] != 1; waited++) {
        if (waited == PATIENCE_MS) {
            misuse(CUDA_SUCCESS, "a kernel waited for one that never ran");
            return;
        }
        take_time(1000000);
    }
}

typedef struct {
    const char *name;
    unsigned parameter_count;
    void (*run)(const Call *call);
} Imitation;

static const Imitation imitations[] = {
    {"fill", 3, fill},
    {"add_to_total", 3, add_to_total},
    {"add_factor", 3, add_factor},
    {"raise_flag", 3, raise_flag},
    {"wait_for_flag", 3, wait_for_flag},
    {"_ZN5quiet7nothingEv", 0, NULL},
};

static const Imitation *imitation_of(CUfunction function) {
    for (size_t i = 0; i < COUNT_OF(imitations); i++)
        if (strcmp(imitations[i].name, function->name) == 0)
            return &imitations[i];
    return NULL;
}

bool function_is_twin(CUfunction function) {
    const Imitation *imitation = imitation_of(function);
    return imitation && function->parameter_count == imitation->parameter_count + 1;
}

void launch_parameter(const Launch *launch, unsigned index, void *value, size_t size) {
    CUfunction function = launch->function;
    if (index < function->parameter_count && function->parameters[index].size == size)
        memcpy(value, launch->parameters + function->parameters[index].offset, size);
    else
        misuse(CUDA_SUCCESS, "a kernel's parameters are not those that the fake imitates");
}

static void run_agents_kernel(const Launch *launch) {
    const char *name = launch->function->name;
    if (strstr(name, "warpmeter_collect") && getenv("FAKE_CUDA_LATE")) {
        take_time(3000000);
        journal("collecting", "\"kernel\": \"%s\"", name);
    }
    if (strcmp(name, "warpmeter_collect") == 0)
        counters_collect(launch);
    else if (strcmp(name, "warpmeter_collect_residence") == 0)
        stamps_collect_residence(launch);
    else if (strcmp(name, "warpmeter_collect_stamps") == 0)
        stamps_collect(launch);
    else if (strcmp(name, "warpmeter_read_clock") == 0)
        stamps_read_clock(launch);
    else if (!self_test_imitate(launch))
        misuse(CUDA_SUCCESS, "launched a kernel that the fake cannot imitate");
}

void kernel_run(const void *argument) {
    const Launch *launch = argument;
    const Imitation *imitation = imitation_of(launch->function);
    if (!imitation) {
        run_agents_kernel(launch);
        return;
    }
    uint64_t start_ns = timer_now_ns();
    take_time(KERNEL_NS);
    if (imitation->run) {
        Call call = {.module = launch->function->module, .threads = launch->threads};
        CUdeviceptr out = 0;
        launch_parameter(launch, 0, &out, sizeof out);
        launch_parameter(launch, 1, &call.scale, sizeof call.scale);
        launch_parameter(launch, 2, &call.offset, sizeof call.offset);
        call.out = memory_at(out, launch->threads * sizeof *call.out);
        if (call.out)
            imitation->run(&call);
    }
    bool twin = function_is_twin(launch->function);
    /* Under --once there is a ring, and stamps that would pass for a ticket. */
    bool may_use_ring = twin && !(function_times_warps(launch->function));
    if (twin && !(may_use_ring && ring_write(launch, start_ns)) &&
        function_reads_timer(launch->function))
        stamps_write(launch, start_ns);
    else if (twin)
        counters_add(launch);
    if (told_to_fail("kernel") || told_to_fail(imitation->name))
        fault = ERROR_ILLEGAL_ADDRESS;
}
