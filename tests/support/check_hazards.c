/* Looks for instructions that use a register too soon, on every path through each kernel.
 *
 *     check_hazards [--original CUBIN] CUBIN...
 *
 * With --original the cubins are its twins, and what they add is held to worst-case latencies, to
 * the register count, and to leaving the program's values alone. Prints a line for each hazard and
 * a summary; exits 1 if there is any, and 2 if a file or a twin cannot be read. */
#include "hazards/latencies.h"
#include "hazards/wanted.h"
#include "os/file.h"

#include <stdio.h>
#include <stdlib.h>

#define FIELD_SCHEDULING FIELD(105, 23)

enum {
    RESERVED_REGISTERS = 2,
    DEPBAR = 0x11a,
    DEEPEST = 4, /* calls are followed this deep */
    MANY = 63    /* the most that a DEPBAR can leave pending */
};

typedef enum {
    FOLLOW_RESULT,  /* until it has landed */
    FOLLOW_SOURCES, /* until they have been read */
    FOLLOW_SCRATCH, /* a probe's value, until it is overwritten */
} Subject;

/* What is still outstanding of one instruction, on the worst path to some point. */
typedef struct {
    RegisterSet registers;
    unsigned age;                   /* cycles, up to LONGEST_LATENCY */
    unsigned covers;                /* scoreboards that are released no sooner */
    uint8_t behind[SCOREBOARDS];    /* how many instructions have taken each of those since */
    uint32_t calls[DEEPEST], depth; /* the segments of the calls that it is inside */
    bool same_guard;                /* its guard has not been written since */
    bool same_for_program; /* or only by probes, which FOLLOW_SCRATCH holds to restore it */
} Flight;

typedef struct {
    const Graph *graph;
    const char *name;
    Step *steps;
    Flight *starts;      /* by segment */
    uint32_t *visited;   /* by segment: the number of the last walk that reached it */
    RegisterSet *wanted; /* by segment */
    Buffer todo;
    Buffer returns; /* Edge: from each return to the points that it can return to */
    uint32_t entry; /* the program's first instruction: before it, no value is the program's */
    uint32_t walk, origin;
    Subject subject;
    unsigned long *hazards;
} Checker;

static void report(Checker *checker, uint32_t site, const char *what, unsigned reg) {
    const Program *program = checker->graph->program;
    const Step *first = &checker->steps[checker->origin], *second = &checker->steps[site];
    unsigned file = reg >= FILE_UP ? FILE_UP : reg >= FILE_P ? FILE_P : reg & FILE_UR;
    printf("%s: %s%s%u %s: %s%s at 0x%x, %s%s at 0x%x\n", checker->name,
           file == FILE_UR || file == FILE_UP ? "U" : "", file >= FILE_P ? "P" : "R", reg - file,
           what, first->is_probe ? "probe's " : "", first->instruction->opcode->name,
           program_offset_of(program, checker->origin), second->is_probe ? "probe's " : "",
           second->instruction->opcode->name, program_offset_of(program, site));
    ++*checker->hazards;
}

/* Some instructions hold the warp until their queue has drained. */
static bool drains(const Checker *checker, const Step *step) {
    const Step *origin = &checker->steps[checker->origin];
    if (is_warpgroup_mma(origin))
        return is_named(step->instruction, "WARPGROUP") && word_bit(step->instruction->word, 80);
    return checker->subject == FOLLOW_SOURCES &&
           (is_named(step->instruction, "BAR") || is_named(step->instruction, "MEMBAR"));
}

static bool is_released(const Flight *flight, const Step *step) {
    Word word = step->instruction->word;
    unsigned waits = flight->age < SCOREBOARD_LATENCY ? 0 : step->waits;
    if (step->instruction->opcode->operation == DEPBAR) {
        unsigned counted = (unsigned)word_get(word, FIELD(44, 3));
        waits |= (unsigned)word_get(word, FIELD(32, SCOREBOARDS));
        if (word_bit(word, 47) && counted < SCOREBOARDS &&
            flight->behind[counted] >= word_get(word, FIELD(38, 6)))
            waits |= 1U << counted;
    }
    return waits & flight->covers;
}

