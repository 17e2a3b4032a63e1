/* Calls every builder of sass/build.h. */
#include "meanings.h"

static void print_control(void) {
    MEANS(sass_nop(), "NOP");
    MEANS(sass_trap(), "BPT.TRAP 0x1");
    MEANS(sass_exit(), "EXIT");
    MEANS(sass_branch(), "BRA .+0");
    MEANS(sass_call(), "CALL.ABS.NOINC 0x0");
    MEANS(sass_guarded(3, sass_exit()), "@P3 EXIT");
    MEANS(sass_guarded(NOT + 6, sass_branch()), "@!P6 BRA .+0");
    MEANS(sass_guarded(NOT + 2, sass_uniform_move(4, 1)), "@!UP2 UMOV UR4, 0x1");
}

static void print_arithmetic(void) {
    MEANS(sass_move(252, 0xdeadbeef), "MOV R252, 0xdeadbeef");
    MEANS(sass_shift_pair_by(4, 10, 7), "SHF.R.W.U64 R4, R10, R7, R11");
    MEANS(sass_select(4, NOT + 2, 9, 1), "SEL R4, R9, 0x1, !P2");
    MEANS(sass_read_special(5, SR_LOWER_LANES), "S2R R5, SR_LTMASK");
    MEANS(sass_read_special(200, SR_SM_ID), "S2R R200, SR_VIRTUALSMID");
    MEANS(sass_load_parameter_pair(6, 0x218), "LDC.64 R6, c[0x0][0x218]");
    MEANS(sass_load_parameter_pair(6, 0x7ff8), "LDC.64 R6, c[0x0][0x7ff8]");
    MEANS(sass_read_special(2, SR_BLOCK_X), "S2R R2, SR_CTAID.X");
    MEANS(sass_read_timer(6), "CS2R R6, SR_GLOBALTIMERLO");
    MEANS(sass_any_nonzero(1, 2, 3, 4), "LOP3.LUT P1, RZ, R2, R3, R4, 0xfe, !PT");
    MEANS(sass_store_pair(4, 0x4000, 2), "STG.E.64 [R4+0x4000], R2");
    MEANS(sass_store_pair_at_uniform(60, 2), "STG.E.64 [RZ.U32+UR60], R2");
    MEANS(sass_and(3, 4, 127), "LOP3.LUT R3, R4, 0x7f, RZ, 0xc0, !PT");
    MEANS(sass_logic(RZ, 5, LOGIC_AND, 2, 3), "LOP3.LUT P5, RZ, R2, R3, RZ, 0xc0, !PT");
    MEANS(sass_logic(RZ, 0, LOGIC_OR, 2, 3), "LOP3.LUT P0, RZ, R2, R3, RZ, 0xfc, !PT");
    MEANS(sass_logic(7, PT, LOGIC_XOR, 2, 3), "LOP3.LUT R7, R2, R3, RZ, 0x3c, !PT");
    MEANS(sass_logic(8, 6, LOGIC_NOT_A, 9, RZ), "LOP3.LUT P6, R8, R9, RZ, RZ, 0xf, !PT");
    MEANS(sass_add_product_to_pair(4, 7, 0x180), "IMAD.WIDE.U32 R4, R7, 0x180, R4");
    MEANS(sass_add_product_to_parameter(4, 7, 9, 0x7ff8),
          "IMAD.WIDE.U32 R4, R7, R9, c[0x0][0x7ff8]");
    MEANS(sass_count_bits(4, 9), "POPC R4, R9");
}

static void print_predicates(void) {
    MEANS(sass_equals(2, 8, 0x1234, NOT + 3), "ISETP.EQ.U32.AND P2, PT, R8, 0x1234, !P3");
    MEANS(sass_and_predicates(1, 2, NOT + 3, 4, false), "PLOP3.LUT P1, PT, P2, !P3, P4, 0x80, 0x0");
    MEANS(sass_and_predicates(6, NOT + 0, PT, NOT + 5, true),
          "PLOP3.LUT P6, PT, !P0, PT, !UP5, 0x80, 0x0");
    MEANS(sass_save_predicate(12, 6), "P2R R12, PR, RZ, 0x40");
    MEANS(sass_restore_predicate(6, 12), "R2P PR, R12, 0x40");
    MEANS(sass_vote(VOTE_ALL, RZ, 1, NOT + 2), "VOTE.ALL P1, !P2");
    MEANS(sass_vote(VOTE_ANY, 4, PT, PT), "VOTE.ANY R4, PT, PT");
    MEANS(sass_vote(VOTE_EQUAL, 4, 5, 0), "VOTE.EQ R4, P5, P0");
    MEANS(sass_elect(3), "ELECT P3, URZ, PT");
    MEANS(sass_match(4, 9), "MATCH.ANY R4, R9");
}

