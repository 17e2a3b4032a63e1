#include "rewrite/access_plan.h"

#include "wire/accesses.h"

unsigned accesses_of(const Program *program, uint32_t site, AccessProbe accesses[MAX_ACCESSES]) {
    const Instruction *instruction = &program->sites[site].instruction;
    MemoryOperand operands[MAX_MEMORY_OPERANDS];
    unsigned operand_count = sass_memory_operands(program->arch, instruction, operands), count = 0;
    for (unsigned i = 0; i < operand_count; i++) {
        AccessProbe access = {.site = site,
                              .condition = condition_of(instruction),
                              .operand = operands[i],
                              .counters = {WIRE_NONE, WIRE_NONE, WIRE_NONE}};
        access.condition.second = operands[i].condition;
        if (access.condition.guard == PT + PREDICATE_NOT ||
            access.condition.second == PT + PREDICATE_NOT)
            continue;
        if (operands[i].space != SPACE_GENERIC)
            accesses[count++] = access;
        for (int space = SPACE_GLOBAL; operands[i].space == SPACE_GENERIC && space <= SPACE_SHARED;
             space++) {
            access.operand.space = (Space)space;
            access.condition.test = (Test)(TEST_GLOBAL + space - SPACE_GLOBAL);
            if (space != SPACE_LOCAL || access.operand.effect < DOES_ATOMIC)
                accesses[count++] = access;
        }
    }
    return count;
}

void access_baselines(const AccessProbe *probe, int32_t baselines[ANSWERS]) {
    const MemoryOperand *operand = &probe->operand;
    baselines[ANSWER_BYTES] = probe->question == ASK_BULK_BYTES ? 0 : operand->lanes;
    baselines[ANSWER_CONFLICTS] = 0;
    baselines[ANSWER_UNITS] =
        (int32_t)(probe->question == ASK_BANKS ? operand->lanes / bank_group_lanes(operand)
                  : probe->question == ASK_LOCAL_SECTORS ? WARP_SIZE / LOCAL_SECTOR_LANES
                                                         : operand->width);
}

static void add_records(Plan *plan, uint32_t site, const TraceSettings *settings) {
    AccessProbe accesses[MAX_ACCESSES];
    unsigned count = accesses_of(plan->graph->program, site, accesses);
    bool listed = false;
    for (AccessProbe *access = accesses; access < accesses + count; access++) {
        Space space = access->operand.space;
        if (!(settings->spaces >> (space ? space - SPACE_GLOBAL : ACCESS_UNSEEN) & 1))
            continue;
        if (!listed || access->condition.test == TEST_NONE)
            BUFFER_PUSH(&plan->traced, TracedSite, site, access->operand.effect - DOES_LOAD,
                        access->operand.width);
        listed = true;
        access->question = ASK_RECORD;
        access->number = (uint32_t)BUFFER_COUNT(&plan->traced, TracedSite) - 1;
        buffer_append(&plan->accesses, access, sizeof *access);
    }
}

bool plan_trace(Plan *plan, const TraceSettings *settings, Status *status) {
    const Graph *graph = plan->graph;
    plan_use_ring(plan);
    BUFFER_PUSH(&plan->accesses, AccessProbe, .question = ASK_START, .condition = CONDITION_ALWAYS);
    for (uint32_t site = 0; site < graph->program->site_count; site++) {
        const Instruction *instruction = &graph->program->sites[site].instruction;
        if (!graph->segments[graph->segment_of[site]].reachable)
            continue;
        add_records(plan, site, settings);
        if (instruction->opcode->flow == FLOW_EXIT)
            BUFFER_PUSH(&plan->accesses, AccessProbe, .question = ASK_END, .site = site,
                        .condition = condition_of(instruction));
    }
    return !(plan->accesses.failed || plan->traced.failed || plan->formula.counter_slots.failed) ||
           status_no_memory(status);
}
