#include "model/caches.h"

enum {
    WARPS_AT_FULL_RATE = 256,
    HIGHEST_FIRST_LEVEL = 10
};

unsigned caches_first_level(uint64_t warps) {
    unsigned level = 0;
    while (level < HIGHEST_FIRST_LEVEL && warps >> level > WARPS_AT_FULL_RATE)
        level++;
    return level;
}
