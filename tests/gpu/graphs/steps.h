// What the graph cases share. Each launch that they announce has these "expect" lines:
//
//   grid N, rounds N       with the kernel, they decide its counts
//   replay N               the case's Nth graph launch; absent in a direct launch
//   may_skip 1             it need not be measured, if a reason is given
//
// A line "body KERNEL" names a kernel in a conditional node, whose launches are not announced.
// Nor are those of "setter KERNEL", which cannot run outside its graph; but they must be measured.
#ifndef WARPMETER_TESTS_GPU_STEPS_H
#define WARPMETER_TESTS_GPU_STEPS_H

#include <functional>
#include <vector>

#include "../kernels/harness.h"

static __device__ __forceinline__ uint32_t scramble_often(uint32_t x, unsigned rounds) {
#pragma unroll 1
    for (unsigned round = 0; round < rounds; round++)
        x = scramble(x);
    return x;
}

// The first two read what the last launch wrote, so a wrong order changes the output.
KERNEL stir(uint32_t *out, const uint32_t *in, unsigned rounds);
KERNEL shake(uint32_t *out, const uint32_t *in, unsigned rounds);
KERNEL accumulate(uint32_t *out, const uint32_t *in, unsigned rounds);
// Takes its rounds from constant_rounds instead.
KERNEL by_constant(uint32_t *out, const uint32_t *in, unsigned);

void set_constant_rounds(const unsigned *rounds, cudaStream_t stream);

// One launch of one of these.
struct Step {
    static constexpr unsigned BLOCK = 64;
    const char *name;
    void (*kernel)(uint32_t *, const uint32_t *, unsigned);
    unsigned grid, rounds;
    uint32_t *out;
    const uint32_t *in;
    bool may_skip;
    void *arguments[3];

    void launch(cudaStream_t stream) const;
    void announce_and_launch(cudaStream_t stream) const;
    // Points into this step.
    cudaKernelNodeParams parameters();
    cudaGraphNode_t add_to(cudaGraph_t graph, const std::vector<cudaGraphNode_t> &after = {});
};

#define STEP(kernel, ...) test.step(#kernel, kernel, __VA_ARGS__)

// Begins with a launch of case_begins, by which the runner splits a recording. Ends by printing the
// output, and launching directly each step that was replayed, for its counts.
struct GraphTest {
    Buffers data;
    cudaStream_t stream, other_stream;

    GraphTest();
    ~GraphTest();
    // Steps that may run at once need different slices of the output.
    Step step(const char *name, decltype(Step::kernel) kernel, unsigned grid, unsigned rounds,
              unsigned slice = 0) const;
    cudaGraph_t capture(const std::function<void()> &work) const;
    cudaGraph_t capture_steps(const std::vector<Step> &steps) const;
    // Launches the graph, whose kernel nodes should be these steps.
    void replay(cudaGraphExec_t exec, const std::vector<Step> &steps, cudaStream_t on = nullptr);

  private:
    unsigned replays = 0;
    std::vector<Step> replayed;
};

cudaGraph_t new_graph();
cudaGraphExec_t instantiate(cudaGraph_t graph);

#endif
