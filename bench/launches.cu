// Launches an empty kernel many times. Usage: launches COUNT
// Prints "NAME NUMBER" lines: resident memory after a tenth of them and after all, and host times.
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include <cuda_runtime.h>
#include <unistd.h>

extern "C" __global__ void empty_kernel() {
}

static double monotonic_seconds() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static long resident_bytes() {
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%*d %ld", &pages) != 1) {
        fputs("cannot read /proc/self/statm\n", stderr);
        exit(1);
    }
    fclose(file);
    return pages * sysconf(_SC_PAGESIZE);
}

static void launch(long count) {
    for (long i = 0; i < count; i++)
        empty_kernel<<<1, 1>>>();
    cudaDeviceSynchronize();
    if (cudaError_t error = cudaGetLastError()) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        exit(1);
    }
}

int main(int argc, char **argv) {
    long count = argc == 2 ? atol(argv[1]) : 0;
    if (count < 10) {
        fprintf(stderr, "usage: %s COUNT, which is at least 10\n", argv[0]);
        return 2;
    }
    long early = count / 10, rest = count - early;
    launch(early);
    printf("early_bytes %ld\n", resident_bytes());
    double start = monotonic_seconds();
    launch(rest);
    printf("launch_us %.3f\n", (monotonic_seconds() - start) * 1e6 / rest);
    printf("late_bytes %ld\n", resident_bytes());
    printf("ended_at %.6f\n", monotonic_seconds());
    return 0;
}
