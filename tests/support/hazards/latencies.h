/* How many cycles must lie between an instruction of fixed latency and one that uses its result. */
#ifndef WARPMETER_TESTS_HAZARDS_LATENCIES_H
#define WARPMETER_TESTS_HAZARDS_LATENCIES_H

#include "steps.h"

enum {
    SCOREBOARD_LATENCY = 2, /* before a scoreboard that was taken can be waited for */
    UNIFORM_READ_CYCLES = 3,
    IMAD_HI = 0x027, /* writes one register, but takes its time as a wide product does */
    LONGEST_LATENCY = 32
};

typedef struct {
    /* The least that NVIDIA's libraries leave, whichever pipes are involved; and what the slowest
     * pair of pipes needs, by the machine descriptions that denvdis recovered from nvdisasm. */
    unsigned least, worst;
} Latency;

static inline bool is_warpgroup_mma(const Step *step) {
    Effect effect = step->instruction->opcode->effect;
    return effect >= DOES_HGMMA && effect <= DOES_QGMMA;
}

static inline bool is_uniform(const Step *step) {
    return step->instruction->opcode->flags & OPCODE_UNIFORM_GUARD;
}

/* These work at issue, sooner than the uniform unit's arithmetic. */
static inline bool has_early_stage(const Step *step) {
    return is_named(step->instruction, "VOTEU") || is_named(step->instruction, "UMOV") ||
           is_named(step->instruction, "ULDC");
}

/* These pipes have a fixed latency on some chips, and there the compiler takes no scoreboard. */
static inline bool has_fixed_latency(const Step *step) {
    bool either = step->queue == QUEUE_TENSOR || step->queue == QUEUE_FP16;
    return !step->queue ||
           (either && !step->write_scoreboard && !step->read_scoreboard && !is_warpgroup_mma(step));
}

static inline Latency register_latency(const Arch *arch, const Step *producer, const Step *user) {
    const Opcode *opcode = producer->instruction->opcode;
    bool early = user->queue == QUEUE_MEMORY || user->queue == QUEUE_MATH ||
                 user->instruction->opcode->thread_class == CLASS_CONTROL;
    bool wide = registers_count(&producer->sure.writes) > 1 ||
                registers_count(&user->sure.writes) > 1 ||
                user->instruction->opcode->operation == IMAD_HI;
    Latency latency = {arch->sm < 80                      ? (early ? 6 : 4)
                       : arch->sm >= 90 && wide && !early ? 2
                                                          : 4,
                       early ? 8 : 6};
    if (producer->queue == QUEUE_TENSOR)
        return (Latency){8, 29};
    if (opcode->thread_class == CLASS_FP64 || opcode->thread_class == CLASS_FP16)
        latency.worst = 11;
    if (opcode->effect == DOES_READ_CLOCK)
        latency.worst = 12;
    return latency;
}

static inline Latency predicate_latency(const Arch *arch, const Step *producer, const Step *user,
                                        unsigned reg) {
    unsigned early = arch->sm < 80 ? 12 : 13;
    ThreadClass kind = user->instruction->opcode->thread_class;
    if (reg == user->guard || kind == CLASS_CONTROL || kind == CLASS_MEMORY ||
        kind == CLASS_INTER_THREAD)
        return (Latency){early, early + (producer->is_probe && arch->sm >= 120)};
    return (Latency){4, 6};
}

static inline Latency uniform_latency(const Step *producer, const Step *user, unsigned reg) {
    const Instruction *instruction = producer->instruction;
    if (is_named(instruction, "R2UR") || is_named(instruction, "CREDUX"))
        return (Latency){13, 15};
    if (is_named(instruction, "VOTEU") || is_named(instruction, "ELECT"))
        return (Latency){reg == user->guard ? 5 : 1,
                         reg != user->guard && is_uniform(user) && !has_early_stage(user) ? 2 : 5};
    if (is_named(instruction, "UMOV") || is_named(instruction, "ULDC"))
        return (Latency){2, 2};
    if (reg == user->guard)
        return (Latency){11, 11};
    if (reg >= FILE_UP && user->instruction->opcode->flow == FLOW_BRANCH)
        return (Latency){5, 9};
    return is_uniform(user) ? (Latency){4, has_early_stage(user) ? 6 : 4} : (Latency){5, 12};
}

static inline unsigned cycles_needed(const Arch *arch, const Step *producer, const Step *user,
                                     unsigned reg, bool reads) {
    bool uniform = (reg >= FILE_UR && reg < FILE_P) || reg >= FILE_UP;
    Latency latency = uniform         ? uniform_latency(producer, user, reg)
                      : reg < FILE_UR ? register_latency(arch, producer, user)
                                      : predicate_latency(arch, producer, user, reg);
    bool has_probe = producer->is_probe || user->is_probe;
    if (reads)
        return has_probe ? latency.worst : latency.least;
    /* Two results must not land in the wrong order. */
    if (has_probe && uniform && is_uniform(producer) &&
        has_early_stage(user) > has_early_stage(producer))
        return 7;
    if (has_probe)
        return producer->queue == QUEUE_TENSOR ? latency.worst : uniform ? 2 : 6;
    bool same_pipe = producer->instruction->opcode == user->instruction->opcode;
    return arch->sm < 80 && !uniform && !same_pipe ? 4 : 1;
}

#endif