static void note_scoreboards(const Checker *checker, Flight *flight, const Step *step) {
    const Step *origin = &checker->steps[checker->origin];
    unsigned taken = step->write_scoreboard | step->read_scoreboard;
    for (unsigned i = 0; i < SCOREBOARDS; i++)
        flight->behind[i] += (flight->covers & taken) >> i & 1 && flight->behind[i] < MANY;
    if (checker->subject == FOLLOW_SOURCES && step->queue == origin->queue)
        flight->covers |= taken;
    else if (checker->subject == FOLLOW_RESULT && origin->queue && step->queue == origin->queue)
        flight->covers |= step->write_scoreboard;
}

/* What is wrong with the step's use of an outstanding register, or NULL. */
static const char *judge(const Checker *checker, const Flight *flight, const Step *step,
                         unsigned reg, bool reads) {
    const Step *origin = &checker->steps[checker->origin];
    if (checker->subject == FOLLOW_SCRATCH)
        return reads && !step->is_probe ? "is the program's, but holds a probe's value" : NULL;
    if (checker->subject == FOLLOW_SOURCES)
        return reads || step->queue == origin->queue ? NULL
                                                     : "is overwritten before it has been read";
    if (has_fixed_latency(origin))
        return flight->age >= cycles_needed(checker->graph->program->arch, origin, step, reg, reads)
                   ? NULL
               : reads ? "is read too few cycles after it was written"
                       : "is overwritten too few cycles after it was written";
    if (reads && !(is_warpgroup_mma(origin) && is_warpgroup_mma(step)))
        return "is read with no wait for its scoreboard";
    return step->queue == origin->queue ? NULL : "is overwritten with no wait for its scoreboard";
}

static void check_uses(Checker *checker, Flight *flight, uint32_t site, const RegisterSet *used,
                       bool reads) {
    RegisterSet shared = registers_shared(&flight->registers, used);
    for (int reg; (reg = registers_first(&shared)) >= 0; registers_remove(&shared, (unsigned)reg)) {
        const char *fault = judge(checker, flight, &checker->steps[site], (unsigned)reg, reads);
        if (fault) {
            report(checker, site, fault, (unsigned)reg);
            flight->registers = (RegisterSet){0};
            return;
        }
    }
}

/* R2P is taken to write back the predicates outside its mask, over any that lands meanwhile. */
static bool loses_predicate(Checker *checker, const Flight *flight, uint32_t site) {
    if (checker->subject != FOLLOW_RESULT || has_fixed_latency(&checker->steps[checker->origin]) ||
        !is_named(checker->steps[site].instruction, "R2P"))
        return false;
    for (unsigned reg = FILE_P; reg < FILE_P + PT; reg++) {
        if (registers_has(&flight->registers, reg)) {
            report(checker, site, "is on its way while other predicates are restored", reg);
            return true;
        }
    }
    return false;
}

/* Takes the flight past one instruction. False once nothing is outstanding. */
static bool pass(Checker *checker, Flight *flight, uint32_t site) {
    const Step *origin = &checker->steps[checker->origin], *step = &checker->steps[site];
    if (checker->subject == FOLLOW_SCRATCH && site == checker->entry)
        return false;
    if (is_released(flight, step) || drains(checker, step) ||
        loses_predicate(checker, flight, site))
        return false;
    bool same_predicate =
        step->guard == origin->guard &&
        (step->is_probe || origin->is_probe ? flight->same_guard : flight->same_for_program);
    bool same_lanes = same_predicate && instruction_guard(step->instruction) ==
                                            instruction_guard(origin->instruction);
    if (!same_predicate || same_lanes) {
        bool strict = step->is_probe != origin->is_probe && checker->subject != FOLLOW_SCRATCH;
        const Operands *operands = strict && origin->is_probe ? &step->possible : &step->sure;
        Flight sure = *flight;
        if (!step->is_probe)
            sure.registers = registers_shared(&flight->registers, checker->subject == FOLLOW_SOURCES
                                                                      ? &origin->sure.reads
                                                                      : &origin->sure.writes);
        unsigned long before = *checker->hazards;
        check_uses(checker, &sure, site, &operands->reads, true);
        check_uses(checker, &sure, site, &operands->writes, false);
        if (*checker->hazards > before)
            return false;
        if (same_lanes || instruction_guard(step->instruction) == PT)
            registers_remove_all(&flight->registers, &step->sure.writes);
    }
    if (registers_has(&step->possible.writes, origin->guard)) {
        flight->same_guard = false;
        flight->same_for_program &= step->is_probe;
    }
    note_scoreboards(checker, flight, step);
    flight->age += step->stall;
    if (flight->age >= LONGEST_LATENCY) {
        flight->age = LONGEST_LATENCY;
        if (checker->subject != FOLLOW_SCRATCH && has_fixed_latency(origin))
            return false;
    }
    return registers_first(&flight->registers) >= 0;
}

