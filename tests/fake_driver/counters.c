/* What a twin's probes and the agent's collector do. In straight-line code only the first counter
 * moves: it counts the warps that start (see plan_build), and all else follows from it. */
#include "fake.h"

enum {
    WARP_SIZE = 32,
    COUNTERS_PER_BLOCK = 16,
    MAX_TABLES = 32
};

typedef struct {
    CUdeviceptr address;
    uint32_t first_sum, counter_count, row_count, row_bytes;
} Table;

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

static void collect_table(Table table, CUdeviceptr sums, size_t most_counters) {
    uint8_t *cells = memory_at(table.address, (size_t)table.row_count * table.row_bytes);
    volatile uint64_t *results =
        memory_at(sums + table.first_sum * sizeof *results, table.counter_count * sizeof *results);
    for (size_t i = 0; cells && results && i < table.counter_count && i < most_counters; i++) {
        uint64_t sum = 0;
        for (size_t row = 0; row < table.row_count; row++) {
            uint64_t *cell = (uint64_t *)(cells + row * table.row_bytes) + i;
            sum += *cell;
            *cell = 0;
        }
        __atomic_store_n(&results[i], sum, __ATOMIC_RELEASE);
    }
}

/* As the PTX in src/agent/collector.c: sums and clears the rows of each counter of some tables. */
void counters_collect(const Launch *launch) {
    CUdeviceptr sums = 0;
    Table tables[MAX_TABLES] = {0};
    launch_parameter(launch, 0, &sums, sizeof sums);
    launch_parameter(launch, 1, tables, sizeof tables);
    for (size_t i = 0; i < launch->config.grid[1] && i < MAX_TABLES; i++)
        collect_table(tables[i], sums, (size_t)launch->config.grid[0] * COUNTERS_PER_BLOCK);
}
