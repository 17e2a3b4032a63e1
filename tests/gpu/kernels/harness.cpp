// Runs the cases named on the command line, or all of them; --list names them.
#include "harness.h"

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "output.h"

namespace {

struct Entry {
    std::string name;
    void (*run)();
};

std::vector<Entry> &cases() {
    static std::vector<Entry> all;
    return all;
}

void run_case(const Entry &entry) {
    printf("case %s\n", entry.name.c_str());
    entry.run();
    CHECK(cudaDeviceSynchronize());
    printf("done %s\n", entry.name.c_str());
}

bool run_named(const char *name) {
    for (const Entry &entry : cases()) {
        if (entry.name == name) {
            run_case(entry);
            return true;
        }
    }
    fprintf(stderr, "no case is named %s; try --list\n", name);
    return false;
}

} // namespace

Case::Case(const char *name, void (*run)()) {
    cases().push_back({name, run});
}

void check(cudaError_t error, const char *call) {
    if (error != cudaSuccess) {
        fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(error));
        exit(1);
    }
}

void announce_launch(const char *kernel) {
    printf("launch %s\n", kernel);
}

void expect(const char *metric, uint64_t count) {
    printf("expect %s %" PRIu64 "\n", metric, count);
}

void extrapolate(uint64_t steps) {
    printf("extrapolate %" PRIu64 "\n", steps);
}

bool under_oracle() {
    return getenv("GPU_TESTS_UNDER_ORACLE") != nullptr;
}

void print_hash(const void *device_memory, size_t bytes) {
    std::vector<unsigned char> copy(bytes);
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy(copy.data(), device_memory, bytes, cudaMemcpyDefault));
    print_host_hash(copy.data(), bytes);
}

Buffers::Buffers() {
    std::vector<uint32_t> words(WORDS);
    uint64_t state = 1;
    for (uint32_t &word : words) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        word = state >> 32;
    }
    CHECK(cudaMalloc(&in, WORDS * sizeof *in));
    CHECK(cudaMalloc(&out, WORDS * sizeof *out));
    CHECK(cudaMemcpy(in, words.data(), WORDS * sizeof *in, cudaMemcpyHostToDevice));
    CHECK(cudaMemset(out, 0, WORDS * sizeof *out));
    CHECK(cudaDeviceSynchronize());
}

Buffers::~Buffers() {
    CHECK(cudaFree(in));
    CHECK(cudaFree(out));
}

void Buffers::print() const {
    print_hash(out, WORDS * sizeof *out);
}

constexpr size_t ROW_BYTES = Image::SIDE * sizeof(float);

Image::Image() {
    std::vector<float> pixels(SIDE * SIDE);
    for (size_t i = 0; i < pixels.size(); i++)
        pixels[i] = i * 37 % 61;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    CHECK(cudaMallocArray(&array, &format, SIDE, SIDE,
                          cudaArraySurfaceLoadStore | cudaArrayTextureGather));
    CHECK(cudaMemcpy2DToArray(array, 0, 0, pixels.data(), ROW_BYTES, ROW_BYTES, SIDE,
                              cudaMemcpyHostToDevice));

    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = array;
    cudaTextureDesc sampling = {};
    sampling.addressMode[0] = sampling.addressMode[1] = cudaAddressModeClamp;
    sampling.filterMode = cudaFilterModeLinear;
    CHECK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    CHECK(cudaCreateSurfaceObject(&surface, &resource));
}

Image::~Image() {
    CHECK(cudaDestroyTextureObject(texture));
    CHECK(cudaDestroySurfaceObject(surface));
    CHECK(cudaFreeArray(array));
}

void Image::print() const {
    std::vector<float> pixels(SIDE * SIDE);
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy2DFromArray(pixels.data(), ROW_BYTES, array, 0, 0, ROW_BYTES, SIDE,
                                cudaMemcpyDeviceToHost));
    print_host_hash(pixels.data(), SIDE * ROW_BYTES);
}

int main(int argc, char **argv) {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        for (const Entry &entry : cases())
            puts(entry.name.c_str());
        return 0;
    }
    if (argc == 1) {
        for (const Entry &entry : cases())
            run_case(entry);
    }
    for (int i = 1; i < argc; i++) {
        if (!run_named(argv[i]))
            return 2;
    }
    print_mapped_libraries();
    return 0;
}
