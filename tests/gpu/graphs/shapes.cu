// Graphs of each shape, and of each kind of node.
#include <cstdio>

#include "steps.h"

CASE(captured) {
    GraphTest test;
    std::vector<Step> steps = {STEP(stir, 2, 10), STEP(shake, 3, 20), STEP(stir, 4, 30)};
    cudaGraphExec_t exec = instantiate(test.capture_steps(steps));
    for (int i = 0; i < 3; i++)
        test.replay(exec, steps);
    // With replays still queued.
    CHECK(cudaGraphExecDestroy(exec));
}

// Asking the driver for the id of such a stream would end the capture with an error.
CASE(stream_destroyed_in_capture) {
    GraphTest test;
    Step step = STEP(stir, 2, 10), aside = STEP(shake, 3, 20);
    cudaStream_t branch;
    cudaEvent_t event;
    CHECK(cudaStreamCreateWithFlags(&branch, cudaStreamNonBlocking));
    CHECK(cudaEventCreate(&event));
    // The last of these have yet to be fetched when the capture begins.
    for (int i = 0; i < 20; i++)
        aside.announce_and_launch(branch);
    CHECK(cudaEventRecord(event, branch));
    CHECK(cudaStreamWaitEvent(test.stream, event));
    cudaGraph_t graph = test.capture([&] {
        step.launch(test.stream);
        CHECK(cudaEventRecord(event, test.stream));
        CHECK(cudaStreamWaitEvent(branch, event));
        aside.launch(branch);
        CHECK(cudaEventRecord(event, branch));
        CHECK(cudaStreamWaitEvent(test.stream, event));
        CHECK(cudaStreamDestroy(branch));
    });
    test.replay(instantiate(graph), {step, aside});
}

// The results of one replay must leave before those of a later one take their place.
CASE(many_replays) {
    GraphTest test;
    std::vector<Step> steps = {STEP(stir, 2, 3000), STEP(shake, 3, 7)};
    cudaGraphExec_t exec = instantiate(test.capture_steps(steps));
    for (int i = 0; i < 300; i++)
        test.replay(exec, steps);
}

CASE(never_launched) {
    GraphTest test;
    instantiate(test.capture_steps({STEP(shake, 5, 10)}));
    Step step = STEP(stir, 2, 10);
    test.replay(instantiate(test.capture_steps({step})), {step});
}

// The node that was created first runs last.
CASE(hand_built) {
    GraphTest test;
    Step last = STEP(stir, 2, 11), first = STEP(shake, 3, 12), second = STEP(stir, 4, 13);
    cudaGraph_t graph = new_graph();
    cudaGraphNode_t end = last.add_to(graph), middle = second.add_to(graph, {first.add_to(graph)});
#if CUDART_VERSION >= 13000
    CHECK(cudaGraphAddDependencies(graph, &middle, &end, nullptr, 1));
#else
    CHECK(cudaGraphAddDependencies(graph, &middle, &end, 1));
#endif
    cudaGraphExec_t exec = instantiate(graph);
    for (int i = 0; i < 2; i++)
        test.replay(exec, {last, first, second});
}

CASE(child_graphs) {
    GraphTest test;
    Step before = STEP(stir, 2, 5), inner = STEP(shake, 3, 6), innermost = STEP(stir, 4, 7);
    Step after = STEP(shake, 5, 8);
    cudaGraph_t child = new_graph(), graph = new_graph();
    cudaGraphNode_t node = inner.add_to(child), nested, once, twice;
    CHECK(cudaGraphAddChildGraphNode(&nested, child, &node, 1, test.capture_steps({innermost})));
    node = before.add_to(graph);
    CHECK(cudaGraphAddChildGraphNode(&once, graph, &node, 1, child));
    CHECK(cudaGraphAddChildGraphNode(&twice, graph, &once, 1, child));
    after.add_to(graph, {twice});
    cudaGraphExec_t exec = instantiate(graph);
    for (int i = 0; i < 2; i++)
        test.replay(exec, {before, inner, innermost, inner, innermost, after});
}

// One kernel runs in both branches at once, so any mixing of counts shows.
CASE(parallel_branches) {
    GraphTest test;
    Step fork = STEP(shake, 2, 5), left = STEP(stir, 3, 9000), right = STEP(stir, 4, 7000, 1);
    Step join = STEP(shake, 128, 3);
    cudaEvent_t forked, joined;
    CHECK(cudaEventCreateWithFlags(&forked, cudaEventDisableTiming));
    CHECK(cudaEventCreateWithFlags(&joined, cudaEventDisableTiming));
    cudaGraphExec_t exec = instantiate(test.capture([&] {
        fork.launch(test.stream);
        CHECK(cudaEventRecord(forked, test.stream));
        CHECK(cudaStreamWaitEvent(test.other_stream, forked));
        left.launch(test.stream);
        right.launch(test.other_stream);
        CHECK(cudaEventRecord(joined, test.other_stream));
        CHECK(cudaStreamWaitEvent(test.stream, joined));
        join.launch(test.stream);
    }));
    for (int i = 0; i < 3; i++)
        test.replay(exec, {fork, left, right, join});
}

