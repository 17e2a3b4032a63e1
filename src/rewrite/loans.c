#include "rewrite/loans.h"

#include "rewrite/scratch.h"
#include "sass/operations.h"

/* What is left to lend, from the cheapest to the dearest. */
typedef struct {
    RegisterSet not_free, not_at_rest, not_lent;
    const Room *room;
    unsigned limit;
    bool can_spill, pretend_full;
} Lender;

static void take(Lender *lender, unsigned index) {
    registers_add(&lender->not_free, index);
    registers_add(&lender->not_at_rest, index);
    registers_add(&lender->not_lent, index);
}

static bool lend_pair(Lender *lender, Loan *loan) {
    uint8_t pair = lender->pretend_full ? RZ : scratch_find_pair(&lender->not_free, lender->limit);
    if (pair == RZ && lender->can_spill) {
        loan->spilled |= (uint8_t)(1U << loan->pair_count);
        pair = scratch_find_pair(&lender->not_at_rest, lender->limit);
        loan->drains |= pair == RZ;
        if (pair == RZ)
            pair = scratch_find_pair(&lender->not_lent, lender->limit);
        loan->waits_for_tensors |=
            pair != RZ && (registers_has(&lender->room->untracked, pair) ||
                           registers_has(&lender->room->untracked, pair + 1U));
    }
    if (pair == RZ)
        return false;
    loan->pairs[loan->pair_count++] = pair;
    take(lender, pair);
    take(lender, pair + 1U);
    return true;
}

static bool lend(Lender *lender, unsigned pairs, unsigned predicates, Loan *loan) {
    *loan = (Loan){.predicates = {PT, PT}, .restore_wait = lender->room->predicate_scoreboards};
    for (unsigned i = 0; i < predicates; i++) {
        uint8_t predicate = lender->pretend_full ? PT : scratch_find_predicate(&lender->not_free);
        if (predicate == PT) {
            predicate = scratch_find_predicate(&lender->not_at_rest);
            loan->borrowed |= (uint8_t)(1U << predicate);
        }
        if (predicate == PT)
            return false;
        loan->predicates[i] = predicate;
        take(lender, FILE_P + predicate);
    }
    for (unsigned i = 0; i < pairs + (loan->borrowed != 0); i++)
        if (!lend_pair(lender, loan))
            return false;
    return true;
}

bool loans_find(const Workspace *workspace, const AccessProbe *probe, Loans *loans) {
    const Graph *graph = workspace->graph;
    const Room *room = &workspace->rooms[probe->site];
    const Site *site = &graph->program->sites[probe->site];
    Lender lender = {room->live,
                     room->in_flight,
                     room->unspillable,
                     room,
                     .limit = workspace->register_limits[graph->segment_of[probe->site]],
                     .can_spill = workspace->has_stack && probe->site > 0};
    if (probe->site == 0 && graph->segments[0].first_in == graph->segments[0].end_in)
        lender.not_free = (RegisterSet){0}; /* what seems live there has no value yet */
    lender.pretend_full = workspace->always_spill && lender.can_spill;
    registers_add_all(&lender.not_free, &room->in_flight);
    registers_add_all(&lender.not_at_rest, &site->instruction.reads);
    registers_add_all(&lender.not_lent, &site->instruction.reads);
    take(&lender, instruction_guard_register(&site->instruction));
    Scratch scratch;
    scratch_choose_scoreboard(room, &scratch);
    loans->scoreboard = scratch.scoreboard;
    bool sends = probe->question == ASK_SAMPLES || probe->question == ASK_RECORD;
    /* A collective region must hold no branch. */
    return !(site->marks & SITE_IN_COLLECTIVE) &&
           lend(&lender, 1, condition_is_compound(probe->condition) ? 2 : 1, &loans->test) &&
           lend(&lender, sends ? LOAN_PAIRS : LOAN_PAIRS - 1, LOAN_PREDICATES, &loans->detour);
}

static int spill_offset(unsigned index, const Loan *outer) {
    return -8 * (int)(index + 1 + (outer ? outer->pair_count : 0));
}

void loan_open(Assembler *assembler, const Loan *loan, const Loan *outer) {
    if (loan->drains)
        writer_wait(assembler->writer, (1U << SCOREBOARDS) - 1);
    for (unsigned cycles = 0; loan->waits_for_tensors && cycles < TENSOR_CYCLES;
         cycles += MAX_STALL)
        writer_put(assembler->writer, sass_nop(), MAX_STALL);
    for (unsigned i = 0; i < loan->pair_count; i++)
        if (loan->spilled >> i & 1)
            assemble(assembler, sass_store_pair_on_stack(spill_offset(i, outer), loan->pairs[i]));
    if (loan->borrowed)
        assemble(assembler,
                 sass_save_predicates(loan->pairs[loan->pair_count - 1], loan->borrowed));
}

void loan_close(Assembler *assembler, const Loan *loan, const Loan *outer) {
    if (loan->borrowed) {
        writer_wait(assembler->writer, loan->restore_wait);
        assemble(assembler,
                 sass_restore_predicates(loan->borrowed, loan->pairs[loan->pair_count - 1]));
    }
    for (unsigned i = 0; i < loan->pair_count; i++)
        if (loan->spilled >> i & 1)
            assemble(assembler, sass_load_pair_from_stack(loan->pairs[i], spill_offset(i, outer)));
    assembler_settle(assembler);
}
