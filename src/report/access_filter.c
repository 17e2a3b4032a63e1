#include "report/access_filter.h"

#include "report/request_shape.h"

bool ranges_hold(const Buffer *ranges, uint64_t number) {
    for (size_t i = 0; i < BUFFER_COUNT(ranges, NumberRange); i++) {
        const NumberRange *range = &BUFFER_ITEMS(ranges, NumberRange)[i];
        if (number >= range->first && number <= range->last)
            return true;
    }
    return !ranges->size;
}

bool access_filter_takes(const AccessFilter *filter, const Buffer *regions, const Access *access,
                         const uint64_t *listed) {
    if (filter->spaces && !(filter->spaces >> access->space & 1))
        return false;
    if (!filter->allocations.size || access->space != ACCESS_GLOBAL)
        return !filter->allocations.size;
    uint64_t room[ACCESS_LANES];
    const uint64_t *addresses = request_addresses(access, listed, room);
    Extent extent = {0};
    for (unsigned i = 0, count = access_lane_count(access); i < count; i++) {
        if (extent_holds(&extent, addresses[i]))
            continue;
        extent = regions_find(regions, addresses[i]);
        if (extent.index != NO_REGION &&
            ranges_hold(&filter->allocations, BUFFER_ITEMS(regions, Region)[extent.index].number))
            return true;
    }
    return false;
}

void access_filter_clear(AccessFilter *filter) {
    buffer_clear(&filter->launches);
    buffer_clear(&filter->allocations);
}
