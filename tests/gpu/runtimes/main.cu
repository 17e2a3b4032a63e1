#include "../kernels/output.h"
#include "units.h"

#include <dlfcn.h>
#include <vector>

__constant__ float weights[4] = {1, 2, 3, 4};
__device__ int total = 100;
__device__ float table[THREADS];
__device__ float *table_pointer = table;
static __device__ float bias = 0.5f;

__global__ void weigh(float *values) {
    int i = thread_number();
    values[i] = fmaf(values[i], weights[i % 4], bias);
    atomicAdd(&total, 1);
}

__global__ void tabulate(float *values, int rounds) {
    float x = values[threadIdx.x];
    for (int i = 0; i < rounds + int(threadIdx.x % 3); i++)
        x = fmaf(x, 0.5f, weights[1]);
    table_pointer[threadIdx.x] = x;
}

// second.cu has another of this name.
static __global__ void local_name(float *values) {
    values[thread_number()] *= 0.5f;
}

static void show(const float *values) {
    std::vector<float> host(COUNT + THREADS);
    int sum = 0;
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy(host.data(), values, COUNT * sizeof(float), cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpyFromSymbol(&host[COUNT], table, sizeof table));
    CHECK(cudaMemcpyFromSymbol(&sum, total, sizeof sum));
    print_host_hash(host.data(), host.size() * sizeof(float));
    printf("total %d\n", sum);
}

static float *allocate() {
    std::vector<float> host(COUNT);
    for (int i = 0; i < COUNT; i++)
        host[i] = float(i % 97);
    float *values = nullptr;
    CHECK(cudaMalloc(&values, COUNT * sizeof(float)));
    CHECK(cudaMemcpy(values, host.data(), COUNT * sizeof(float), cudaMemcpyHostToDevice));
    return values;
}

static void run_units(float *values) {
    const float new_weights[] = {0.25f, 0.5f, 0.75f, 1}, new_bias = 3;
    weigh<<<BLOCKS, THREADS>>>(values);
    CHECK(cudaMemcpyToSymbol(weights, new_weights, sizeof new_weights));
    CHECK(cudaMemcpyToSymbol(bias, &new_bias, sizeof new_bias));
    weigh<<<BLOCKS, THREADS>>>(values);
    tabulate<<<1, THREADS>>>(values, 2);
    add_step<1><<<BLOCKS, THREADS>>>(values);
    local_name<<<BLOCKS, THREADS>>>(values);
    run_second_unit(values);
    run_namesake_1(values);
    run_namesake_2(values);
    show(values);
}

static cudaGraph_t capture(cudaStream_t stream, float *values, int rounds) {
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    weigh<<<BLOCKS, THREADS, 0, stream>>>(values);
    tabulate<<<1, THREADS, 0, stream>>>(values, rounds);
    CHECK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

// CUDA 12 changed the last parameters of both calls. These arguments suit either form.
static void run_graph(float *values) {
    using Call = cudaError_t (*)(void *, cudaGraph_t, void *, void *, size_t);
    auto instantiate = Call(dlsym(RTLD_DEFAULT, "cudaGraphInstantiate"));
    auto update = Call(dlsym(RTLD_DEFAULT, "cudaGraphExecUpdate"));
    cudaStream_t stream;
    cudaGraphExec_t exec;
    void *verdict[4] = {};
    CHECK(cudaStreamCreate(&stream));
    CHECK(instantiate(&exec, capture(stream, values, 3), nullptr, nullptr, 0));
    CHECK(cudaGraphLaunch(exec, stream));
    show(values);
    CHECK(update(exec, capture(stream, values, 7), verdict, verdict + 3, 0));
    CHECK(cudaGraphLaunch(exec, stream));
    show(values);
    CHECK(cudaGraphExecDestroy(exec));
}

static void run_plugin(const char *path, float *values) {
    void *plugin = dlopen(path, RTLD_NOW);
    if (!plugin) {
        fprintf(stderr, "%s\n", dlerror());
        exit(EXIT_FAILURE);
    }
    reinterpret_cast<void (*)(float *)>(dlsym(plugin, "run_plugin"))(values);
    show(values);
    dlclose(plugin);
}

// The arguments are the plugins to load, run and unload.
int main(int count, char **words) {
    int version = 0;
    CHECK(cudaRuntimeGetVersion(&version));
    fprintf(stderr, "runtime %d.%d\n", version / 1000, version % 1000 / 10);
    float *values = allocate();
    run_units(values);
    for (int i = 1; i < count; i++)
        run_plugin(words[i], values);
    CHECK(cudaDeviceReset());
    values = allocate();
    run_units(values);
    run_graph(values);
}
