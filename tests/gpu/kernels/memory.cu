// Each memory space, and each way to reach it.
#include "harness.h"

// SASS: ATOMG; REDG; ATOMG\S*CAS
KERNEL global_atomics(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    uint32_t x = in[i];
    atomicAdd(out + x % 16, x);
    atomicMax(out + 16, x);
    // Small whole numbers add up to the same float in any order.
    atomicAdd(reinterpret_cast<float *>(out + 17), float(x % 8));
    atomicAdd(reinterpret_cast<double *>(out + 18), double(x % 8));
    uint32_t *own = out + 1024 + i;
    uint32_t before = atomicExch(own, x) + atomicAdd(own, 3);
    out[4096 + i] = before + atomicCAS(own, x + 3, i);
}
SIMPLE_CASE(global_atomics, 8, 128)

// SASS: ATOMS.ADD; ATOMS.CAS
KERNEL shared_atomics(uint32_t *out, const uint32_t *in) {
    __shared__ uint32_t bins[128], own[128];
    bins[threadIdx.x] = own[threadIdx.x] = 0;
    __syncthreads();
    uint32_t x = in[thread_index()];
    atomicAdd(bins + x % 64, x);
    atomicAdd(bins + 64 + x % 32, 1);
    atomicCAS(own + threadIdx.x, 0, x);
    __syncthreads();
    out[thread_index()] = bins[threadIdx.x] ^ own[127 - threadIdx.x];
}
SIMPLE_CASE(shared_atomics, 8, 128)

enum Space : unsigned {
    GLOBAL,
    SHARED,
    LOCAL,
    BY_LANE
};

// SASS: LD\.E; ST\.E
KERNEL generic_pointers(uint32_t *out, const uint32_t *in, unsigned space) {
    __shared__ uint32_t in_shared[128 * 4];
    uint32_t in_local[4];
    unsigned i = thread_index();
    if (space == BY_LANE)
        space = in[i] % 3;
    uint32_t *words = space == GLOBAL   ? out + 4096 + i * 4
                      : space == SHARED ? in_shared + threadIdx.x * 4
                                        : in_local;
    asm volatile("" : "+l"(words));
    for (unsigned k = 0; k < 4; k++)
        words[k] = in[i + k];
    out[i] = words[in[i] % 4] + words[in[i + 1] % 4];
}

CASE(generic_pointers) {
    Buffers data;
    for (Space space : {GLOBAL, SHARED, LOCAL, BY_LANE}) {
        LAUNCH(generic_pointers, 4, 128, data.out, data.in, space);
        data.print();
    }
}

// SASS: ATOM\.E
KERNEL generic_atomics(uint32_t *out, const uint32_t *in, unsigned space) {
    __shared__ uint32_t in_shared[128];
    unsigned i = thread_index();
    in_shared[threadIdx.x] = i;
    if (space == BY_LANE)
        space = in[i] % 2;
    uint32_t *word = space == GLOBAL ? out + 4096 + i : in_shared + threadIdx.x;
    asm volatile("" : "+l"(word)::"memory");
    atomicXor(word, in[i]);
    out[i] = atomicAdd(word, 7) + atomicCAS(word, in[i] + 7, 1);
}

CASE(generic_atomics) {
    Buffers data;
    for (Space space : {GLOBAL, SHARED, BY_LANE}) {
        LAUNCH(generic_atomics, 4, 128, data.out, data.in, space);
        data.print();
    }
}

// SASS: LDL; STL
KERNEL local_array(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    uint32_t words[48];
    for (unsigned k = 0; k < 48; k++)
        words[k] = in[i + k];
    for (unsigned k = 0; k < 10; k++)
        words[words[k] % 48] += k;
    out[i] = words[in[i] % 48];
}
SIMPLE_CASE(local_array, 8, 128)

// SASS: TEX; TLD4
KERNEL textures(uint32_t *out, cudaTextureObject_t texture) {
    float x = threadIdx.x * 0.7f, y = blockIdx.x * 1.3f;
    float sum = tex2D<float>(texture, x, y) + tex2Dgather<float4>(texture, y, x).z;
    if (threadIdx.x % 3 == 0)
        sum += tex2D<float>(texture, sum, x);
    out[thread_index()] = __float_as_uint(sum);
}

CASE(textures) {
    Buffers data;
    Image image;
    LAUNCH(textures, 8, 64, data.out, image.texture);
    data.print();
}

// Probes must spill here, next to a result that stops short of the stack pointer.
// SASS: REG:32; TEX\S* RZ, R0,
KERNEL crowded_texels(uint32_t *out, cudaTextureObject_t texture) {
    float x = threadIdx.x + 0.5f, y = blockIdx.x + 0.5f, sum = 0;
#pragma unroll
    for (int tap = 0; tap < 17; tap++)
        sum = sum * 0.75f + tex2D<float>(texture, x, y + tap);
    out[thread_index()] = __float_as_uint(sum);
}

CASE(crowded_texels) {
    Buffers data;
    Image image;
    LAUNCH(crowded_texels, 8, 64, data.out, image.texture);
    data.print();
}

// SASS: SULD; SUST
KERNEL surfaces(cudaSurfaceObject_t surface) {
    int x = threadIdx.x * sizeof(float), y = blockIdx.x;
    float sum = surf2Dread<float>(surface, x, y) + surf2Dread<float>(surface, x, y + 32);
    surf2Dwrite(sum, surface, x, y);
}

CASE(surfaces) {
    Image image;
    LAUNCH(surfaces, 32, Image::SIDE, image.surface);
    image.print();
}

// SASS: LDGSTS; LDSM; STSM
KERNEL async_copy_and_matrices(uint32_t *out, const uint32_t *in) {
    __shared__ uint4 loaded[128], stored[128];
    unsigned i = thread_index();
    uint32_t from = shared_address(loaded + threadIdx.x), to = shared_address(stored + threadIdx.x);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;\n"
                 "cp.async.wait_all;" ::"r"(from),
                 "l"(in + i * 4), "r"(i % 5 ? 16 : 0)
                 : "memory");
    __syncthreads();
    asm volatile("{ .reg .b32 a, b, c, d;\n"
                 "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {a, b, c, d}, [%0];\n"
                 "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%1], {d, c, b, a}; }" ::"r"(from),
                 "r"(to)
                 : "memory");
    __syncthreads();
    reinterpret_cast<uint4 *>(out)[i] = stored[127 - threadIdx.x];
}
SIMPLE_CASE(async_copy_and_matrices, 8, 128)
