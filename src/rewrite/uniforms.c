/* Handing out the uniform registers that the program never names. They belong to the whole warp, so
 * one that is only dead may still be live for lanes that wait elsewhere. */
#include "rewrite/placer.h"

/* ptxas never names the first four, which suggests that they are the system's. */
enum {
    FIRST_UNIFORM_REGISTER = 4
};

static bool is_free(const Placer *placer, unsigned number) {
    return number < placer->plan->graph->program->arch->uniform_registers &&
           !registers_has(&placer->named, FILE_UR + number);
}

/* From the top down, where the calling convention has callees leave them alone. A single register
 * breaks a pair only if it must. */
uint8_t placer_take_uniform(Placer *placer, unsigned width) {
    unsigned best = 0;
    for (unsigned first = FIRST_UNIFORM_REGISTER;
         first < placer->plan->graph->program->arch->uniform_registers; first += width) {
        bool breaks_more = best && is_free(placer, first ^ 1) > is_free(placer, best ^ 1);
        if (is_free(placer, first) && is_free(placer, first + width - 1) && !breaks_more)
            best = first;
    }
    for (unsigned i = 0; best && i < width; i++)
        registers_add(&placer->named, FILE_UR + best + i);
    return (uint8_t)best;
}

uint8_t placer_take_uniform_predicate(Placer *placer) {
    for (uint8_t predicate = PT; predicate-- > 0;) {
        if (!registers_has(&placer->named, FILE_UP + predicate)) {
            registers_add(&placer->named, FILE_UP + predicate);
            return predicate;
        }
    }
    return PT;
}

void placer_reserve_uniform_registers(Placer *placer) {
    const Program *program = placer->plan->graph->program;
    Placement *placement = placer->placement;
    placement->quick = program->arch->has_elect;
    if (program->runs_foreign_code || !placement->quick)
        return;
    for (uint32_t i = 0; i < program->site_count; i++) {
        const Instruction *instruction = &program->sites[i].instruction;
        registers_add_all(&placer->named, &instruction->reads);
        registers_add_all(&placer->named, &instruction->writes);
        registers_add(&placer->named, instruction_guard_register(instruction));
    }
    placement->row = placer_take_uniform(placer, 2);
    placement->temporary = placer_take_uniform(placer, 1);
    placement->one = placer_take_uniform(placer, 1);
    placement->uniform = placement->row && placement->temporary && placement->one;
    if (!placement->uniform)
        placement->sm = placement->row ? placement->row : placement->temporary;
    if (placement->uniform && placer->plan->model_sites.size)
        placement->threshold = placer_take_uniform(placer, 1);
}
