#include "rewrite/relayout.h"

#include "rewrite/flushes.h"
#include "rewrite/stamps.h"
#include "sass/build.h"

typedef struct {
    const AccessProbes *all;
    const Probes *probes;
    const Program *program;
    const Function *function;
    const uint64_t *addresses;
    Move *moves;
    NewFunction *result;
    Writer writer;
    Increments increments;
    Buffer probe_detours, flush_detours, access_detours;
} Layout;

/* A return address that a LEPC makes is aimed anew, and needs no landing. */
static bool needs_landing(const Layout *layout, uint32_t site) {
    const Site *sites = layout->program->sites;
    return site > layout->function->first && sites[site].marks & SITE_ENTRY &&
           !(sites[site - 1].marks & SITE_SYSTEM_CALL && site >= 2 &&
             sites[site - 2].target == site);
}

static bool follows_pinned(const Layout *layout, uint32_t site) {
    return site > layout->function->first && layout->program->sites[site - 1].marks & SITE_PINNED;
}

static uint32_t old_position(const Layout *layout, uint32_t site) {
    return program_offset_of(layout->program, site) / WORD_BYTES;
}

static void write_landings(Layout *layout) {
    const Function *function = layout->function;
    Writer *writer = &layout->writer;
    if (function == layout->program->functions)
        buffer_append(&writer->words, layout->program->preamble.data,
                      layout->program->preamble.size);
    uint32_t entry = writer_position(writer), end = function->end;
    uint32_t first = function->first + entry - function->skipped;
    while (end > first && !needs_landing(layout, end - 1) && !follows_pinned(layout, end - 1))
        end--;
    for (uint32_t site = first; site < end; site++) {
        if (layout->program->sites[site].marks & SITE_PINNED)
            writer_copy(writer, layout->program->sites[site].instruction.word);
        else if (site == first || needs_landing(layout, site) || follows_pinned(layout, site))
            writer_put_branch(writer, PT);
        else
            writer_put(writer, sass_trap(), STALL_BRANCH);
    }
    if (first < end)
        writer_aim(writer, entry, writer_position(writer));
}

/* Pointers name the original's functions, so that they mean the same to every kernel. */
static void redirect_pointer_call(Layout *layout, const Probe *probe) {
    const Program *program = layout->program;
    Writer *writer = &layout->writer;
    const Instruction *call = &program->sites[probe->site].instruction;
    unsigned pointer = (unsigned)word_get(call->word, FIELD_SOURCE_A);
    unsigned hit = probe->scratch.predicate;
    writer_wait(writer, (unsigned)word_get(call->word, FIELD_WAIT_MASK));
    writer_put(writer, sass_nop(), MAX_STALL);
    for (uint32_t i = 0; i < program->function_count; i++) {
        if (!program->functions[i].pointed_to)
            continue;
        uint64_t address = layout->addresses[i];
        writer_put(writer, sass_equals(hit, pointer, (uint32_t)address, instruction_guard(call)),
                   STALL_REGISTER);
        writer_put(writer, sass_equals(hit, pointer + 1, (uint32_t)(address >> 32), hit),
                   STALL_PREDICATE);
        BUFFER_PUSH(&layout->result->calls, Relocation, .section = layout->function->section,
                    .type = program->arch->call_relocation, .symbol = program->functions[i].symbol,
                    .offset = (uint64_t)writer_position(writer) * WORD_BYTES);
        Word direct = word_with(sass_call(), FIELD_PREDICATE_IN, instruction_condition(call));
        writer_put(writer, sass_guarded(hit, direct), STALL_BRANCH);
    }
}

static void repeat_workaround(Layout *layout, uint32_t site) {
    const Site *sites = layout->program->sites;
    uint32_t first = site;
    while (first > layout->function->first && sites[first - 1].marks & SITE_REPEATED)
        first--;
    for (; first < site; first++)
        writer_copy(&layout->writer, sites[first].instruction.word);
}

static void write_site(Layout *layout, uint32_t site) {
    Writer *writer = &layout->writer;
    const Instruction *instruction = &layout->program->sites[site].instruction;
    if (writer_position(writer) > layout->moves[site].start)
        repeat_workaround(layout, site);
    layout->moves[site].instruction = writer_position(writer);
    if (layout->program->sites[site].marks & SITE_PINNED) {
        uint32_t pinned = layout->moves[site].instruction = old_position(layout, site);
        writer_aim(writer, writer_put_branch(writer, PT), pinned);
        writer_aim(writer, pinned + 1, writer_position(writer));
    } else if (site == 0 && layout->probes->placement->spill_bytes) {
        /* A kernel without a stack never waits for its stack pointer, but spills must. */
        bool late = instruction->opcode->flags & OPCODE_LATE;
        if (late)
            writer_put_load(writer, word_with(instruction->word, FIELD(105, 23), 0), 0);
        else
            writer_copy(writer, instruction->word);
        writer_wait(writer, late);
        writer_put(writer, sass_nop(), MAX_STALL);
    } else {
        writer_copy(writer, instruction->word);
    }
}

