#define PRODUCTS 3
#include "namesake.h"

void launch_other_namesake(uint32_t *out) {
    launch_namesake(out);
}
