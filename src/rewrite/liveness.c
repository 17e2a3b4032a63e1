/* Which registers hold a value that the program may still read. */
#include "rewrite/room.h"

#include <stdlib.h>

/* The calling convention passes arguments from R4 and the return address in R20 and R21. */
enum {
    FIRST_ARGUMENT = 4,
    ARGUMENTS_END = 22
};

static void step_back(const Site *site, RegisterSet *live) {
    const Instruction *instruction = &site->instruction;
    if (instruction_is_certain(instruction))
        registers_remove_all(live, &instruction->writes);
    registers_add_all(live, &instruction->reads);
    registers_add(live, instruction_guard_register(instruction));
    if (site->marks & (SITE_SYSTEM_CALL | SITE_POINTER_CALL))
        for (unsigned number = FIRST_ARGUMENT; number < ARGUMENTS_END; number++)
            registers_add(live, FILE_R + number);
}

/* Returns whether more is now live at the segment's start. Returns lead nowhere here, so that
 * what one call needs afterwards does not seem live at every other call. */
static bool update_segment(const Graph *graph, const Segment *segment, Room *rooms) {
    RegisterSet live = {0};
    for (uint32_t i = segment->first_out; i < segment->end_out; i++)
        if (graph->out[i].kind != EDGE_RETURN)
            registers_add_all(&live, &rooms[graph->segments[graph->out[i].to].first].live);
    bool grew = false;
    for (uint32_t site = segment->end; site-- > segment->first;) {
        step_back(&graph->program->sites[site], &live);
        grew = registers_add_all(&rooms[site].live, &live);
    }
    return grew;
}

/* A callee must also spare whatever any caller needs afterwards. */
static void keep_for_callers(const Graph *graph, Room *rooms) {
    RegisterSet after_calls = {0};
    for (uint32_t i = 0; i < graph->edge_count; i++) {
        const Edge *edge = &graph->out[i];
        if (edge->kind == EDGE_RESUME)
            registers_add_all(&after_calls, &rooms[graph->segments[edge->to].first].live);
    }
    for (uint32_t site = 0; site < graph->program->site_count; site++)
        if (graph->segments[graph->segment_of[site]].in_callee)
            registers_add_all(&rooms[site].live, &after_calls);
}

bool room_find_live(const Graph *graph, Room *rooms) {
    bool *settled = calloc(graph->segment_count + 1, sizeof *settled);
    if (!settled)
        return false;
    for (bool again = true; again;) {
        again = false;
        for (uint32_t i = graph->segment_count; i-- > 0;) {
            const Segment *segment = &graph->segments[i];
            if (settled[i])
                continue;
            settled[i] = true;
            if (!update_segment(graph, segment, rooms))
                continue;
            for (uint32_t edge = segment->first_in; edge < segment->end_in; edge++)
                settled[graph->in[edge].from] = false;
            again = true;
        }
    }
    free(settled);
    keep_for_callers(graph, rooms);
    return true;
}

/* Lanes that wait in one collective region can be taken through another. */
static void pool_collectives(const Program *program, Room *rooms) {
    Room pooled = {0};
    for (uint32_t i = 0; i < program->site_count; i++) {
        if (program->sites[i].marks & SITE_IN_COLLECTIVE) {
            registers_add_all(&pooled.live, &rooms[i].live);
            registers_add_all(&pooled.in_flight, &rooms[i].in_flight);
            registers_add_all(&pooled.untracked, &rooms[i].untracked);
            registers_add_all(&pooled.unspillable, &rooms[i].unspillable);
            pooled.predicate_scoreboards |= rooms[i].predicate_scoreboards;
        }
    }
    for (uint32_t i = 0; i < program->site_count; i++)
        if (program->sites[i].marks & SITE_IN_COLLECTIVE)
            rooms[i] = pooled;
}

Room *room_find(const Graph *graph) {
    Room *rooms = calloc(graph->program->site_count, sizeof *rooms);
    if (rooms && room_find_live(graph, rooms) && room_find_in_flight(graph, rooms)) {
        pool_collectives(graph->program, rooms);
        return rooms;
    }
    free(rooms);
    return NULL;
}