/* Keeps the worse of the two in every respect. Returns whether that changed anything. */
static bool merge(Flight *into, const Flight *from) {
    bool changed = registers_add_all(&into->registers, &from->registers) || from->age < into->age ||
                   into->covers & ~from->covers || into->same_guard > from->same_guard ||
                   into->same_for_program > from->same_for_program;
    into->age = from->age < into->age ? from->age : into->age;
    into->covers &= from->covers;
    into->same_guard &= from->same_guard;
    into->same_for_program &= from->same_for_program;
    for (unsigned i = 0; i < SCOREBOARDS; i++) {
        changed |= from->behind[i] < into->behind[i];
        into->behind[i] = from->behind[i] < into->behind[i] ? from->behind[i] : into->behind[i];
    }
    return changed;
}

static void reach(Checker *checker, const Flight *flight, uint32_t segment) {
    bool first_time = checker->visited[segment] != checker->walk;
    checker->visited[segment] = checker->walk;
    if (first_time)
        checker->starts[segment] = *flight;
    /* A function is entered by just one of its calls in each walk. */
    const Flight *known = &checker->starts[segment];
    if (known->depth != flight->depth ||
        memcmp(known->calls, flight->calls, sizeof known->calls) != 0)
        return;
    if (first_time || merge(&checker->starts[segment], flight))
        BUFFER_PUSH(&checker->todo, uint32_t, segment);
}

/* To the call that the flight came by, or else to every call of this function. */
static void go_back(Checker *checker, Flight flight, uint32_t from) {
    uint32_t call = flight.depth ? flight.calls[--flight.depth] : NO_SITE;
    flight.calls[flight.depth] = 0;
    const Edge *returns = BUFFER_ITEMS(&checker->returns, Edge);
    for (size_t i = 0; i < BUFFER_COUNT(&checker->returns, Edge); i++)
        if (returns[i].from == from && (call == NO_SITE || returns[i].to == call + 1))
            reach(checker, &flight, returns[i].to);
}

/* The graph lets every BRA.U fall through, even one with no condition. */
static bool may_fall_through(const Instruction *last) {
    return instruction_may_fall_through(last) &&
           !(last->opcode->flow == FLOW_BRANCH && !word_get(last->word, FIELD_UNIFORM_FORM) &&
             word_get(last->word, FIELD(32, 2)) == 1 && instruction_guard(last) == PT &&
             instruction_condition(last) == PT);
}

/* Whether the origin runs only where this guard holds: it is its own, or a probe has just made its
 * own from it. */
static bool origin_needs(const Checker *checker, unsigned guard) {
    const Step *origin = &checker->steps[checker->origin];
    unsigned own = instruction_guard(origin->instruction);
    if (origin->guard >= FILE_UP)
        return false;
    for (const Step *step = origin;
         own != guard && own < PT && step > checker->steps && step->is_probe;) {
        const Instruction *setter = (--step)->instruction;
        if (registers_has(&setter->writes, origin->guard))
            return is_named(setter, "ISETP") && instruction_guard(setter) == PT &&
                   !word_get(setter->word, FIELD(74, 2)) /* .AND */ &&
                   word_get(setter->word, FIELD_PREDICATE_IN) == guard;
    }
    return own == guard;
}

