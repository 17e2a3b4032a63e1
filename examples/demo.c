/* An ordinary CUDA program for `make demo`: it runs the kernels of kernels.ptx and checks their
 * results. It knows nothing of warpmeter. With --find-gpu, it only checks that it could run. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXIT_NO_GPU = 77
};

extern const char kernels_ptx[];
__asm__(".pushsection .rodata\n"
        "kernels_ptx: .incbin \"" KERNELS_PTX "\"\n"
        ".byte 0\n"
        ".popsection");

typedef uint64_t DeviceAddress;

/* Declared here, so that no toolkit is needed. */
#define DRIVER_CALLS(X)                                                                            \
    X(cuInit, unsigned flags)                                                                      \
    X(cuGetErrorString, int result, const char **text)                                             \
    X(cuDeviceGet, int *device, int ordinal)                                                       \
    X(cuDevicePrimaryCtxRetain, void **context, int device)                                        \
    X(cuCtxSetCurrent, void *context)                                                              \
    X(cuModuleLoadData, void **module, const void *image)                                          \
    X(cuModuleGetFunction, void **function, void *module, const char *name)                        \
    X(cuMemAlloc_v2, DeviceAddress *address, size_t size)                                          \
    X(cuMemFree_v2, DeviceAddress address)                                                         \
    X(cuMemcpyHtoD_v2, DeviceAddress to, const void *from, size_t size)                            \
    X(cuMemcpyDtoH_v2, void *to, DeviceAddress from, size_t size)                                  \
    X(cuLaunchKernel, void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,           \
      unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream,   \
      void **parameters, void **extra)

static struct {
#define X(name, ...) int (*name)(__VA_ARGS__);
    DRIVER_CALLS(X)
#undef X
} driver;

static void *module;

static void require(int result, const char *what, int exit_code) {
    if (!result)
        return;
    const char *text = NULL;
    driver.cuGetErrorString(result, &text);
    fprintf(stderr, "demo: %s: %s (error %d)\n", what, text ? text : "failed", result);
    exit(exit_code);
}

#define CALL(name, ...) require(driver.name(__VA_ARGS__), #name, EXIT_FAILURE)

static int find_gpu(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    bool complete = library;
#define X(name, ...) complete = complete && (*(void **)&driver.name = dlsym(library, #name));
    DRIVER_CALLS(X)
#undef X
    if (!complete) {
        fprintf(stderr, "demo: no NVIDIA driver: %s\n", dlerror());
        exit(EXIT_NO_GPU);
    }
    int device;
    require(driver.cuInit(0), "no GPU", EXIT_NO_GPU);
    require(driver.cuDeviceGet(&device, 0), "no GPU", EXIT_NO_GPU);
    return device;
}

static DeviceAddress upload(const void *bytes, size_t size) {
    DeviceAddress address;
    CALL(cuMemAlloc_v2, &address, size);
    CALL(cuMemcpyHtoD_v2, address, bytes, size);
    return address;
}

typedef struct {
    unsigned x, y;
} Shape;

static void launch(const char *name, Shape grid, Shape block, void **parameters) {
    void *function;
    CALL(cuModuleGetFunction, &function, module, name);
    CALL(cuLaunchKernel, function, grid.x, grid.y, 1, block.x, block.y, 1, 0, NULL, parameters,
         NULL);
}

/* All inputs are small whole numbers, so the results are exact in any order of operations. */

static bool run_saxpy(void) {
    enum {
        COUNT = 1000000,
        BLOCK = 256
    };
    static float x[COUNT], y[COUNT], result[COUNT];
    for (int i = 0; i < COUNT; i++) {
        x[i] = (float)(i % 1000);
        y[i] = (float)(i % 7);
    }
    unsigned count = COUNT;
    float a = 3;
    DeviceAddress device_x = upload(x, sizeof x), device_y = upload(y, sizeof y);
    launch("saxpy", (Shape){(COUNT + BLOCK - 1) / BLOCK, 1}, (Shape){BLOCK, 1},
           (void *[]){&count, &a, &device_x, &device_y});
    CALL(cuMemcpyDtoH_v2, result, device_y, sizeof result);
    CALL(cuMemFree_v2, device_x);
    CALL(cuMemFree_v2, device_y);

    for (int i = 0; i < COUNT; i++)
        if (result[i] != a * x[i] + y[i])
            return false;
    return true;
}

static bool run_collatz(void) {
    enum {
        COUNT = 65536,
        BLOCK = 256
    };
    static uint32_t steps[COUNT];
    DeviceAddress device_steps = upload(steps, sizeof steps);
    launch("collatz", (Shape){COUNT / BLOCK, 1}, (Shape){BLOCK, 1}, (void *[]){&device_steps});
    CALL(cuMemcpyDtoH_v2, steps, device_steps, sizeof steps);
    CALL(cuMemFree_v2, device_steps);

    for (int i = 0; i < COUNT; i++) {
        uint32_t expected = 0;
        for (uint64_t value = i + 1; value != 1; expected++)
            value = value % 2 ? 3 * value + 1 : value / 2;
        if (steps[i] != expected)
            return false;
    }
    return true;
}

static bool run_tiled_product(void) {
    enum {
        N = 256,
        TILE = 16
    };
    static float a[N][N], b[N][N], c[N][N];
    for (int row = 0; row < N; row++) {
        for (int column = 0; column < N; column++) {
            a[row][column] = (float)((row + 2 * column) % 11);
            b[row][column] = (float)((3 * row + column) % 13);
        }
    }
    unsigned n = N;
    DeviceAddress matrices[] = {upload(a, sizeof a), upload(b, sizeof b), upload(c, sizeof c)};
    launch("tiled_product", (Shape){N / TILE, N / TILE}, (Shape){TILE, TILE},
           (void *[]){&n, &matrices[0], &matrices[1], &matrices[2]});
    CALL(cuMemcpyDtoH_v2, c, matrices[2], sizeof c);
    for (int i = 0; i < 3; i++)
        CALL(cuMemFree_v2, matrices[i]);

    for (int row = 0; row < N; row++) {
        for (int column = 0; column < N; column++) {
            float expected = 0;
            for (int k = 0; k < N; k++)
                expected += a[row][k] * b[k][column];
            if (c[row][column] != expected)
                return false;
        }
    }
    return true;
}

static bool announce(const char *what, bool correct) {
    printf("%s: %s\n", what, correct ? "correct" : "WRONG");
    return correct;
}

int main(int argc, char **argv) {
    int device = find_gpu();
    if (argc > 1 && strcmp(argv[1], "--find-gpu") == 0)
        return EXIT_SUCCESS;

    void *context;
    CALL(cuDevicePrimaryCtxRetain, &context, device);
    CALL(cuCtxSetCurrent, context);
    CALL(cuModuleLoadData, &module, kernels_ptx);
    bool correct = announce("saxpy of 1,000,000 elements", run_saxpy());
    correct &= announce("Collatz steps of 65,536 numbers", run_collatz());
    correct &= announce("product of two 256 x 256 matrices", run_tiled_product());
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
