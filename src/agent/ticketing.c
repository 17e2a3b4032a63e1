#include "agent/ticketing.h"

#include "agent/allocations.h"
#include "agent/clock.h"
#include "cuda/device.h"
#include "cuda/driver.h"
#include "rewrite/stamps.h"

AddedParameter ticketing_parameter(CUdeviceptr table, const WireLaunch *launch) {
    uint64_t warps_per_block = round_up(volume(launch->block), WARP_SIZE) / WARP_SIZE;
    uint64_t warps = volume(launch->grid) * warps_per_block;
    unsigned level = caches_first_level(warps);
    return (AddedParameter){table, level, UINT32_MAX >> level, residence_step(warps) - 1};
}

typedef struct {
    _Atomic uint32_t l2_bytes, sm_count, reserved_shared_bytes, most_shared_bytes;
} DeviceSizes;

/* Threads that find it unknown all write the same. The count of SMs comes last. */
static const DeviceSizes *sizes_of(CUdevice device) {
    static DeviceSizes known[MAX_DEVICES];
    DeviceSizes *sizes = &known[(unsigned)device % MAX_DEVICES];
    if (sizes->sm_count)
        return sizes;
    sizes->l2_bytes = device_attribute(device, CU_DEVICE_L2_CACHE_SIZE);
    sizes->reserved_shared_bytes =
        device_attribute(device, CU_DEVICE_RESERVED_SHARED_MEMORY_PER_BLOCK);
    sizes->most_shared_bytes =
        device_attribute(device, CU_DEVICE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
    sizes->sm_count = device_attribute(device, CU_DEVICE_MULTIPROCESSOR_COUNT);
    return sizes;
}

/* The driver gives shared memory the smallest size that holds the blocks which fit on an SM. */
static uint64_t carveout_bytes(const Kernel *kernel, const WireLaunch *launch) {
    const DeviceSizes *device = sizes_of(kernel->device);
    int blocks = 1, static_bytes = 0;
    driver.cuFuncGetAttribute(&static_bytes, CU_FUNC_SHARED_SIZE_BYTES, kernel->function);
    driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(
        &blocks, kernel->function, (int)volume(launch->block), launch->dynamic_shared_bytes);
    uint64_t needed = (uint64_t)blocks * ((uint64_t)static_bytes + launch->dynamic_shared_bytes +
                                          device->reserved_shared_bytes);
    uint64_t preferred = launch->shared_carveout <= 0
                             ? 0
                             : device->most_shared_bytes * (uint64_t)launch->shared_carveout / 100;
    uint64_t size = 0;
    const uint16_t *sizes_kb = kernel->arch->shared_carveouts_kb;
    for (size_t i = 0; i < COUNT_OF(kernel->arch->shared_carveouts_kb); i++)
        if ((size < needed || size < preferred) && sizes_kb[i])
            size = (uint64_t)sizes_kb[i] * 1024;
    return size;
}

static CacheShape cache_shape(const Kernel *kernel, const WireLaunch *launch) {
    const DeviceSizes *device = sizes_of(kernel->device);
    return (CacheShape){.l2_bytes = device->l2_bytes,
                        .l1_bytes = (uint64_t)kernel->arch->l1_and_shared_kb * 1024 -
                                    carveout_bytes(kernel, launch),
                        .sm_count = device->sm_count,
                        .sm = kernel->arch->sm};
}

static CUresult write_number(const Kernel *kernel, CUdeviceptr table, uint32_t number,
                             CUstream stream) {
    CUdeviceptr counter = table + (kernel->ring_counter + RING_COUNTER_TICKET) * sizeof(uint64_t);
    return driver.cuMemsetD32Async(counter + sizeof(uint32_t), number, 1, stream);
}

const char *ticketing_begin(Kernel *kernel, const WireLaunch *launch, CUdeviceptr table,
                            CUstream stream, Ticket **ticket) {
    *ticket = NULL;
    if (!kernel->uses_ring)
        return NULL;
    if (tickets_why_stopped())
        return tickets_why_stopped();
    Ticket draft = {.kernel = kernel};
    memcpy(draft.grid, launch->grid, sizeof draft.grid);
    memcpy(draft.block, launch->block, sizeof draft.block);
    if (!kernel->traces)
        draft.simulation = (Simulation){.shape = cache_shape(kernel, launch),
                                        .sites = &kernel->model_sites,
                                        .slot_count = kernel->formula.slot_count};
    else if (clock_offset(kernel->context, &draft.timer_offset_ns))
        draft.filtered = allocations_list_chosen(&draft.kept);
    else
        return "the GPU's timer could not be compared with the host's";
    Ticket *opened = ticket_open(&draft);
    if (!opened)
        return "out of memory";
    if (write_number(kernel, table, opened->number, stream) != CUDA_SUCCESS) {
        ticket_close(opened);
        return "the driver could not set up its counters";
    }
    *ticket = opened;
    return NULL;
}

void ticketing_cancel(Ticket *ticket, CUdeviceptr table, CUstream stream) {
    if (ticket) {
        write_number(ticket->kernel, table, 0, stream);
        ticket_close(ticket);
    }
}
