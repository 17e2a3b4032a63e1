// Module state, which a counted kernel must share with the host and with the other kernels.
#include "harness.h"

__device__ uint32_t device_words[64] = {1, 2, 3};
__device__ uint32_t device_total;

KERNEL state_writer(const uint32_t *in) {
    device_words[threadIdx.x] = scramble(device_words[threadIdx.x] + in[threadIdx.x]);
    atomicAdd(&device_total, in[threadIdx.x]);
}

KERNEL state_reader(uint32_t *out) {
    out[threadIdx.x] = device_words[63 - threadIdx.x] + device_total;
}

CASE(device_variables) {
    Buffers data;
    LAUNCH(state_writer, 1, 64, data.in);
    uint32_t total;
    CHECK(cudaMemcpyFromSymbol(&total, device_total, sizeof total));
    total ^= 0x1234;
    CHECK(cudaMemcpyToSymbol(device_total, &total, sizeof total));
    LAUNCH(state_writer, 1, 64, data.in + 64);
    LAUNCH(state_reader, 1, 64, data.out);
    data.print();
}

__managed__ uint32_t managed_words[32] = {7};

KERNEL managed_variable(uint32_t salt) {
    managed_words[threadIdx.x] = scramble(managed_words[threadIdx.x] + salt);
}

CASE(managed_variable) {
    for (uint32_t salt = 1; salt <= 2; salt++) {
        managed_words[salt] += 100;
        LAUNCH(managed_variable, 1, 32, salt);
        print_hash(managed_words, sizeof managed_words);
    }
}

__constant__ uint32_t constant_rounds = 2;
__constant__ uint32_t constant_words[256] = {9, 8, 7};

// SASS: c\[0x3\]
KERNEL constant_variables(uint32_t *out) {
    uint32_t x = threadIdx.x;
    for (unsigned round = 0; round < constant_rounds; round++)
        x = scramble(x + constant_words[x % 256]);
    out[threadIdx.x] = x;
}

// Nothing waits between the updates and the launches: only stream order keeps them apart.
CASE(constant_variables) {
    Buffers data;
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    static const uint32_t rounds[] = {5, 11};
    LAUNCH_WITH(constant_variables, 1, 64, 0, stream, data.out);
    for (unsigned step = 0; step < 2; step++) {
        CHECK(cudaMemcpyToSymbolAsync(constant_rounds, rounds + step, sizeof *rounds, 0,
                                      cudaMemcpyHostToDevice, stream));
        CHECK(cudaMemcpyToSymbolAsync(constant_words, data.in + step * 256, sizeof constant_words,
                                      0, cudaMemcpyDeviceToDevice, stream));
        LAUNCH_WITH(constant_variables, 1, 64, 0, stream, data.out + (step + 1) * 64);
    }
    data.print();
    CHECK(cudaStreamDestroy(stream));
}

static __device__ const uint32_t *kept_pointer;

KERNEL constant_pointer_maker(unsigned index) {
    kept_pointer = constant_words + index;
}

KERNEL constant_pointer_user(uint32_t *out) {
    out[threadIdx.x] = kept_pointer[threadIdx.x];
}

// The pointer must follow the variable, not a copy that was made for the first launch.
CASE(pointer_to_constant) {
    Buffers data;
    LAUNCH(constant_pointer_maker, 1, 1, 7);
    CHECK(cudaMemcpyToSymbol(constant_words, data.in + 999, sizeof constant_words, 0,
                             cudaMemcpyDeviceToDevice));
    LAUNCH(constant_pointer_user, 1, 32, data.out);
    data.print();
}

static __device__ uint32_t file_static = 41;

static __device__ __noinline__ uint32_t next_ticket() {
    static uint32_t function_static = 1000;
    return function_static += 3;
}

KERNEL statics_first(uint32_t *out) {
    out[0] = file_static++ * next_ticket();
}

KERNEL statics_second(uint32_t *out) {
    out[1] = (file_static *= 2) + next_ticket();
}

CASE(static_variables) {
    Buffers data;
    LAUNCH(statics_first, 1, 1, data.out);
    LAUNCH(statics_second, 1, 1, data.out);
    LAUNCH(statics_first, 1, 1, data.out + 2);
    data.print();
}

__device__ uint32_t pointed_at[8] = {10, 20, 30, 40, 50, 60, 70, 80};
__device__ uint32_t *device_pointers[2] = {pointed_at + 1, pointed_at + 4};
__constant__ uint32_t *constant_pointer = pointed_at + 6;
__device__ const char *greeting = "hello";

KERNEL pointers_in_data(uint32_t *out) {
    *device_pointers[threadIdx.x] += greeting[threadIdx.x];
    if (threadIdx.x == 0)
        *constant_pointer += 1;
    out[threadIdx.x] = device_pointers[threadIdx.x] - pointed_at;
}

CASE(pointers_in_data) {
    Buffers data;
    LAUNCH(pointers_in_data, 1, 2, data.out);
    data.print();
    void *words;
    CHECK(cudaGetSymbolAddress(&words, pointed_at));
    print_hash(words, sizeof pointed_at);
}
