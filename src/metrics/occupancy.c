#include "metrics/occupancy.h"

#include <stdio.h>

#include "arch/arch.h"
#include "base/span.h"

#define MAX_BLOCK_THREADS 1024
#define NO_LIMIT UINT64_MAX

static uint64_t blocks_by_registers(const Arch *arch, const WireDevice *device, uint32_t registers,
                                    uint64_t warps) {
    uint64_t per_warp = round_up(registers, arch->register_step) * WARP_SIZE;
    if (!per_warp)
        return NO_LIMIT;
    /* A warp's registers all lie in one scheduler's share of the file. */
    uint64_t warps_per_scheduler = device->registers_per_sm / arch->schedulers_per_sm / per_warp;
    return warps_per_scheduler * arch->schedulers_per_sm / warps;
}

static uint64_t blocks_by_shared_memory(const Arch *arch, const WireDevice *device,
                                        uint64_t asked_bytes, int32_t carveout) {
    uint64_t per_block =
        round_up(asked_bytes + device->reserved_shared_bytes_per_block, arch->shared_step);
    if (!per_block)
        return NO_LIMIT;
    uint64_t available = device->shared_bytes_per_sm;
    if (carveout < 0)
        return available / per_block;
    /* The preference gives way to one block's need, and rounds up to a size that exists. */
    uint64_t wanted = available * (uint32_t)carveout / 100;
    if (wanted < per_block)
        wanted = per_block;
    for (size_t i = 0; i < COUNT_OF(arch->shared_carveouts_kb); i++) {
        uint64_t size = (uint64_t)arch->shared_carveouts_kb[i] * 1024;
        if (size >= wanted && size < available)
            available = size;
    }
    return available / per_block;
}

bool occupancy_compute(const WireDevice *device, const WireKernel *kernel, const WireLaunch *launch,
                       Occupancy *occupancy) {
    const Arch *arch = arch_find(device->sm);
    uint64_t threads = 1;
    for (int axis = 0; axis < 3 && threads <= MAX_BLOCK_THREADS; axis++)
        threads *= launch->block[axis];
    if (!arch || !threads || threads > MAX_BLOCK_THREADS || kernel->registers == WIRE_NONE ||
        kernel->static_shared_bytes == WIRE_NONE || device->max_threads_per_sm < WARP_SIZE ||
        !device->max_blocks_per_sm || !device->registers_per_sm || !device->shared_bytes_per_sm)
        return false;

    uint64_t warps = round_up(threads, WARP_SIZE) / WARP_SIZE;
    uint64_t warp_slots = device->max_threads_per_sm / WARP_SIZE;
    uint64_t shared_bytes = (uint64_t)kernel->static_shared_bytes + launch->dynamic_shared_bytes;
    const struct {
        const char *name;
        uint64_t blocks;
    } limits[] = {
        {"warps", warp_slots / warps},
        {"blocks", device->max_blocks_per_sm},
        {"registers", blocks_by_registers(arch, device, kernel->registers, warps)},
        {"shared_memory",
         blocks_by_shared_memory(arch, device, shared_bytes, launch->shared_carveout)},
    };
    uint64_t blocks = NO_LIMIT;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (limits[i].blocks < blocks)
            blocks = limits[i].blocks;

    *occupancy = (Occupancy){.blocks_per_sm = blocks, .warps_per_sm = blocks * warps};
    /* On a full SM, easing another limit would gain nothing. */
    size_t named = blocks * warps == warp_slots ? 1 : COUNT_OF(limits);
    for (size_t i = 0; i < named; i++) {
        size_t used = strlen(occupancy->limiter);
        if (limits[i].blocks == blocks)
            snprintf(occupancy->limiter + used, sizeof occupancy->limiter - used, "%s%s",
                     used ? "+" : "", limits[i].name);
    }
    return true;
}
