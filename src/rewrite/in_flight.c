/* Which registers an instruction that was issued earlier may still read or write.
 *
 * The compiler often gives such an instruction no scoreboard, relying on a later one in the same
 * queue, or on never reusing the register. Its registers then count as in flight until the
 * program itself shows that they are not: by reading a result, or by overwriting a source. That
 * reliance is followed only for asynchronous copies, loads from shared memory, and for arithmetic
 * that some chips queue.
 */
#include "rewrite/room.h"

#include <stdlib.h>

typedef struct {
    RegisterSet tracked[SCOREBOARDS];
    RegisterSet untracked_reads, untracked_writes;
    RegisterSet queued[2];     /* of FP16 and of FP64 operations that no scoreboard covers yet */
    RegisterSet access_reads;  /* untracked too: those of plain loads, stores and atomics */
    RegisterSet copy_reads;    /* of asynchronous copies that no scoreboard covers yet */
    RegisterSet shared_writes; /* likewise, the results of loads from shared memory */
    RegisterSet tensor_reads, tensor_writes; /* of products that take a fixed time */
    uint8_t busy, slow;
    bool stale; /* changed since its segment was last walked */
} Flights;

static bool is_slow(const Opcode *opcode) {
    return opcode->space == SPACE_GLOBAL || opcode->space == SPACE_GENERIC ||
           opcode->space == SPACE_SURFACE || opcode->effect == DOES_TEXTURE ||
           opcode->effect == DOES_COMMIT_COPIES;
}

static void land(Flights *flights, const Instruction *instruction) {
    uint8_t waited = (uint8_t)word_get(instruction->word, FIELD_WAIT_MASK);
    flights->busy &= (uint8_t)~waited;
    flights->slow &= (uint8_t)~waited;
    bool certain = instruction_is_certain(instruction);
    for (unsigned i = 0; i < SCOREBOARDS; i++) {
        if (waited >> i & 1)
            flights->tracked[i] = (RegisterSet){0};
        else if (certain && flights->busy >> i & 1)
            registers_remove_all(&flights->tracked[i], &instruction->writes);
    }
    if (certain) {
        RegisterSet read = registers_general(&instruction->reads);
        registers_remove_all(&flights->untracked_writes, &read);
        registers_remove_all(&flights->untracked_writes, &instruction->writes);
        registers_remove_all(&flights->access_reads, &instruction->writes);
        registers_remove_all(&flights->shared_writes, &read);
        registers_remove_all(&flights->shared_writes, &instruction->writes);
        registers_remove_all(&flights->copy_reads, &instruction->writes);
        registers_remove_all(&flights->tensor_writes, &read);
        registers_remove_all(&flights->tensor_writes, &instruction->writes);
        registers_remove_all(&flights->tensor_reads, &instruction->writes);
        registers_remove_all(&flights->untracked_reads, &instruction->writes);
        for (int i = 0; i < 2; i++)
            registers_remove_all(&flights->queued[i], &instruction->writes);
    }
}

/* Such a queue keeps its order, so the next scoreboard for a result covers all that went before. */
static void join_queue(Flights *flights, const Instruction *instruction, unsigned written) {
    RegisterSet *queued = &flights->queued[instruction->opcode->thread_class == CLASS_FP64];
    RegisterSet sources = registers_general(&instruction->reads);
    registers_add_all(queued, &sources);
    registers_add_all(queued, &instruction->writes);
    if (written >= SCOREBOARDS)
        return;
    registers_add_all(&flights->tracked[written], queued);
    *queued = (RegisterSet){0};
}

/* Copies read their addresses in order, and have all done so once their group is complete. */
static void cover_copies(Flights *flights, const Instruction *instruction, unsigned scoreboard) {
    Effect effect = instruction->opcode->effect;
    if ((effect != DOES_START_COPY && effect != DOES_COMMIT_COPIES) || scoreboard >= SCOREBOARDS ||
        instruction_guard(instruction) != PT)
        return;
    registers_add_all(&flights->tracked[scoreboard], &flights->copy_reads);
    flights->copy_reads = (RegisterSet){0};
}

static bool loads_shared(const Opcode *opcode) {
    return opcode->effect == DOES_LOAD_MATRIX ||
           (opcode->effect == DOES_LOAD && opcode->space == SPACE_SHARED);
}

/* Such loads return in order: the compiler gives a scoreboard only to the last of a run. */
static void cover_shared_loads(Flights *flights, const Instruction *instruction,
                               unsigned scoreboard) {
    if (!loads_shared(instruction->opcode) || scoreboard >= SCOREBOARDS ||
        instruction_guard(instruction) != PT)
        return;
    registers_add_all(&flights->tracked[scoreboard], &flights->shared_writes);
    flights->shared_writes = (RegisterSet){0};
}

