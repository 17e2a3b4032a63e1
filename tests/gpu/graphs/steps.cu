#include "steps.h"

#include <set>
#include <string>
#include <tuple>

KERNEL case_begins() {
}

KERNEL stir(uint32_t *out, const uint32_t *in, unsigned rounds) {
    unsigned i = thread_index();
    out[i] = scramble_often(out[i] + in[i], rounds);
}

KERNEL shake(uint32_t *out, const uint32_t *in, unsigned rounds) {
    unsigned i = thread_index();
    out[i] = __float_as_uint(3 * to_float(scramble_often(out[i] ^ in[i], 2 * rounds)));
}

KERNEL accumulate(uint32_t *out, const uint32_t *in, unsigned rounds) {
    atomicAdd(out + thread_index(), scramble_often(in[thread_index()], rounds));
}

void Step::launch(cudaStream_t stream) const {
    kernel<<<grid, BLOCK, 0, stream>>>(out, in, rounds);
    CHECK(cudaGetLastError());
}

cudaKernelNodeParams Step::parameters() {
    arguments[0] = &out;
    arguments[1] = &in;
    arguments[2] = &rounds;
    return {(void *)kernel, dim3(grid), dim3(BLOCK), 0, arguments, nullptr};
}

cudaGraphNode_t Step::add_to(cudaGraph_t graph, const std::vector<cudaGraphNode_t> &after) {
    cudaGraphNode_t node;
    cudaKernelNodeParams own = parameters();
    CHECK(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), &own));
    return node;
}

static void announce(const Step &step) {
    announce_launch(step.name);
    expect("grid", step.grid);
    expect("rounds", step.rounds);
}

void Step::announce_and_launch(cudaStream_t stream) const {
    announce(*this);
    launch(stream);
}

GraphTest::GraphTest() {
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaStreamCreateWithFlags(&other_stream, cudaStreamNonBlocking));
    case_begins<<<1, 1>>>();
    CHECK(cudaDeviceSynchronize());
}

GraphTest::~GraphTest() {
    data.print();
    std::set<std::tuple<std::string, unsigned, unsigned>> launched;
    for (Step step : replayed) {
        if (!launched.emplace(step.name, step.grid, step.rounds).second)
            continue;
        step.out = data.out;
        set_constant_rounds(&step.rounds, stream);
        step.announce_and_launch(stream);
        CHECK(cudaStreamSynchronize(stream));
    }
    CHECK(cudaStreamDestroy(stream));
    CHECK(cudaStreamDestroy(other_stream));
}

Step GraphTest::step(const char *name, decltype(Step::kernel) kernel, unsigned grid,
                     unsigned rounds, unsigned slice) const {
    return {name, kernel, grid, rounds, data.out + slice * 4096, data.in, false, {}};
}

cudaGraph_t GraphTest::capture(const std::function<void()> &work) const {
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    CHECK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

cudaGraph_t GraphTest::capture_steps(const std::vector<Step> &steps) const {
    return capture([&] {
        for (const Step &step : steps)
            step.launch(stream);
    });
}

void GraphTest::replay(cudaGraphExec_t exec, const std::vector<Step> &steps, cudaStream_t on) {
    replays++;
    for (const Step &step : steps) {
        announce(step);
        expect("replay", replays);
        expect("may_skip", step.may_skip);
        replayed.push_back(step);
    }
    CHECK(cudaGraphLaunch(exec, on ? on : stream));
}

cudaGraph_t new_graph() {
    cudaGraph_t graph;
    CHECK(cudaGraphCreate(&graph, 0));
    return graph;
}

cudaGraphExec_t instantiate(cudaGraph_t graph) {
    cudaGraphExec_t exec;
    CHECK(cudaGraphInstantiate(&exec, graph));
    return exec;
}