static void go_through(Checker *checker, Flight flight, uint32_t index, uint32_t site) {
    const Graph *graph = checker->graph;
    const Segment *segment = &graph->segments[index];
    for (; site < segment->end; site++)
        if (!pass(checker, &flight, site))
            return;
    const Step *last = &checker->steps[segment->end - 1];
    Flow flow = last->instruction->opcode->flow;
    unsigned guard = instruction_guard(last->instruction);
    bool all_leave = (flow == FLOW_EXIT || flow == FLOW_BRANCH) && flight.same_guard &&
                     guard != PT && instruction_condition(last->instruction) == PT &&
                     origin_needs(checker, guard);
    for (uint32_t i = segment->first_out; i < segment->end_out; i++) {
        const Edge *edge = &graph->out[i];
        Flight on = flight;
        if (checker->subject == FOLLOW_SCRATCH)
            on.registers = registers_shared(&flight.registers, &checker->wanted[edge->to]);
        if (registers_first(&on.registers) < 0)
            continue;
        if (edge->kind == EDGE_CALL && on.depth == DEEPEST)
            continue;
        if (edge->kind == EDGE_CALL)
            on.calls[on.depth++] = index;
        if (edge->kind == EDGE_RETURN)
            go_back(checker, flight, index);
        else if (edge->kind == EDGE_TAKEN || edge->kind == EDGE_CALL ||
                 (may_fall_through(last->instruction) && !all_leave))
            reach(checker, &on, edge->to);
    }
}

static void follow(Checker *checker, Subject subject, RegisterSet registers, unsigned covers) {
    if (registers_first(&registers) < 0)
        return;
    const Step *origin = &checker->steps[checker->origin];
    checker->subject = subject;
    checker->walk++;
    unsigned long before = *checker->hazards;
    Flight flight = {.registers = registers,
                     .age = origin->stall,
                     .covers = covers,
                     .same_guard = !registers_has(&origin->possible.writes, origin->guard)};
    flight.same_for_program = flight.same_guard;
    go_through(checker, flight, checker->graph->segment_of[checker->origin], checker->origin + 1);
    while (checker->todo.size && *checker->hazards == before) {
        checker->todo.size -= sizeof(uint32_t);
        uint32_t index =
            BUFFER_ITEMS(&checker->todo, uint32_t)[BUFFER_COUNT(&checker->todo, uint32_t)];
        go_through(checker, checker->starts[index], index, checker->graph->segments[index].first);
    }
    checker->todo.size = 0;
}

/* Votes and moves write a uniform register at issue, sooner than the uniform unit reads its own. */
static void check_early_write(Checker *checker) {
    const Step *origin = &checker->steps[checker->origin];
    const Graph *graph = checker->graph;
    unsigned age = origin->stall;
    for (uint32_t site = checker->origin + 1;
         is_uniform(origin) && !has_early_stage(origin) && age < UNIFORM_READ_CYCLES &&
         site < graph->program->site_count;
         age += checker->steps[site++].stall) {
        const Step *step = &checker->steps[site];
        RegisterSet both = registers_shared(&origin->sure.reads, &step->sure.writes);
        int reg = registers_first(&both);
        if (reg >= 0 && has_early_stage(step) && (origin->is_probe || step->is_probe))
            report(checker, site, "is overwritten too few cycles after it was read", (unsigned)reg);
    }
}

static void check_probe(Checker *checker, bool count_is_fixed) {
    const Step *step = &checker->steps[checker->origin];
    const Instruction *instruction = step->instruction;
    unsigned end = registers_general_end(&instruction->writes);
    if (count_is_fixed && end + RESERVED_REGISTERS > checker->graph->program->registers)
        report(checker, checker->origin, "is beyond the register count", end - 1);
    Word before = checker->origin ? step[-1].instruction->word : (Word){0};
    if (word_get(before, FIELD_KEEP_WARP) && word_get(before, FIELD_REUSE))
        report(checker, checker->origin, "is kept for reuse across a probe",
               (unsigned)word_get(before, FIELD_SOURCE_A));
    /* These two give the program its values back. */
    if (!is_named(instruction, "LDL") && !is_named(instruction, "R2P"))
        follow(checker, FOLLOW_SCRATCH, step->sure.writes, 0);
}

static uint32_t find_entry(const Checker *checker) {
    const Program *program = checker->graph->program;
    uint32_t site = 0;
    while (site + 1 < program->site_count &&
           (checker->steps[site].is_probe || program->sites[site].marks & SITE_PINNED ||
            program_offset_of(program, site) < program->preamble.size))
        site++;
    return site;
}

