/* What the twins that time do, and the agent's kernels that serve them (src/agent/collector.c). */
#include "fake.h"

#include "rewrite/stamps.h"

enum {
    TIMER_STEP_NS = 32,
    INSTRUCTION_BYTES = 16,
    CS2R = 0x805,
    REDG = 0x98e,
    SR_GLOBALTIMERLO = 0x52,
};

static bool is_timer_read(const uint8_t *bytes) {
    return (bytes[0] | (bytes[1] & 0xf) << 8) == CS2R && bytes[9] == SR_GLOBALTIMERLO;
}

/* To the column after a stamp. */
static bool is_warp_time(const uint8_t *bytes) {
    return (bytes[0] | (bytes[1] & 0xf) << 8) == REDG && bytes[5] == sizeof(uint64_t);
}

static bool function_has(CUfunction function, bool (*is_wanted)(const uint8_t *)) {
    for (size_t at = 0; at + INSTRUCTION_BYTES <= function->code.size; at += INSTRUCTION_BYTES)
        if (is_wanted(function->code.data + at))
            return true;
    return false;
}

bool function_reads_timer(CUfunction function) {
    return function_has(function, is_timer_read);
}

bool function_times_warps(CUfunction function) {
    return function_reads_timer(function) && function_has(function, is_warp_time);
}

static uint64_t *cell(CUdeviceptr column, size_t row) {
    return memory_at(column + row * STAMP_ROW_BYTES, sizeof(uint64_t));
}

void stamps_write(const Launch *launch, uint64_t start_ns) {
    CUdeviceptr column = counters_table(launch);
    uint64_t *start = cell(column, STAMP_ROWS), end_ns = timer_now_ns();
    if (start && *start)
        misuse(CUDA_SUCCESS, "a twin met stamps that were not cleared");
    if (start)
        *start = start_ns;
    /* The last SM ends last, and each holds 16 warps for as long as it runs. */
    bool residence = function_times_warps(launch->function);
    for (size_t sm = 0; start && sm < SM_COUNT; sm++) {
        uint64_t *end = residence ? cell(column, sm / 2) + sm % 2 * 2 : cell(column, sm);
        *end = sm + 1 < SM_COUNT ? start_ns + sm : end_ns;
        if (residence)
            end[1] = 16 * (*end - start_ns);
    }
}

void stamps_collect_residence(const Launch *launch) {
    CUdeviceptr stamps = 0, times = 0;
    launch_parameter(launch, 0, &stamps, sizeof stamps);
    launch_parameter(launch, 1, &times, sizeof times);
    uint64_t *results = memory_at(times, 4 * sizeof *results * launch->blocks);
    for (size_t i = 0; results && i < launch->blocks; i++) {
        CUdeviceptr column = stamps + stamp_column_offset(i * RESIDENCE_COLUMNS);
        uint64_t *start = cell(column, STAMP_ROWS);
        if (!start || !cell(column, 0))
            return;
        uint64_t words[4] = {*start};
        for (size_t sm = 0; sm < launch->threads; sm++) {
            uint64_t *end = (uint64_t *)(column + sm / 2 * STAMP_ROW_BYTES) + sm % 2 * 2;
            words[1] = *end > words[1] ? *end : words[1];
            words[2] += end[1];
            words[3] += *end ? *end - *start : 0;
            end[0] = end[1] = 0;
        }
        *start = 0;
        for (size_t word = 0; word < 4; word++)
            __atomic_store_n(&results[4 * i + word], words[word], __ATOMIC_RELEASE);
    }
}

void stamps_collect(const Launch *launch) {
    CUdeviceptr stamps = 0, times = 0;
    launch_parameter(launch, 0, &stamps, sizeof stamps);
    launch_parameter(launch, 1, &times, sizeof times);
    uint64_t *results = memory_at(times, 2 * sizeof *results * launch->blocks);
    for (size_t i = 0; results && i < launch->blocks; i++) {
        CUdeviceptr column = stamps + stamp_column_offset(i);
        uint64_t *start = cell(column, STAMP_ROWS), latest = 0;
        if (!start || !cell(column, 0))
            return;
        for (size_t row = 0; row < launch->threads; row++) {
            uint64_t *end = (uint64_t *)(column + row * STAMP_ROW_BYTES);
            latest = *end > latest ? *end : latest;
            *end = 0;
        }
        __atomic_store_n(&results[2 * i], *start, __ATOMIC_RELEASE);
        __atomic_store_n(&results[2 * i + 1], latest, __ATOMIC_RELEASE);
        *start = 0;
    }
}

void stamps_read_clock(const Launch *launch) {
    CUdeviceptr address = 0;
    launch_parameter(launch, 0, &address, sizeof address);
    uint64_t *reading = memory_at(address, 2 * sizeof *reading);
    if (reading) {
        reading[1] = TIMER_STEP_NS;
        __atomic_store_n(&reading[0], timer_now_ns(), __ATOMIC_RELEASE);
    }
}
