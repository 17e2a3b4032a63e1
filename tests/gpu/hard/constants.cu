// A twin has a copy of the __constant__ variables, which must never be stale.
#include <chrono>
#include <thread>

#include "hard.h"

constexpr unsigned SLOTS = 4, ROUNDS = 1000;

// The padding makes each copy long, and so likelier to overlap another stream's.
__constant__ uint32_t slots[SLOTS][2048];

KERNEL read_slot(uint32_t *out, unsigned slot) {
    *out = slots[slot][0];
}

static void update_and_read(const Buffers &data, unsigned step, unsigned slot,
                            cudaStream_t stream) {
    CHECK(cudaMemcpyToSymbolAsync(slots, data.in + step, sizeof(uint32_t), slot * sizeof *slots,
                                  cudaMemcpyDeviceToDevice, stream));
    LAUNCH_WITH(read_slot, 1, 1, 0, stream, data.out + step, slot);
}

CASE(constant_shared_by_two_streams) {
    Buffers data;
    Stream streams[2];
    cudaEvent_t read;
    CHECK(cudaEventCreateWithFlags(&read, cudaEventDisableTiming));
    for (unsigned step = 0; step < 20; step++) {
        CHECK(cudaStreamWaitEvent(streams[step % 2], read));
        update_and_read(data, step, 0, streams[step % 2]);
        CHECK(cudaEventRecord(read, streams[step % 2]));
    }
    data.print();
    CHECK(cudaEventDestroy(read));
}

KERNEL hold_stream(uint32_t *out, const volatile uint32_t *flag) {
    *out = wait_for(flag, 1);
}

// Nothing orders the streams. They are held back at first, so that they then run side by side.
CASE(constant_for_each_stream) {
    Buffers data;
    Stream streams[SLOTS];
    load_beforehand(hold_stream, read_slot);
    for (unsigned start = 0; start < SLOTS * ROUNDS; start += SLOTS * 50) {
        Flag flag;
        for (const Stream &stream : streams)
            LAUNCH_WITH(hold_stream, 1, 1, 0, stream, data.out + WORDS - 1, flag.word);
        for (unsigned step = start; step < start + SLOTS * 50; step++)
            update_and_read(data, step, step % SLOTS, streams[step % SLOTS]);
        *flag.word = 1;
        CHECK(cudaDeviceSynchronize());
    }
    data.print();
}

KERNEL write_slot(uint32_t *slot, uint32_t value) {
    *slot = value;
}

CASE(constant_written_by_kernel) {
    Buffers data;
    uint32_t *slot;
    CHECK(cudaGetSymbolAddress(reinterpret_cast<void **>(&slot), slots));
    for (unsigned step = 0; step < 50; step++) {
        LAUNCH(write_slot, 1, 1, slot, step + 1);
        LAUNCH(read_slot, 264, 1, data.out + step, 0);
    }
    data.print();
}

KERNEL read_slot_in_graph(uint32_t *out) {
    *out = slots[0][0];
}

// The graph starts before the update, and waits for it.
CASE(constant_set_while_graph_waits) {
    Buffers data;
    Flag flag;
    Stream updating, reading;
    cudaEvent_t updated;
    CHECK(cudaEventCreateWithFlags(&updated, cudaEventDisableTiming));
    load_beforehand(hold_stream, read_slot_in_graph);
    cudaGraphExec_t exec = capture(reading, [&] {
        CHECK(cudaStreamWaitEvent(reading, updated, cudaEventWaitExternal));
        LAUNCH_WITH(read_slot_in_graph, 1, 1, 0, reading, data.out);
    });
    LAUNCH_WITH(hold_stream, 1, 1, 0, updating, data.out + 1, flag.word);
    CHECK(cudaMemcpyToSymbolAsync(slots, data.in + 999, sizeof(uint32_t), 0,
                                  cudaMemcpyDeviceToDevice, updating));
    CHECK(cudaEventRecord(updated, updating));
    CHECK(cudaGraphLaunch(exec, reading));
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    *flag.word = 1;
    data.print();
    CHECK(cudaGraphExecDestroy(exec));
    CHECK(cudaEventDestroy(updated));
}

CASE(constant_written_in_graph) {
    Buffers data;
    Stream stream;
    uint32_t *slot;
    CHECK(cudaGetSymbolAddress(reinterpret_cast<void **>(&slot), slots));
    cudaGraphExec_t exec = capture(stream, [&] {
        LAUNCH_WITH(write_slot, 1, 1, 0, stream, slot, 77);
        LAUNCH_WITH(read_slot_in_graph, 1, 1, 0, stream, data.out);
    });
    CHECK(cudaGraphLaunch(exec, stream));
    require_word(data.out, 77, "reading what a kernel wrote");
    data.print();
    CHECK(cudaGraphExecDestroy(exec));
}