static void take_off(Flights *flights, const Arch *arch, const Instruction *instruction) {
    unsigned written = (unsigned)word_get(instruction->word, FIELD_WRITE_SCOREBOARD);
    unsigned read = (unsigned)word_get(instruction->word, FIELD_READ_SCOREBOARD);
    if (!instruction_is_late(arch, instruction) && written >= SCOREBOARDS && read >= SCOREBOARDS)
        return;
    if (instruction_is_late(arch, instruction) && !(instruction->opcode->flags & OPCODE_LATE)) {
        join_queue(flights, instruction, written);
        flights->busy |= (uint8_t)((1U << read | 1U << written) & ((1U << SCOREBOARDS) - 1));
        return;
    }
    Effect effect = instruction->opcode->effect;
    if ((effect == DOES_HMMA || effect == DOES_IMMA) && arch->run_on_hardware &&
        written >= SCOREBOARDS && read >= SCOREBOARDS) {
        RegisterSet factors = registers_general(&instruction->reads);
        registers_add_all(&flights->tensor_reads, &factors);
        registers_add_all(&flights->tensor_writes, &instruction->writes);
        return;
    }
    if (read >= SCOREBOARDS)
        read = written;
    cover_copies(flights, instruction,
                 instruction->opcode->effect == DOES_COMMIT_COPIES ? written : read);
    cover_shared_loads(flights, instruction, written);
    /* Predicates are read at issue: the compiler overwrites them without waiting. */
    RegisterSet sources = registers_general(&instruction->reads);
    Space space = instruction->opcode->space;
    bool is_access =
        (space != SPACE_NONE && space != SPACE_SURFACE) || loads_shared(instruction->opcode);
    registers_add_all(read < SCOREBOARDS                               ? &flights->tracked[read]
                      : instruction->opcode->effect == DOES_START_COPY ? &flights->copy_reads
                      : is_access                                      ? &flights->access_reads
                                                                       : &flights->untracked_reads,
                      &sources);
    registers_add_all(written < SCOREBOARDS               ? &flights->tracked[written]
                      : loads_shared(instruction->opcode) ? &flights->shared_writes
                                                          : &flights->untracked_writes,
                      &instruction->writes);
    flights->busy |= (uint8_t)((1U << read | 1U << written) & ((1U << SCOREBOARDS) - 1));
    if (written < SCOREBOARDS && is_slow(instruction->opcode))
        flights->slow |= (uint8_t)(1U << written);
}

static void merge(Flights *into, const Flights *from) {
    into->stale |= (from->busy & ~into->busy) || (from->slow & ~into->slow);
    into->busy |= from->busy;
    into->slow |= from->slow;
    for (unsigned i = 0; i < SCOREBOARDS; i++)
        into->stale |= registers_add_all(&into->tracked[i], &from->tracked[i]);
    for (int i = 0; i < 2; i++)
        into->stale |= registers_add_all(&into->queued[i], &from->queued[i]);
    into->stale |= registers_add_all(&into->untracked_reads, &from->untracked_reads);
    into->stale |= registers_add_all(&into->untracked_writes, &from->untracked_writes);
    into->stale |= registers_add_all(&into->shared_writes, &from->shared_writes);
    into->stale |= registers_add_all(&into->tensor_reads, &from->tensor_reads);
    into->stale |= registers_add_all(&into->tensor_writes, &from->tensor_writes);
    into->stale |= registers_add_all(&into->copy_reads, &from->copy_reads);
    into->stale |= registers_add_all(&into->access_reads, &from->access_reads);
}

static bool has_predicate(const RegisterSet *set) {
    return set->bits[FILE_P / 64] >> FILE_P % 64 & ((1U << PT) - 1);
}

static void describe(const Flights *flights, Room *room) {
    room->untracked = flights->untracked_reads;
    registers_add_all(&room->untracked, &flights->untracked_writes);
    for (int i = 0; i < 2; i++)
        registers_add_all(&room->untracked, &flights->queued[i]);
    registers_add_all(&room->untracked, &flights->copy_reads);
    registers_add_all(&room->untracked, &flights->shared_writes);
    room->unspillable = room->untracked;
    registers_add_all(&room->untracked, &flights->access_reads);
    registers_add_all(&room->untracked, &flights->tensor_reads);
    registers_add_all(&room->untracked, &flights->tensor_writes);
    room->in_flight = room->untracked;
    room->predicate_scoreboards = 0;
    for (unsigned i = 0; i < SCOREBOARDS; i++) {
        registers_add_all(&room->in_flight, &flights->tracked[i]);
        room->predicate_scoreboards |= (uint8_t)(has_predicate(&flights->tracked[i]) << i);
    }
    room->busy_scoreboards = flights->busy;
    room->slow_scoreboards = flights->slow;
}

/* Takes the state at the segment's start to its end, describing each site if `rooms` is given. */
static void walk(const Graph *graph, const Segment *segment, Flights *flights, Room *rooms) {
    for (uint32_t site = segment->first; site < segment->end; site++) {
        if (rooms)
            describe(flights, &rooms[site]);
        land(flights, &graph->program->sites[site].instruction);
        take_off(flights, graph->program->arch, &graph->program->sites[site].instruction);
    }
}

bool room_find_in_flight(const Graph *graph, Room *rooms) {
    Flights *starts = calloc(graph->segment_count + 1, sizeof *starts);
    if (!starts)
        return false;
    for (uint32_t i = 0; i < graph->segment_count; i++)
        starts[i].stale = graph->segments[i].reachable;
    for (bool again = true; again;) {
        again = false;
        for (uint32_t i = 0; i <= graph->segment_count; i++) {
            const Segment *segment = &graph->segments[i];
            if (!starts[i].stale)
                continue;
            starts[i].stale = false;
            again = true;
            Flights flights = starts[i];
            walk(graph, segment, &flights, NULL);
            for (uint32_t edge = segment->first_out; edge < segment->end_out; edge++)
                merge(&starts[graph->out[edge].to], &flights);
        }
    }
    for (uint32_t i = 0; i < graph->segment_count; i++)
        walk(graph, &graph->segments[i], &starts[i], rooms);
    free(starts);
    return true;
}