static void write_body(Layout *layout) {
    const Probes *probes = layout->probes;
    const Placement *placement = probes->placement;
    const Probe *all = BUFFER_ITEMS(&placement->probes, Probe);
    size_t next = 0, probe_count = BUFFER_COUNT(&placement->probes, Probe);
    const EndStamp *stamps = BUFFER_ITEMS(&placement->end_stamps, EndStamp);
    size_t stamp = 0, stamp_count = BUFFER_COUNT(&placement->end_stamps, EndStamp);
    size_t flush = 0, flush_count = BUFFER_COUNT(&placement->flushes, Flush);
    const Flush *flushes = BUFFER_ITEMS(&placement->flushes, Flush);
    const AccessProbe *accesses = BUFFER_ITEMS(&probes->plan->accesses, AccessProbe);
    uint32_t access = 0,
             access_count = (uint32_t)BUFFER_COUNT(&probes->plan->accesses, AccessProbe);
    for (uint32_t site = layout->function->first; site < layout->function->end; site++) {
        layout->moves[site].start = writer_position(&layout->writer);
        for (; flush < flush_count && flushes[flush].site < site; flush++)
            continue;
        for (; next < probe_count && all[next].site <= site; next++) {
            const Probe *probe = &all[next];
            if (probe->site < site)
                continue;
            if (BUFFER_ITEMS(&probes->plan->counters, Counter)[probe->counter].kind ==
                COUNT_ESCAPES) {
                increments_finish(&layout->increments);
                redirect_pointer_call(layout, probe);
            }
            uint32_t branch = probes_write(probes, probe, &layout->increments);
            if (branch != NO_BRANCH)
                BUFFER_PUSH(&layout->probe_detours, ProbeDetour, probe, branch);
        }
        for (; access < access_count && accesses[access].site <= site; access++) {
            if (accesses[access].site < site)
                continue;
            increments_finish(&layout->increments);
            AccessDetour detour = access_write_test(layout->all, access, &layout->writer);
            buffer_append(&layout->access_detours, &detour, sizeof detour);
        }
        for (; flush < flush_count && flushes[flush].site == site; flush++) {
            FlushDetour detour = flush_write_test(probes, &flushes[flush], &layout->increments);
            buffer_append(&layout->flush_detours, &detour, sizeof detour);
        }
        increments_advance(&layout->increments, probes->plan->graph, site);
        for (; stamp < stamp_count && stamps[stamp].site <= site; stamp++)
            if (stamps[stamp].site == site)
                stamps_write_end(probes, &stamps[stamp], &layout->writer);
        write_site(layout, site);
    }
}

static void aim_all(Layout *layout) {
    const Function *function = layout->function;
    for (uint32_t index = function->first; index < function->end; index++) {
        const Site *site = &layout->program->sites[index];
        const Move *move = &layout->moves[index];
        if (needs_landing(layout, index))
            writer_aim(&layout->writer, old_position(layout, index), move->start);
        if (site->target != NO_SITE)
            writer_aim(&layout->writer, move->instruction, layout->moves[site->target].start);
        else if (site->marks & SITE_ANCHORED)
            writer_aim(&layout->writer, move->instruction, 0);
    }
}

bool relayout_function(const AccessProbes *all, const Function *function, const uint64_t *addresses,
                       Move *moves, NewFunction *result) {
    const Probes *probes = all->probes;
    const Program *program = probes->plan->graph->program;
    *result = (NewFunction){0};
    Layout layout = {all,       probes, program, function,
                     addresses, moves,  result,  .writer = {.arch = program->arch}};
    write_landings(&layout);
    bool is_kernel = function == &program->functions[0],
         stamps = is_kernel && probes->placement->stamps;
    uint32_t start_test = stamps ? stamps_write_start_test(probes, &layout.writer) : 0;
    if (is_kernel && !stamps) {
        probes_write_prologue(probes, &layout.writer);
        access_write_prologue(all, &layout.writer);
    }
    layout.increments = (Increments){.placement = probes->placement, .writer = &layout.writer};
    write_body(&layout);
    flush_write_detours(probes, &layout.flush_detours, &layout.writer, &result->exits);
    for (size_t i = 0; i < BUFFER_COUNT(&layout.probe_detours, ProbeDetour); i++)
        probes_write_detour(probes, BUFFER_ITEMS(&layout.probe_detours, ProbeDetour)[i],
                            &layout.writer);
    for (size_t i = 0; i < BUFFER_COUNT(&layout.access_detours, AccessDetour); i++)
        access_write_detour(all, BUFFER_ITEMS(&layout.access_detours, AccessDetour)[i],
                            &layout.writer);
    if (stamps)
        stamps_write_start(probes, start_test, &layout.writer);
    writer_finish(&layout.writer);
    aim_all(&layout);
    result->code = layout.writer.words;
    bool failed = layout.probe_detours.failed || layout.flush_detours.failed ||
                  layout.access_detours.failed || result->code.failed || result->exits.failed ||
                  result->calls.failed;
    buffer_clear(&layout.probe_detours);
    buffer_clear(&layout.flush_detours);
    buffer_clear(&layout.access_detours);
    return !failed;
}

void new_function_clear(NewFunction *function) {
    buffer_clear(&function->code);
    buffer_clear(&function->exits);
    buffer_clear(&function->calls);
}
