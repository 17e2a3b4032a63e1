/* The registers that the program may still read, from the start of each segment. A probe's value in
 * any other can do no harm, and following it through a large kernel would take minutes. */
#ifndef WARPMETER_TESTS_HAZARDS_WANTED_H
#define WARPMETER_TESTS_HAZARDS_WANTED_H

#include "steps.h"

#include <stdlib.h>

static inline RegisterSet wanted_before(const Graph *graph, const Step *steps,
                                        const RegisterSet *wanted, uint32_t index) {
    const Segment *segment = &graph->segments[index];
    RegisterSet set = {0};
    for (uint32_t i = segment->first_out; i < segment->end_out; i++)
        registers_add_all(&set, &wanted[graph->out[i].to]);
    for (uint32_t site = segment->end; site-- > segment->first;) {
        if (instruction_guard(steps[site].instruction) == PT)
            registers_remove_all(&set, &steps[site].sure.writes);
        if (!steps[site].is_probe)
            registers_add_all(&set, &steps[site].sure.reads);
    }
    return set;
}

/* One set for each segment and one for the hub of returns, to be freed; NULL if out of memory. */
static inline RegisterSet *find_wanted(const Graph *graph, const Step *steps) {
    RegisterSet *wanted = calloc(graph->segment_count + 1, sizeof *wanted);
    Buffer todo = {0};
    for (uint32_t index = 0; wanted && index <= graph->segment_count; index++)
        BUFFER_PUSH(&todo, uint32_t, index);
    while (todo.size && !todo.failed) {
        todo.size -= sizeof(uint32_t);
        uint32_t index = BUFFER_ITEMS(&todo, uint32_t)[BUFFER_COUNT(&todo, uint32_t)];
        RegisterSet set = wanted_before(graph, steps, wanted, index);
        if (registers_add_all(&wanted[index], &set))
            for (uint32_t i = graph->segments[index].first_in; i < graph->segments[index].end_in;
                 i++)
                BUFFER_PUSH(&todo, uint32_t, graph->in[i].from);
    }
    if (todo.failed) {
        free(wanted);
        wanted = NULL;
    }
    buffer_clear(&todo);
    return wanted;
}

#endif