static void print_memory(void) {
    MEANS(sass_add_to_memory(2, 0xffff8, 4), "REDG.E.ADD.64.STRONG.GPU [R2+0xffff8], R4");
    MEANS(sass_add_to_memory_at_uniform(60, 0x18, 4),
          "REDG.E.ADD.64.STRONG.GPU [RZ.U32+UR60+0x18], R4");
    MEANS(sass_add_to_memory_at_uniform_index(60, 7, 0x18, 4),
          "REDG.E.ADD.64.STRONG.GPU [R7.U32+UR60+0x18], R4");
    MEANS(sass_store_pair_on_stack(-8, 6), "STL.64 [R1+-0x8], R6");
    MEANS(sass_load_pair_from_stack(6, -24), "LDL.64 R6, [R1+-0x18]");
}

static void print_window_queries(void) {
    const Address pair = {8, 1, NO_UNIFORM, true, -16};
    const Address narrow = {8, 1, 6, false, 0x20}, wide = {8, 1, 10, true, 0x20};
    MEANS(sass_query_address(2, WINDOW_GLOBAL, pair), "QSPC.E.G P2, RZ, [R8+-0x10]");
    MEANS(sass_query_address(0, WINDOW_LOCAL, pair), "QSPC.E.L P0, RZ, [R8+-0x10]");
    MEANS(sass_query_address(1, WINDOW_SHARED, narrow), "QSPC.E.S P1, RZ, [R8.U32+UR6+0x20]");
    MEANS(sass_query_address(1, WINDOW_SHARED, wide), "QSPC.E.S P1, RZ, [R8.64+UR10+0x20]");
}

static void print_uniform(void) {
    MEANS(sass_uniform_move(62, 0x12345678), "UMOV UR62, 0x12345678");
    MEANS(sass_uniform_read_special(9, SR_SM_ID), "S2UR UR9, SR_VIRTUALSMID");
    MEANS(sass_uniform_load_parameter_pair(60, 0x7ff8), "ULDC.64 UR60, c[0x0][0x7ff8]");
    MEANS(sass_uniform_and(5, 6, 127), "ULOP3.LUT UR5, UR6, 0x7f, URZ, 0xc0, !UPT");
    MEANS(sass_uniform_multiply_add(8, 5, 0x80, 10), "UIMAD.WIDE.U32 UR8, UR5, 0x80, UR10");
    MEANS(sass_uniform_accumulate(8, 5, 0x100), "UIMAD UR8, UR5, 0x100, UR8");
    MEANS(sass_uniform_add(8, PT, 5, 0x100), "UIADD3 UR8, UR5, 0x100, URZ");
    MEANS(sass_uniform_add(8, 3, URZ, (uint32_t)-5), "UIADD3 UR8, UP3, URZ, -0x5, URZ");
    MEANS(sass_uniform_count_bits(5, 6), "UPOPC UR5, UR6");
    MEANS(sass_uniform_branch(3), "BRA.U UP3, .+0");
    MEANS(sass_warp_branch(VOTE_ALL), "BRA.U .+0");
    MEANS(sass_warp_branch(VOTE_ANY), "BRA.U.ANY .+0");
    MEANS(sass_uniform_vote(VOTE_ANY, 5, PT, NOT + 1), "VOTEU.ANY UR5, UPT, !P1");
    MEANS(sass_uniform_vote(VOTE_EQUAL, URZ, 6, 2), "VOTEU.EQ UP6, P2");
}

int main(int argc, char **argv) {
    if (!choose_target(argc, argv))
        return 2;
    print_control();
    print_arithmetic();
    print_predicates();
    print_memory();
    print_window_queries();
    print_uniform();
    return 0;
}