static void check_steps(Checker *checker) {
    const Graph *graph = checker->graph;
    checker->entry = find_entry(checker);
    bool count_is_fixed = true;
    for (uint32_t i = 0; i < graph->program->site_count; i++)
        count_is_fixed &= checker->steps[i].instruction->opcode->effect != DOES_SET_REGISTER_LIMIT;
    for (checker->origin = 0; checker->origin < graph->program->site_count; checker->origin++) {
        const Step *step = &checker->steps[checker->origin];
        if (!graph->segments[graph->segment_of[checker->origin]].reachable)
            continue;
        /* An atomic knows its predicate as soon as it has read its address. */
        bool only_predicates =
            !registers_general_end(&step->sure.writes) && !step->write_scoreboard;
        follow(checker, FOLLOW_RESULT, step->possible.writes,
               only_predicates ? step->read_scoreboard : step->write_scoreboard);
        if (!has_fixed_latency(step))
            follow(checker, FOLLOW_SOURCES, registers_general(&step->possible.reads),
                   step->read_scoreboard | step->write_scoreboard);
        check_early_write(checker);
        if (step->is_probe)
            check_probe(checker, count_is_fixed);
    }
}

/* The word without what a twin may change in the program's own instructions. */
static Word essence(const Arch *arch, Word word) {
    const Opcode *opcode = opcode_find(arch, word);
    Instruction instruction = {.word = word, .opcode = opcode};
    int64_t distance;
    if (opcode && sass_distance(arch, opcode, word, &distance))
        word = sass_with_distance(arch, opcode, word, 0);
    else if (opcode && instruction_may_read_bank(&instruction))
        word = word_with(word, FIELD_IMMEDIATE, 0);
    return word_with(word, FIELD_REUSE, 0);
}

static Span code_named(const Cubin *cubin, const char *name) {
    for (uint32_t i = 1; i < cubin->section_count; i++)
        if (cubin_is_code(cubin, i) && !strcmp(cubin_section_name(cubin, i), name))
            return cubin_section_bytes(cubin, i);
    return (Span){0};
}

/* The original's instructions are all there, in order, but for those that keep their old place.
 * Whatever else is there belongs to the probes. False if some are missing. */
static bool mark_probes(const Program *program, const Function *function, const Cubin *original,
                        Step *steps) {
    const Arch *arch = program->arch;
    Span code = code_named(original, cubin_section_name(program->cubin, function->section));
    size_t first = function->skipped, next = first, count = code.size / WORD_BYTES;
    Word last = {0};
    for (uint32_t i = function->first; i < function->end; i++) {
        if (program->sites[i].marks & SITE_PINNED ||
            (function == program->functions &&
             program_offset_of(program, i) < program->preamble.size))
            continue;
        Word wanted = {0};
        while (span_read(code, next * WORD_BYTES, &wanted, sizeof wanted) &&
               opcode_find(arch, wanted) && opcode_find(arch, wanted)->effect == DOES_READ_ADDRESS)
            next++;
        Word found = essence(arch, steps[i].instruction->word);
        wanted = essence(arch, wanted);
        uint64_t form = word_get(wanted, FIELD(0, 12));
        if ((form == 0x802 || form == 0x882) && !word_get(wanted, FIELD_IMMEDIATE))
            found = word_with(found, FIELD_IMMEDIATE, 0); /* an address may have been filled in */
        if (next == first) /* the load of the stack pointer may have been given a scoreboard */
            found = word_with(found, FIELD_SCHEDULING, word_get(wanted, FIELD_SCHEDULING));
        steps[i].is_probe = next == count || memcmp(&found, &wanted, sizeof found) != 0;
        next += !steps[i].is_probe;
        /* Of two equal words in a row of probes, either could be the program's. */
        if (!steps[i].is_probe)
            last = steps[i].instruction->word;
        else if (!memcmp(&last, &steps[i].instruction->word, sizeof last))
            steps[i].is_probe = false;
    }
    return count && next == count;
}

