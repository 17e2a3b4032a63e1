/* What a launch gives the metrics to work on. */
#include "report/report.h"
#include "report/roofline.h"

static bool has_occupancy(const StoredSetup *setup) {
    const StoredDevice *device = setup->kernel->device;
    return setup->warps_per_sm != WIRE_NONE && device && device->max_threads_per_sm >= WARP_SIZE;
}

static uint32_t warp_slots(const StoredSetup *setup) {
    return setup->kernel->device->max_threads_per_sm / WARP_SIZE;
}

bool setup_occupancy(const StoredSetup *setup, double *occupancy) {
    *occupancy = has_occupancy(setup) ? (double)setup->warps_per_sm / warp_slots(setup) : 0;
    return has_occupancy(setup);
}

static void set_counts(const StoredLaunch *launch, Quantities *quantities) {
    if (!launch->counts) {
        *quantities = (Quantities){0};
        memset(quantities->missing, true, sizeof quantities->missing);
        return;
    }
    for (int i = 0; i < TALLY_COUNT; i++) {
        quantities->values[i] = launch->counts->tallies[i];
        quantities->missing[i] = !(launch->counts->known & TALLY_BIT(i));
    }
    const StoredSetup *setup = launch->setup;
    quantities_set_shape(quantities, setup->grid, setup->block);
    bool known = has_occupancy(setup);
    quantities->values[QUANTITY_RESIDENT_WARPS] = known ? setup->warps_per_sm : 0;
    quantities->values[QUANTITY_WARP_SLOTS] = known ? warp_slots(setup) : 0;
    quantities->missing[QUANTITY_RESIDENT_WARPS] = !known;
    quantities->missing[QUANTITY_WARP_SLOTS] = !known;
}

static void set_times(const StoredLaunch *launch, Quantities *quantities) {
    WideCount *values = quantities->values;
    for (unsigned i = QUANTITY_DURATION; i < QUANTITY_COUNT; i++) {
        values[i] = 0;
        quantities->missing[i] = i < QUANTITY_WARP_TIME;
    }
    if (launch->duration_ns < 0)
        return;
    const StoredDevice *device = launch->setup->kernel->device;
    Ceilings ceilings = device_ceilings(device);
    /* flop_count_hp counts a pair of halves once. */
    const double rates[] = {1, ceilings.flops[PIPE_FP32], ceilings.flops[PIPE_FP64],
                            ceilings.flops[PIPE_FP16] / 2, ceilings.dram_bytes};
    for (unsigned i = 0; i < COUNT_OF(rates); i++) {
        values[QUANTITY_DURATION + i] = (WideCount)rates[i] * (uint64_t)launch->duration_ns;
        quantities->missing[QUANTITY_DURATION + i] = rates[i] == 0;
    }
    if (launch->busy_ns < 0 || !device)
        return;
    values[QUANTITY_WARP_TIME] = (uint64_t)launch->warp_ns;
    values[QUANTITY_BUSY_TIME] = (uint64_t)launch->busy_ns;
    values[QUANTITY_SLOT_TIME] = values[QUANTITY_BUSY_TIME] * warp_slots(launch->setup);
    values[QUANTITY_SM_TIME] = values[QUANTITY_DURATION] * device->sm_count;
}

void launch_quantities(const StoredLaunch *launch, Quantities *quantities) {
    set_counts(launch, quantities);
    set_times(launch, quantities);
}