CASE(graph_destroyed_first) {
    GraphTest test;
    std::vector<Step> steps = {STEP(stir, 2, 10), STEP(shake, 3, 20)};
    cudaGraph_t graph = test.capture_steps(steps);
    cudaGraphExec_t exec = instantiate(graph);
    CHECK(cudaGraphDestroy(graph));
    // Likely to take the freed handles.
    test.capture_steps({STEP(accumulate, 7, 1), STEP(accumulate, 8, 2)});
    for (int i = 0; i < 2; i++)
        test.replay(exec, steps);
}

CASE(two_execs) {
    GraphTest test;
    std::vector<Step> steps = {STEP(accumulate, 2, 20000), STEP(accumulate, 3, 10000)};
    cudaGraph_t graph = test.capture_steps(steps);
    cudaGraphExec_t one = instantiate(graph), other = instantiate(graph);
    for (int i = 0; i < 3; i++) {
        test.replay(one, steps);
        test.replay(other, steps, test.other_stream);
    }
}

// The driver neither clones such a graph nor lets it have two execs.
CASE(memory_nodes) {
    GraphTest test;
    Step step = STEP(stir, 4, 10), after = STEP(shake, 4, 3);
    size_t bytes = step.grid * Step::BLOCK * sizeof(uint32_t);
    cudaGraphExec_t exec = instantiate(test.capture([&] {
        CHECK(cudaMallocAsync(&step.out, bytes, test.stream));
        CHECK(cudaMemsetAsync(step.out, 1, bytes, test.stream));
        step.launch(test.stream);
        CHECK(cudaMemcpyAsync(after.out, step.out, bytes, cudaMemcpyDeviceToDevice, test.stream));
        CHECK(cudaFreeAsync(step.out, test.stream));
        after.launch(test.stream);
    }));
    for (int i = 0; i < 2; i++)
        test.replay(exec, {step, after});
}

KERNEL loop_body(uint32_t *turns, cudaGraphConditionalHandle again) {
    cudaGraphSetConditional(again, ++*turns % 3 != 0);
}

static cudaGraphNode_t add_one_thread(cudaGraph_t graph, const std::vector<cudaGraphNode_t> &after,
                                      decltype(loop_body) kernel, uint32_t *word,
                                      cudaGraphConditionalHandle condition) {
    void *arguments[] = {&word, &condition};
    cudaKernelNodeParams parameters = {(void *)kernel, dim3(1), dim3(1), 0, arguments, nullptr};
    cudaGraphNode_t node;
    CHECK(cudaGraphAddKernelNode(&node, graph, after.data(), after.size(), &parameters));
    return node;
}

static cudaGraphNode_t add_loop(cudaGraph_t graph, cudaGraphNode_t after, uint32_t *turns,
                                cudaGraphConditionalHandle again) {
    cudaGraphNode_t loop;
    cudaGraphNodeParams node = {cudaGraphNodeTypeConditional};
    node.conditional.handle = again;
    node.conditional.type = cudaGraphCondTypeWhile;
    node.conditional.size = 1;
#if CUDART_VERSION >= 13000
    CHECK(cudaGraphAddNode(&loop, graph, &after, nullptr, 1, &node));
#else
    CHECK(cudaGraphAddNode(&loop, graph, &after, 1, &node));
#endif
    add_one_thread(node.conditional.phGraph_out[0], {}, loop_body, turns, again);
    puts("body loop_body");
    return loop;
}

CASE(conditional_node) {
    GraphTest test;
    Step before = STEP(stir, 2, 10), after = STEP(shake, 3, 20);
    cudaGraph_t graph = new_graph();
    cudaGraphConditionalHandle again;
    CHECK(cudaGraphConditionalHandleCreate(&again, graph, 1, cudaGraphCondAssignDefault));
    after.add_to(graph, {add_loop(graph, before.add_to(graph), test.data.out + WORDS - 1, again)});
    cudaGraphExec_t exec = instantiate(graph);
    for (int i = 0; i < 2; i++)
        test.replay(exec, {before, after});
}

KERNEL every_other_time(uint32_t *calls, cudaGraphConditionalHandle enter) {
    cudaGraphSetConditional(enter, ++*calls % 2);
}

CASE(condition_set_by_a_kernel) {
    GraphTest test;
    Step after = STEP(shake, 3, 20);
    cudaGraph_t graph = new_graph();
    cudaGraphConditionalHandle again;
    CHECK(cudaGraphConditionalHandleCreate(&again, graph, 0, cudaGraphCondAssignDefault));
    uint32_t *words = test.data.out + WORDS - 2;
    cudaGraphNode_t setter = add_one_thread(graph, {}, every_other_time, words, again);
    puts("setter every_other_time");
    after.add_to(graph, {add_loop(graph, setter, words + 1, again)});
    cudaGraphExec_t exec = instantiate(graph);
    for (int i = 0; i < 3; i++)
        test.replay(exec, {after});
}
