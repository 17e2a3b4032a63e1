/* Calls every builder of sass/operations.h. */
#include "meanings.h"
#include "sass/operations.h"

static void print_arithmetic(void) {
    MEANS(sass_copy(4, REGISTER(200)), "MOV R4, R200");
    MEANS(sass_copy(4, UNIFORM_REGISTER(62)), "MOV R4, UR62");
    MEANS(sass_choose(4, NOT + 1, 5, REGISTER(6)), "SEL R4, R5, R6, !P1");
    MEANS(sass_choose(4, 2, RZ, IMMEDIATE(-1)), "SEL R4, RZ, 0xffffffff, P2");
    MEANS(sass_add(4, 5, IMMEDIATE(-16), 6), "IADD3 R4, R5, -0x10, R6");
    MEANS(sass_add(4, 5, UNIFORM_REGISTER(9), RZ), "IADD3 R4, R5, UR9, RZ");
    MEANS(sass_subtract(4, 5, REGISTER(RZ), 6), "IADD3 R4, R5, RZ, -R6");
    MEANS(sass_add_low(4, 3, 6, IMMEDIATE(8)), "IADD3 R4, P3, R6, 0x8, RZ");
    MEANS(sass_add_high(5, 3, 7, UNIFORM_REGISTER(9)), "IADD3.X R5, R7, UR9, RZ, P3, !PT");
    MEANS(sass_multiply_add(4, 5, IMMEDIATE(-12), 6), "IMAD R4, R5, -0xc, R6");
    MEANS(sass_multiply_add_pair(4, 7, IMMEDIATE(-4), 8, true), "IMAD.WIDE R4, R7, -0x4, R8");
    MEANS(sass_multiply_add_pair(4, 7, REGISTER(6), RZ, false), "IMAD.WIDE.U32 R4, R7, R6, RZ");
    MEANS(sass_combine(4, 1, IN_A & ~IN_B, 5, REGISTER(6), 7),
          "LOP3.LUT P1, R4, R5, R6, R7, 0x30, !PT");
    MEANS(sass_shift_left(4, 5, REGISTER(6)), "SHF.L.U32 R4, R5, R6, RZ");
    MEANS(sass_shift_right(4, 5, IMMEDIATE(31), true), "SHF.R.S32.HI R4, RZ, 0x1f, R5");
    MEANS(sass_shift_right(4, 5, REGISTER(6), false), "SHF.R.U32.HI R4, RZ, R6, R5");
    MEANS(sass_shift_pair_right(4, 6, 7), "SHF.R.U64 R4, R6, 0x7, R7");
    MEANS(sass_highest_bit(4, 5), "FLO.U32 R4, R5");
}

static void print_comparisons(void) {
    MEANS(sass_compare(1, 4, IS_BELOW, REGISTER(5), PT), "ISETP.LT.U32.AND P1, PT, R4, R5, PT");
    MEANS(sass_compare(1, 4, IS_EQUAL, REGISTER(RZ), 2), "ISETP.EQ.U32.AND P1, PT, R4, RZ, P2");
    MEANS(sass_compare(1, 4, IS_AT_MOST, UNIFORM_REGISTER(5), NOT + 2),
          "ISETP.LE.U32.AND P1, PT, R4, UR5, !P2");
    MEANS(sass_compare(6, 4, IS_ABOVE, IMMEDIATE(31), PT), "ISETP.GT.U32.AND P6, PT, R4, 0x1f, PT");
    MEANS(sass_compare(1, 4, IS_UNEQUAL, REGISTER(5), PT), "ISETP.NE.U32.AND P1, PT, R4, R5, PT");
    MEANS(sass_compare(1, 4, IS_LESS, REGISTER(RZ), PT), "ISETP.LT.AND P1, PT, R4, RZ, PT");
    MEANS(sass_match_lanes(4, 7, false, false), "MATCH.ANY R4, R7");
    MEANS(sass_match_lanes(4, 6, true, false), "MATCH.ANY.U64 R4, R6");
    MEANS(sass_match_lanes(5, 4, true, true), "MATCH.ALL.U64 PT, R5, R4");
    MEANS(sass_from_lane(4, 5, 6), "SHFL.IDX PT, R4, R5, R6, 0x1f");
    MEANS(sass_from_lane_before(4, 5), "SHFL.UP PT, R4, R5, 0x1, 0x0");
    MEANS(sass_or_lanes_to_uniform(58, 5), "REDUX.OR UR58, R5");
}

static void print_moves(void) {
    MEANS(sass_read_special(4, SR_LANE), "S2R R4, SR_LANEID");
    MEANS(sass_read_special(4, SR_THREAD), "S2R R4, SR_TID");
    MEANS(sass_read_cycles(5, false), "CS2R.32 R5, SR_CLOCKLO");
    MEANS(sass_read_cycles(4, true), "CS2R R4, SR_CLOCKLO");
    MEANS(sass_load_parameter(5, 0x21c), "LDC R5, c[0x0][0x21c]");
    MEANS(sass_save_predicates(4, 0x15), "P2R R4, PR, RZ, 0x15");
    MEANS(sass_restore_predicates(0x15, 4), "R2P PR, R4, 0x15");
    MEANS(sass_to_uniform(58, 4), "R2UR UR58, R4");
    MEANS(sass_uniform_load_parameter(58, 0x21c), "ULDC UR58, c[0x0][0x21c]");
    MEANS(sass_fetch_pair(4, 6, 0x80, SCOPE_NONE), "LDG.E.64 R4, [R6+0x80]");
    MEANS(sass_fetch_pair(4, 6, 0x80, SCOPE_GPU), "LDG.E.64.STRONG.GPU R4, [R6+0x80]");
    MEANS(sass_fetch_pair(4, 4, 0, SCOPE_SYSTEM), "LDG.E.64.STRONG.SYS R4, [R4]");
    MEANS(sass_fetch_generic(5, 6, 0x34), "LD.E.STRONG.GPU R5, [R6+0x34]");
    MEANS(sass_send_pair(6, 0x28, 4), "STG.E.64.STRONG.SYS [R6+0x28], R4");
    MEANS(sass_fetch_and_add(5, 6, 8, 9), "ATOMG.E.ADD.STRONG.GPU PT, R5, [R6+0x8], R9");
    MEANS(sass_raise_in_memory(6, 0x80, 4), "REDG.E.MAX.64.STRONG.GPU [R6+0x80], R4");
}

int main(int argc, char **argv) {
    if (!choose_target(argc, argv))
        return 2;
    print_arithmetic();
    print_comparisons();
    print_moves();
    return 0;
}
