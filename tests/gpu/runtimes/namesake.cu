// Compiled twice, to modules that no public call of the driver can tell apart.
#include "units.h"

static __global__ void namesake(float *values) {
    values[thread_number()] += VARIANT + 1;
}

#define JOIN(name, number) name##number
#define RUN(number) JOIN(run_namesake_, number)

void RUN(VARIANT)(float *values) {
    namesake<<<BLOCKS, THREADS>>>(values);
}