static bool find_returns(Checker *checker) {
    const Graph *graph = checker->graph;
    bool *inside = calloc(graph->segment_count + 1, sizeof *inside);
    bool found = inside;
    for (const Edge *call = graph->out; found && call < graph->out + graph->edge_count; call++) {
        if (call->kind != EDGE_CALL || checker->steps[graph->segments[call->from].end - 1].is_probe)
            continue;
        memset(inside, 0, (graph->segment_count + 1) * sizeof *inside);
        inside[call->to] = true;
        found = graph_spread(graph, inside, false, ~(1U << EDGE_RETURN | 1U << EDGE_CALL));
        const Segment *hub = &graph->segments[graph->segment_count];
        for (uint32_t i = hub->first_in; i < hub->end_in; i++)
            if (inside[graph->in[i].from])
                BUFFER_PUSH(&checker->returns, Edge, graph->in[i].from, call->from + 1,
                            EDGE_RETURN);
    }
    free(inside);
    return found && !checker->returns.failed;
}

static bool check_graph(const Graph *graph, const Cubin *original, const char *name,
                        unsigned long *hazards, Status *status) {
    const Program *program = graph->program;
    Checker checker = {.graph = graph,
                       .name = name,
                       .steps = calloc(program->site_count, sizeof(Step)),
                       .starts = calloc(graph->segment_count + 1, sizeof(Flight)),
                       .visited = calloc(graph->segment_count + 1, sizeof(uint32_t)),
                       .hazards = hazards};
    bool ready = (checker.steps && checker.starts && checker.visited) || status_no_memory(status);
    for (uint32_t i = 0; ready && i < program->site_count; i++)
        checker.steps[i] = step_of(program->arch, &program->sites[i].instruction, false);
    for (uint32_t i = 0; ready && original && i < program->function_count; i++)
        ready = mark_probes(program, &program->functions[i], original, checker.steps) ||
                status_fail(status, "it is no twin of the original");
    checker.wanted = ready ? find_wanted(graph, checker.steps) : NULL;
    ready = ready && ((checker.wanted && find_returns(&checker)) || status_no_memory(status));
    if (ready)
        check_steps(&checker);
    free(checker.steps);
    free(checker.starts);
    free(checker.visited);
    free(checker.wanted);
    buffer_clear(&checker.todo);
    buffer_clear(&checker.returns);
    return ready;
}

typedef struct {
    unsigned long kernels, unread, hazards;
} Totals;

static bool check_cubin(const Cubin *cubin, const Cubin *original, Totals *totals, Status *status) {
    Buffer relocations = {0};
    bool listed = cubin_list_relocations(cubin, &relocations, status);
    for (uint32_t symbol = 1; listed && symbol < cubin->symbol_count; symbol++) {
        if (!cubin_is_kernel(cubin, symbol))
            continue;
        const char *name = cubin_symbol_name(cubin, symbol);
        Program program = {0};
        Graph graph = {0};
        if (program_load(cubin, &relocations, symbol, &program, status) &&
            graph_build(&program, &graph, status) &&
            check_graph(&graph, original, name, &totals->hazards, status)) {
            totals->kernels++;
        } else {
            fprintf(stderr, "%s was not checked: %s\n", name, status->message);
            totals->unread++;
        }
        graph_clear(&graph);
        program_clear(&program);
    }
    buffer_clear(&relocations);
    return listed;
}

static bool open_file(const char *path, Cubin *cubin, Status *status) {
    Span bytes;
    return file_map(path, &bytes, status) && cubin_open(bytes, cubin, status);
}

int main(int argc, char **argv) {
    bool twins = argc > 1 && !strcmp(argv[1], "--original");
    if (argc < (twins ? 4 : 2)) {
        fputs("usage: check_hazards [--original CUBIN] CUBIN...\n", stderr);
        return 2;
    }
    Cubin original = {0};
    Totals totals = {0};
    Status status;
    bool read = !twins || open_file(argv[2], &original, &status);
    for (int i = twins ? 3 : 1; read && i < argc; i++) {
        Cubin cubin = {0};
        read = open_file(argv[i], &cubin, &status) &&
               check_cubin(&cubin, twins ? &original : NULL, &totals, &status);
        cubin_close(&cubin);
    }
    cubin_close(&original);
    if (!read)
        fprintf(stderr, "%s\n", status.message);
    printf("%lu hazards in %lu kernels\n", totals.hazards, totals.kernels);
    return !read || (twins && totals.unread) ? 2 : totals.hazards > 0;
}
