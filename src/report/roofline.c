#include "report/roofline.h"

#define SECTOR_BYTES 32
#define UNKNOWN (-1.0)
/* Compilers also use FP16 instructions to load constants and to convert, so fewer than this share
 * of a kernel's instructions are not taken for its arithmetic. */
#define LEAST_FP16_SHARE 0.25

static const struct {
    const char *name;
    MetricTerm operations[4];
} pipes[PIPE_COUNT] = {
    [PIPE_FP32] = {"fp32", {{TALLY_FADD, 1}, {TALLY_FMUL, 1}, {TALLY_FFMA, 2}}},
    [PIPE_FP64] = {"fp64", {{TALLY_DADD, 1}, {TALLY_DMUL, 1}, {TALLY_DFMA, 2}}},
    /* Each instruction takes a pair of halves. */
    [PIPE_FP16] = {"fp16", {{TALLY_HADD, 2}, {TALLY_HMUL, 2}, {TALLY_HFMA, 4}}},
    [PIPE_TENSOR_FP16] = {"tensor_fp16", {{TALLY_TENSOR_FP16, 1}, {TALLY_TENSOR_BF16, 1}}},
    [PIPE_TENSOR_TF32] = {"tensor_tf32", {{TALLY_TENSOR_TF32, 1}}},
    [PIPE_TENSOR_FP8] = {"tensor_fp8", {{TALLY_TENSOR_FP8, 1}}},
    [PIPE_TENSOR_FP64] = {"tensor_fp64", {{TALLY_TENSOR_FP64, 1}}},
};

const char *pipe_name(Pipe pipe) {
    return pipes[pipe].name;
}

const char *bound_name(Bound bound) {
    return bound == BOUND_COMPUTE ? "compute" : bound == BOUND_MEMORY ? "memory" : "";
}

static double or_zero(uint32_t number) {
    return number == WIRE_NONE ? 0 : number;
}

Ceilings device_ceilings(const StoredDevice *device) {
    Ceilings ceilings = {0};
    if (!device)
        return ceilings;
    const Arch *arch = arch_find(device->sm);
    double sm_cycles = 1e3 * or_zero(device->clock_khz) * or_zero(device->sm_count);
    for (int pipe = 0; arch && pipe < PIPE_COUNT; pipe++)
        ceilings.flops[pipe] = 2 * sm_cycles * arch->fma_per_cycle[pipe];
    /* Some products of an architecture have fewer FP64 units than its table says. */
    if (arch && device->fp64_ratio != WIRE_NONE &&
        (uint64_t)device->fp64_ratio * arch->fma_per_cycle[PIPE_FP64] >
            arch->fma_per_cycle[PIPE_FP32])
        ceilings.flops[PIPE_FP64] = ceilings.flops[PIPE_TENSOR_FP64] = 0;
    /* Two transfers a cycle. On a Tegra these attributes do not describe the system's memory. */
    if (!device->integrated)
        ceilings.dram_bytes =
            2 * 1e3 * or_zero(device->memory_clock_khz) * or_zero(device->memory_bus_bits) / 8;
    return ceilings;
}

static double sum_of(const MetricTerm *terms, const Quantities *quantities) {
    WideCount sum;
    return metric_add_up(terms, quantities, &sum) ? (double)sum : UNKNOWN;
}

static double share_of(double rate, double ceiling) {
    return rate == 0 ? 0 : rate > 0 && ceiling > 0 ? rate / ceiling : UNKNOWN;
}

static bool does_fp16_arithmetic(const Quantities *quantities) {
    static const MetricTerm own[] = {{TALLY_HADD, 1}, {TALLY_HMUL, 1}, {TALLY_HFMA, 1}, {0}},
                            all[] = {{TALLY_THREAD_INSTRUCTIONS_ON, 1}, {0}};
    return sum_of(own, quantities) >= LEAST_FP16_SHARE * sum_of(all, quantities);
}

/* By share of the ceiling; by operations, if a pipe in use has none. */
static bool choose_pipe(const Quantities *quantities, const Ceilings *ceilings,
                        RooflinePoint *point) {
    double operations[PIPE_COUNT];
    bool by_share = true;
    for (int pipe = 0; pipe < PIPE_COUNT; pipe++) {
        operations[pipe] = sum_of(pipes[pipe].operations, quantities);
        if (operations[pipe] < 0)
            return false;
        if (pipe == PIPE_FP16 && !does_fp16_arithmetic(quantities))
            operations[pipe] = 0;
        by_share = by_share && share_of(operations[pipe], ceilings->flops[pipe]) >= 0;
    }
    double most = 0;
    for (Pipe pipe = 0; pipe < PIPE_COUNT; pipe++) {
        double load = share_of(operations[pipe], by_share ? ceilings->flops[pipe] : 1);
        point->pipe = load > most ? pipe : point->pipe;
        most = load > most ? load : most;
    }
    point->flops = 1e9 * operations[point->pipe] / (double)quantities->values[QUANTITY_DURATION];
    return true;
}

bool roofline_place(const Quantities *quantities, const StoredDevice *device,
                    RooflinePoint *point) {
    static const MetricTerm traffic[] = {
        {TALLY_MODEL_DRAM_READ, SECTOR_BYTES}, {TALLY_MODEL_DRAM_WRITTEN, SECTOR_BYTES}, {0}};
    *point = (RooflinePoint){PIPE_FP32, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, BOUND_UNKNOWN};
    Ceilings ceilings = device_ceilings(device);
    if (quantities->missing[QUANTITY_DURATION] || !quantities->values[QUANTITY_DURATION] ||
        !choose_pipe(quantities, &ceilings, point))
        return false;
    double bytes = sum_of(traffic, quantities);
    if (bytes >= 0)
        point->dram_bytes = 1e9 * bytes / (double)quantities->values[QUANTITY_DURATION];
    if (bytes > 0)
        point->intensity = point->flops / point->dram_bytes;
    point->compute_share = share_of(point->flops, ceilings.flops[point->pipe]);
    point->memory_share = share_of(point->dram_bytes, ceilings.dram_bytes);
    if (point->compute_share >= 0 && point->memory_share >= 0 &&
        point->compute_share + point->memory_share > 0)
        point->bound = point->compute_share > point->memory_share ? BOUND_COMPUTE : BOUND_MEMORY;
    return true;
}
