/* Binary search for a place in ordered items; bsearch finds only an equal item. */
#ifndef WARPMETER_BASE_BISECT_H
#define WARPMETER_BASE_BISECT_H

#include <stddef.h>

/* Moves the variable `place` on to the first index at which `is_before`, an expression in `place`,
 * is false, or to `end` if there is none. */
#define BISECT(place, end, is_before)                                                              \
    do {                                                                                           \
        size_t bisect_low = (place);                                                               \
        for (size_t bisect_high = (end); bisect_low < bisect_high;) {                              \
            (place) = bisect_low + (bisect_high - bisect_low) / 2;                                 \
            if (is_before)                                                                         \
                bisect_low = (place) + 1;                                                          \
            else                                                                                   \
                bisect_high = (place);                                                             \
        }                                                                                          \
        (place) = bisect_low;                                                                      \
    } while (0)

#endif
