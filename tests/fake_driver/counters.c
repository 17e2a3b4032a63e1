/* What a twin's probes and the agent's collector do. In straight-line code only the first counter
 * moves: it counts the warps that start (see plan_build), and all else follows from it. */
#include "fake.h"

enum {
    WARP_SIZE = 32,
    ROWS_PER_THREAD = 4
};

CUdeviceptr counters_table(const Launch *launch) {
    CUfunction twin = launch->function;
    CUdeviceptr table;
    memcpy(&table, launch->parameters + twin->parameters[twin->parameter_count - 1].offset,
           sizeof table);
    return table;
}

void counters_add(const Launch *launch) {
    uint64_t *started = memory_at(counters_table(launch), sizeof *started);
    if (started)
        *started += launch->blocks * (round_up(launch->threads, WARP_SIZE) / WARP_SIZE);
}

/* As the PTX in src/agent/collector.c: a block sums and clears one counter's rows. */
void counters_collect(const Launch *launch) {
    CUdeviceptr table = 0, sums = 0;
    uint32_t count = 0, rows = 0, row_bytes = 0;
    launch_parameter(launch, 0, &table, sizeof table);
    launch_parameter(launch, 1, &sums, sizeof sums);
    launch_parameter(launch, 2, &count, sizeof count);
    launch_parameter(launch, 3, &rows, sizeof rows);
    launch_parameter(launch, 4, &row_bytes, sizeof row_bytes);
    uint8_t *cells = memory_at(table, (size_t)rows * row_bytes);
    volatile uint64_t *results = memory_at(sums, count * sizeof *results);
    for (size_t i = 0; cells && results && i < launch->blocks; i++) {
        uint64_t sum = 0;
        for (size_t row = 0; row < rows && row < ROWS_PER_THREAD * launch->threads; row++) {
            uint64_t *cell = (uint64_t *)(cells + row * row_bytes) + i;
            sum += *cell;
            *cell = 0;
        }
        __atomic_store_n(&results[i], sum, __ATOMIC_RELEASE);
    }
}
