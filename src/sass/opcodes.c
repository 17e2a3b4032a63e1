/* Operands were mapped by flipping bits under nvdisasm, and tests/oracle holds them to its
 * register life ranges. Classes were solved from Nsight Compute's totals on an H200; BPT, CCTLL,
 * CCTLT, IMNMX, LDGMC, SUATOM, SUQUERY, TMML, UCLEA, UF2FP, UR2UP, USGXT, VHMNMX and WARPGROUPSET
 * did not run there, and have the class of their kin, as do the opcodes that Hopper lacks. */
#include "sass/opcodes.h"

#include "base/span.h"
#include "sass/registers.h"

#include <pthread.h>

/* clang-format off */
#define F(form) (1 << (form))
#define U(form) (1 << (8 + (form)))
/* Source B, or source C, may be an immediate, a constant or a uniform register. */
#define FORMS_NO_IMMEDIATE (F(1) | F(5) | U(5) | U(6))
#define FORMS_B (FORMS_NO_IMMEDIATE | F(4))
#define FORMS_C (F(1) | F(2) | F(3) | U(3) | U(7))
#define FORMS_BC (FORMS_B | FORMS_C)
#define FORMS_WIDE (FORMS_BC & ~F(2))
#define FORMS_U (U(1) | U(4))
#define FORMS_LOAD (F(4) | U(4))
#define FORMS_STORE (F(1) | U(4))
#define FORMS_TEXTURE (F(5) | U(7))
#define FORMS_SURFACE (F(3) | F(5) | U(7))

#define LATE OPCODE_LATE
#define APPROXIMATE OPCODE_APPROXIMATE
#define VAGUE (OPCODE_LATE | OPCODE_APPROXIMATE)
#define UNIFORM OPCODE_UNIFORM_GUARD
#define CONDITIONAL OPCODE_CONDITIONAL
#define TWICE OPCODE_TWICE

#define SINCE(sm) .since = (sm)
#define UNTIL(sm) .until = (sm)
#define ONLY(first, last) SINCE(first), UNTIL(last)

#define PAIR_IF(bit) (SPAN_PAIR_IF + (bit))
#define PAIR_UNLESS(bit) (SPAN_PAIR_UNLESS + (bit))
#define READ(file, bit, span) {file, bit, span, false}
#define WRITE(file, bit, span) {file, bit, span, true}
#define R(bit, span) READ(FILE_R, bit, span)
#define UR(bit, span) READ(FILE_UR, bit, span)
#define P(bit) READ(FILE_P, bit, 1)
#define UP(bit) READ(FILE_UP, bit, 1)
#define D(span) WRITE(FILE_R, 16, span)
#define A(span) R(24, span)
#define B(span) R(SLOT_B, span)
#define C(span) R(SLOT_C, span)
#define SECOND(span) R(SLOT_SECOND, span)
#define ABC A(1), B(1), C(1)
#define PIN P(87)
#define RELU READ(FILE_P, 87, SPAN_ONE_IF + 79)
#define POUT WRITE(FILE_P, 81, 1)
#define POUT2 POUT, WRITE(FILE_P, 84, 1)
#define ZERO_TEST WRITE(FILE_P, 81, SPAN_ONE_IF + 87)
#define UD(span) WRITE(FILE_UR, 16, span)
#define USECOND UR(SLOT_SECOND, 1)
#define UAB UR(24, 1), USECOND
#define UAB_SPANS(span) UR(24, span), UR(SLOT_SECOND, span)
#define UABC(span) UR(24, span), UR(SLOT_B, span), UR(SLOT_C, span)
#define UPOUT WRITE(FILE_UP, 81, 1)
#define UPOUT2 UPOUT, WRITE(FILE_UP, 84, 1)
#define CONVERSION D(SPAN_CONVERT_TO), SECOND(SPAN_CONVERT_FROM)
#define NEAR(uniform_bit) A(1), UR(uniform_bit, SPAN_UNIFORM_OFFSET)
#define LOCAL(uniform_bit) A(1), UR(uniform_bit, SPAN_UNIFORM_ADDRESS)
#define FAR A(SPAN_ADDRESS), UR(64, SPAN_UNIFORM_ADDRESS)
#define GLOBAL_LOAD D(SPAN_ACCESS), A(SPAN_ADDRESS), UR(32, SPAN_UNIFORM_ADDRESS), \
    READ(FILE_P, 64, SPAN_INVERTED)
#define ATOMIC(span) D(span), POUT, A(2), UR(64, SPAN_UNIFORM_ADDRESS), R(32, span)
#define GMMA D(SPAN_MMA_ACCUMULATOR), R(64, SPAN_MMA_ACCUMULATOR), R(40, SPAN_MMA_SPARSITY), \
    READ(FILE_UP, 87, SPAN_INVERTED)
#define MMA GMMA, A(SPAN_MMA_A), R(32, SPAN_MMA_B)
#define BULK UR(24, 2), UR(32, 8), UR(40, 2), UR(64, 2)
#define TEXTURE D(SPAN_TEXELS), WRITE(FILE_R, 64, 2), POUT, A(4), R(32, 4), \
    UR(40, SPAN_UNIFORM_ADDRESS)
#define SURFACE A(4), UR(40, SPAN_UNIFORM_ADDRESS)

#define ROW(code, known_forms, mnemonic, class, traits, ...)                                       \
    .operation = (code), .forms = (known_forms), .name = #mnemonic, .thread_class = CLASS_##class, \
    .flags = (traits), .operands = {__VA_ARGS__}

/* Where two rows hold a form for one architecture, the first one counts. */
static const Opcode opcodes[] = {
    /* Moves, selects and predicates. */
    {ROW(0x001, F(4), PMTRIG, MISC, 0, PIN)},
    {ROW(0x002, F(1) | U(6), MOV, MISC, 0, D(PAIR_IF(80)), SECOND(PAIR_IF(80))), SINCE(120)},
    {ROW(0x002, FORMS_B, MOV, MISC, 0, D(1), SECOND(1))},
    {ROW(0x002, F(2), MOV, MISC, 0, D(2)), SINCE(120)},
    {ROW(0x003, FORMS_B, P2R, BIT, 0, D(1), A(1), SECOND(1), READ(FILE_P, 0, SPAN_MASK))},
    {ROW(0x004, F(4), R2P, BIT, 0, A(1), WRITE(FILE_P, 0, SPAN_MASK))},
    {ROW(0x004, FORMS_B, R2P, BIT, APPROXIMATE, A(1), SECOND(1), WRITE(FILE_P, 0, SPAN_MASK))},
    {ROW(0x005, F(4), CS2R, MISC, 0, D(PAIR_IF(80))), .effect = DOES_READ_CLOCK},
    {ROW(0x007, FORMS_B, SEL, BIT, 0, D(1), A(1), SECOND(1), PIN)},
    {ROW(0x007, F(2) | U(7), SEL, BIT, 0, D(2), A(2), SECOND(2), PIN), SINCE(120)},
    {ROW(0x007, F(3), SEL, BIT, 0, D(2), A(2), R(32, 2), PIN), SINCE(120)},
    {ROW(0x016, FORMS_BC, PRMT, BIT, 0, D(1), ABC)},
    {ROW(0x01c, F(4), PLOP3, BIT, 0, POUT2, P(68), UP(68), P(77), PIN)},
    {ROW(0x01d, FORMS_NO_IMMEDIATE, PLOP3, BIT, 0, POUT2, SECOND(1), P(68), PIN)},
    {ROW(0x01e, FORMS_NO_IMMEDIATE, PLOP3, BIT, 0, POUT2, B(1), C(1), PIN)},
    {ROW(0x01f, FORMS_NO_IMMEDIATE, PLOP3, BIT, 0, POUT2, ABC)},
    {ROW(0x118, F(4), NOP, MISC, 0, {0})},
    {ROW(0x119, F(4), S2R, MISC, LATE, D(1))},
    {ROW(0x11c, F(1), B2R, MISC, VAGUE, D(1), POUT)},
    {ROW(0x152, F(1), RPCMOV, MISC, 0, R(32, 1)), .effect = DOES_PARK_VALUE, .unless = 31, SINCE(100)},
    {ROW(0x153, F(1), RPCMOV, MISC, 0, D(1)), .effect = DOES_UNPARK_VALUE, .unless = 31, SINCE(100)},

    /* Integers. */
    {ROW(0x00c, FORMS_B, ISETP, INTEGER, 0, POUT2, A(PAIR_IF(80)), SECOND(PAIR_IF(80)), PIN, P(68)),
     SINCE(120)},
    {ROW(0x00c, FORMS_B, ISETP, INTEGER, 0, POUT2, A(1), SECOND(1), PIN, P(68))},
    {ROW(0x00f, FORMS_B, VIMNMX3, INTEGER, 0, D(1), ABC, PIN), ONLY(90, 103)},
    {ROW(0x010, FORMS_B, IADD3, INTEGER, 0, D(1), POUT2, ABC, PIN, P(77)), .unless = 76},
    {ROW(0x011, FORMS_B | F(2), LEA, INTEGER, 0, D(1), POUT, A(1), B(1), C(SPAN_LEA_HIGH), PIN)},
    {ROW(0x012, FORMS_B, LOP3, INTEGER, 0, D(1), POUT, ABC, PIN)},
    {ROW(0x013, FORMS_B, IABS, INTEGER, 0, D(1), SECOND(1))},
    {ROW(0x014, FORMS_BC, VABSDIFF, MISC, 0, D(1), POUT, ABC), UNTIL(110)},
    {ROW(0x015, FORMS_BC, VABSDIFF4, MISC, 0, D(1), POUT, ABC), UNTIL(110)},
    {ROW(0x017, FORMS_B, IMNMX, INTEGER, 0, D(1), A(1), SECOND(1), PIN), ONLY(72, 110)},
    {ROW(0x017, FORMS_B, IMNMX, INTEGER, 0, D(PAIR_IF(74)), POUT2, A(PAIR_IF(74)), SECOND(PAIR_IF(74)),
         PIN, P(77)), SINCE(120)},
    {ROW(0x019, FORMS_BC, SHF, INTEGER, 0, D(1), ABC)},
    {ROW(0x01a, FORMS_B, SGXT, INTEGER, 0, D(1), A(1), SECOND(1))},
    {ROW(0x01b, FORMS_B, BMSK, BIT, 0, D(1), A(1), SECOND(1))},
    {ROW(0x024, FORMS_BC, IMAD, INTEGER, 0, D(1), ABC, PIN), .unless = 76},
    {ROW(0x025, FORMS_WIDE, IMAD, INTEGER, 0, D(2), POUT, A(1), B(1), C(2), PIN), .unless = 76},
    {ROW(0x026, FORMS_NO_IMMEDIATE, IDP, INTEGER, 0, D(1), ABC)},
    {ROW(0x027, FORMS_WIDE, IMAD, INTEGER, 0, D(1), POUT, A(1), B(1), C(2), PIN), SINCE(72)},
    {ROW(0x035, FORMS_B, IADD, INTEGER, 0, D(PAIR_IF(73)), POUT, A(PAIR_IF(73)), SECOND(PAIR_IF(73)), PIN),
     SINCE(120)},
    {ROW(0x036, FORMS_B, VIADD, INTEGER, 0, D(1), A(1), SECOND(1)), SINCE(90)},
    {ROW(0x046, FORMS_BC, VIADDMNMX, INTEGER, 0, D(1), ABC, PIN), ONLY(90, 103)},
    {ROW(0x048, FORMS_B, VIMNMX, INTEGER, APPROXIMATE, D(1), POUT2, A(1), SECOND(1), PIN), SINCE(90)},
    {ROW(0x100, FORMS_B, FLO, INTEGER, LATE, D(1), POUT, SECOND(1))},
    {ROW(0x101, FORMS_B, BREV, BIT, LATE, D(1), SECOND(1))},
    {ROW(0x109, FORMS_B, POPC, INTEGER, LATE, D(1), SECOND(1))},

    /* Floating point. */
    {ROW(0x008, FORMS_B, FSEL, FP32, 0, D(1), A(1), SECOND(1), PIN)},
    {ROW(0x009, FORMS_B, FMNMX, FP32, 0, D(1), A(1), SECOND(1), PIN)},
    {ROW(0x00a, FORMS_B, FSET, FP32, 0, D(1), A(1), SECOND(1), PIN)},
    {ROW(0x00b, FORMS_B, FSETP, FP32, 0, POUT2, A(1), SECOND(1), PIN), .effect = DOES_COMPARE_FLOATS},
    {ROW(0x020, FORMS_B, FMUL, FP32, 0, D(1), A(1), SECOND(1)), .effect = DOES_MULTIPLY},
    {ROW(0x021, FORMS_C, FADD, FP32, 0, D(1), A(1), SECOND(1)), .effect = DOES_ADD, .unless = 81},
    {ROW(0x021, F(1) | U(7), FHADD, FP32, 0, D(1), A(1), SECOND(1)), .effect = DOES_ADD, SINCE(100)},
    {ROW(0x022, F(4), FSWZADD, FP32, 0, D(1), A(1), R(64, 1))},
    {ROW(0x023, FORMS_BC, FFMA, FP32, 0, D(1), ABC), .effect = DOES_FMA, .unless = 81},
    {ROW(0x023, F(1) | U(6) | U(7), FHFMA, FP32, 0, D(1), ABC), .effect = DOES_FMA, SINCE(100)},
    {ROW(0x102, FORMS_B, FCHK, FP32, LATE, POUT, A(1), SECOND(1))},
    {ROW(0x108, FORMS_B, MUFU, FP32, LATE, D(1), SECOND(1)), .effect = DOES_SPECIAL},
    {ROW(0x028, FORMS_B, DMUL, FP64, 0, D(2), A(2), SECOND(2)), .effect = DOES_MULTIPLY},
    {ROW(0x029, FORMS_C, DADD, FP64, 0, D(2), A(2), C(2)), .effect = DOES_ADD},
    {ROW(0x02a, FORMS_C, DSETP, FP64, 0, POUT2, A(2), SECOND(2), PIN)},
    {ROW(0x02b, FORMS_BC, DFMA, FP64, 0, D(2), A(2), B(2), C(2)), .effect = DOES_FMA},
    {ROW(0x030, FORMS_C, HADD2, FP16, 0, D(1), A(1), SECOND(1)), .effect = DOES_ADD},
    {ROW(0x031, FORMS_BC, HFMA2, FP16, 0, D(1), ABC, RELU), .effect = DOES_FMA},
    {ROW(0x032, FORMS_B, HMUL2, FP16, 0, D(1), A(1), SECOND(1)), .effect = DOES_MULTIPLY},
    {ROW(0x033, FORMS_C, HSET2, FP16, 0, D(1), A(1), SECOND(1), PIN)},
    {ROW(0x034, FORMS_C, HSETP2, FP16, 0, POUT2, A(1), SECOND(1), PIN)},
    {ROW(0x035, FORMS_BC, HFMA2, FP16, 0, D(1), ABC, RELU), .effect = DOES_FMA, ONLY(80, 90)},
    {ROW(0x040, FORMS_B, HMNMX2, FP16, 0, D(1), A(1), SECOND(1), PIN), SINCE(80)},
    {ROW(0x047, FORMS_B, VHMNMX, FP16, 0, D(1), ABC, PIN), ONLY(90, 103)},
    {ROW(0x076, FORMS_B, FMNMX3, FP32, 0, D(1), ABC, PIN), ONLY(100, 110)},
    {ROW(0x049, FORMS_BC, FFMA2, FP32, TWICE, D(2), A(PAIR_UNLESS(82)), B(PAIR_UNLESS(88)), C(PAIR_UNLESS(85))),
     .effect = DOES_FMA, ONLY(100, 103)},
    {ROW(0x04a, FORMS_B, FMUL2, FP32, TWICE, D(2), A(PAIR_UNLESS(82)), SECOND(PAIR_UNLESS(88))),
     .effect = DOES_MULTIPLY, ONLY(100, 103)},
    {ROW(0x04b, FORMS_C, FADD2, FP32, TWICE, D(2), A(PAIR_UNLESS(82)), SECOND(PAIR_UNLESS(85))),
     .effect = DOES_ADD, ONLY(100, 103)},

    /* Conversions. */
    {ROW(0x038, FORMS_B, I2I, INTEGER, 0, D(1), SECOND(1)), SINCE(72)},
    {ROW(0x039, FORMS_B, I2IP, INTEGER, 0, D(1), ABC), SINCE(72)},
    {ROW(0x03e, FORMS_B, F2FP, CONVERSION, 0, D(1), ABC), SINCE(80)},
    {ROW(0x043, FORMS_BC, F2IP, CONVERSION, 0, D(1), ABC), SINCE(86)},
    {ROW(0x045, FORMS_B, I2FP, CONVERSION, 0, D(1), SECOND(1)), SINCE(86)},
    {ROW(0x104, FORMS_B, F2F, CONVERSION, LATE, D(1), SECOND(1))},
    {ROW(0x105, FORMS_B, F2I, CONVERSION, LATE, D(1), SECOND(1))},
    {ROW(0x106, FORMS_B, I2F, CONVERSION, LATE, D(1), SECOND(1))},
    {ROW(0x107, FORMS_B, FRND, CONVERSION, LATE, D(1), SECOND(1))},
    {ROW(0x110, FORMS_B, F2F, CONVERSION, LATE, CONVERSION)},
    {ROW(0x111, FORMS_B, F2I, CONVERSION, LATE, CONVERSION)},
    {ROW(0x112, FORMS_B, I2F, CONVERSION, LATE, CONVERSION)},
    {ROW(0x113, FORMS_B, FRND, CONVERSION, LATE, CONVERSION)},

    /* Tensor cores. */
    {ROW(0x036, F(1), HMMA, FP16, LATE, D(2), A(2), R(32, 2), R(64, 2)), .effect = DOES_HMMA_STEP, UNTIL(75)},
    {ROW(0x037, F(1), IMMA, INTEGER, LATE, MMA), .effect = DOES_IMMA, SINCE(72)},
    {ROW(0x03c, F(1), HMMA, FP16, LATE, MMA), .effect = DOES_HMMA, SINCE(75)},
    {ROW(0x03d, F(1), BMMA, BIT, LATE, MMA), .effect = DOES_BMMA, ONLY(75, 90)},
    {ROW(0x03f, F(1), DMMA, FP64, LATE, MMA), .effect = DOES_DMMA, ONLY(90, 90)},
    {ROW(0x03f, F(1), DMMA, FP64, LATE, MMA), .effect = DOES_DMMA, .unless = 77, SINCE(80)},
    {ROW(0x07a, F(1), QMMA, FP8, LATE, MMA), .effect = DOES_QMMA, ONLY(89, 89)},
    {ROW(0x07a, F(1), QMMA, FP8, LATE, MMA), .effect = DOES_QMMA, SINCE(120)},
    {ROW(0x1f0, U(4), HGMMA, FP16, VAGUE, GMMA, UR(24, 4)), .effect = DOES_HGMMA, ONLY(90, 90)},
    {ROW(0x1f0, U(6), HGMMA, FP16, VAGUE, GMMA, A(4), UR(32, 4)), .effect = DOES_HGMMA, ONLY(90, 90)},
    {ROW(0x1f1, U(4), IGMMA, INTEGER, VAGUE, GMMA, UR(24, 4)), .effect = DOES_IGMMA, ONLY(90, 90)},
    {ROW(0x1f1, U(6), IGMMA, INTEGER, VAGUE, GMMA, A(4), UR(32, 4)), .effect = DOES_IGMMA, ONLY(90, 90)},
    {ROW(0x1f2, U(4), BGMMA, BIT, VAGUE, GMMA, UR(24, 4)), .effect = DOES_BGMMA, ONLY(90, 90)},
    {ROW(0x1f2, U(6), BGMMA, BIT, VAGUE, GMMA, A(4), UR(32, 4)), .effect = DOES_BGMMA, ONLY(90, 90)},
    {ROW(0x1f3, U(4), QGMMA, FP8, VAGUE, GMMA, UR(24, 4)), .effect = DOES_QGMMA, ONLY(90, 90)},
    {ROW(0x1f3, U(6), QGMMA, FP8, VAGUE, GMMA, A(4), UR(32, 4)), .effect = DOES_QGMMA, ONLY(90, 90)},
    {ROW(0x1c5, F(4), WARPGROUP, INTER_THREAD, 0, {0}), ONLY(90, 90)},
    {ROW(0x15e, U(6), WARPGROUPSET, INTER_THREAD, 0, UR(32, 1)), ONLY(90, 90)},
    {ROW(0x1e3, U(1) | U(2) | U(4), UTCATOMSWS, MISC, UNIFORM | VAGUE, UD(2), UPOUT, UR(32, 2), UR(64, 2)),
     ONLY(100, 110)},
    {ROW(0x1e6, U(4), UTCSHIFT, MISC, UNIFORM | VAGUE, UR(24, 1)), ONLY(100, 110)},
    {ROW(0x1e7, U(4), UTCCP, MEMORY, UNIFORM | VAGUE, UR(24, 1), UR(32, 2)), ONLY(100, 110)},
    {ROW(0x1e9, F(4), UTCBAR, MISC, UNIFORM, {0}), ONLY(100, 110)},
    {ROW(0x1e9, U(1), UTCBAR, MISC, UNIFORM | VAGUE, UR(24, 1), UR(32, 1), UR(64, 1)), ONLY(100, 110)},
    {ROW(0x1ea, U(2) | U(4) | U(6) | U(7), UTCMMA, UNIFORM, UNIFORM | VAGUE, UR(24, 2), UR(32, 2), UR(40, 2),
         UR(48, 8), UR(64, 1), UP(87)), .effect = DOES_UNSIZED_MMA, ONLY(100, 110)},
    {ROW(0x1ed, U(4), STTM, MEMORY, UNIFORM | LATE, R(32, SPAN_TENSOR_MEMORY), UR(64, 1)), ONLY(100, 110)},
    {ROW(0x1ee, U(4), LDTM, MEMORY, UNIFORM | LATE, D(SPAN_TENSOR_MEMORY), UR(32, 1)), ONLY(100, 110)},

    /* Between lanes. */
    {ROW(0x006, F(4), VOTE, INTER_THREAD, 0, D(1), POUT, PIN)},
    {ROW(0x02f, F(4), ELECT, INTER_THREAD, 0, UD(1), POUT, PIN), SINCE(90)},
    {ROW(0x02f, U(4), ELECT, INTER_THREAD, 0, UD(1), POUT, UR(24, 1)), SINCE(90)},
    {ROW(0x03a, F(1), MOVM, MISC, VAGUE, D(2), A(1)), SINCE(75)},
    {ROW(0x189, F(1), SHFL, INTER_THREAD, LATE, D(1), POUT, A(1), R(32, 1), R(64, 1))},
    {ROW(0x189, F(2), SHFL, INTER_THREAD, LATE, D(1), POUT, A(1), R(32, 1))},
    {ROW(0x189, F(4), SHFL, INTER_THREAD, LATE, D(1), POUT, A(1), R(64, 1))},
    {ROW(0x189, F(7), SHFL, INTER_THREAD, LATE, D(1), POUT, A(1))},
    {ROW(0x1a1, F(1), MATCH, INTER_THREAD, VAGUE, D(1), POUT, A(2))},
    {ROW(0x1c4, F(1), REDUX, INTER_THREAD, LATE, UD(1), A(1)), SINCE(80)},
    {ROW(0x0cc, F(1), CREDUX, INTER_THREAD, 0, UD(1), A(1)), ONLY(100, 103)},

    /* The uniform datapath. */
    {ROW(0x082, U(6), UMOV, UNIFORM, UNIFORM, UD(PAIR_IF(80)), SECOND(PAIR_IF(80))), SINCE(120)},
    {ROW(0x082, F(4) | U(6), UMOV, UNIFORM, UNIFORM, UD(1), SECOND(1)), SINCE(75)},
    {ROW(0x082, U(2), UMOV, UNIFORM, UNIFORM, UD(2)), SINCE(120)},
    {ROW(0x083, U(4) | U(6), UP2UR, UNIFORM, UNIFORM, UD(1), UR(24, 1), SECOND(1), READ(FILE_UP, 0, SPAN_MASK))},
    {ROW(0x084, U(4) | U(6), UR2UP, UNIFORM, UNIFORM | APPROXIMATE, UR(24, 1), SECOND(1), WRITE(FILE_UP, 0, SPAN_MASK))},
    {ROW(0x086, F(4), VOTEU, INTER_THREAD, 0, UD(1), UPOUT, PIN), SINCE(75)},
    {ROW(0x087, FORMS_U, USEL, UNIFORM, UNIFORM, UD(1), UAB, UP(87))},
    {ROW(0x087, U(2), USEL, UNIFORM, UNIFORM, UD(2), UR(24, 2), UP(87)), SINCE(120)},
    {ROW(0x087, U(6), USEL, UNIFORM, UNIFORM, UD(2), UAB_SPANS(2), UP(87)), SINCE(120)},
    {ROW(0x08c, FORMS_U, UISETP, UNIFORM, UNIFORM, UPOUT2, UAB_SPANS(PAIR_IF(80)), UP(87), UP(68)), SINCE(120)},
    {ROW(0x08c, FORMS_U, UISETP, UNIFORM, UNIFORM, UPOUT2, UAB, UP(87), UP(68))},
    {ROW(0x090, FORMS_U, UIADD3, UNIFORM, UNIFORM, UD(1), UPOUT2, UABC(1), UP(87), UP(77))},
    {ROW(0x091, FORMS_U | U(2), ULEA, UNIFORM, UNIFORM, UD(1), UPOUT, UABC(1), UP(87))},
    {ROW(0x092, FORMS_U, ULOP3, UNIFORM, UNIFORM, UD(1), UPOUT, UABC(1), UP(87))},
    {ROW(0x096, FORMS_U, UPRMT, UNIFORM, UNIFORM, UD(1), UABC(1))},
    {ROW(0x097, FORMS_U, UIADD3, UNIFORM, UNIFORM, UD(2), UPOUT2, UABC(2), UP(87), UP(77))},
    {ROW(0x099, FORMS_U | U(2), USHF, UNIFORM, UNIFORM, UD(1), UABC(1))},
    {ROW(0x09a, FORMS_U, USGXT, UNIFORM, UNIFORM, UD(1), UAB)},
    {ROW(0x09b, FORMS_U, UBMSK, UNIFORM, UNIFORM, UD(1), UAB)},
    {ROW(0x09c, F(4), UPLOP3, UNIFORM, UNIFORM, UPOUT2, UP(68), UP(77), UP(87)), SINCE(75)},
    {ROW(0x09d, U(1), UPLOP3, UNIFORM, UNIFORM, UPOUT2, UR(32, 1), UP(68), UP(87))},
    {ROW(0x09e, U(1), UPLOP3, UNIFORM, UNIFORM, UPOUT2, UR(32, 1), UR(64, 1), UP(87))},
    {ROW(0x09f, U(1), UPLOP3, UNIFORM, UNIFORM, UPOUT2, UABC(1))},
    {ROW(0x0a4, FORMS_U | U(2), UIMAD, UNIFORM, UNIFORM, UD(1), UABC(1), UP(87))},
    {ROW(0x0a5, FORMS_U, UIMAD, UNIFORM, UNIFORM, UD(2), UPOUT, UAB, UR(64, 2), UP(87))},
    {ROW(0x0b8, U(4), ULDC, UNIFORM, UNIFORM | APPROXIMATE, UD(4), UR(24, 2), UP(87)), ONLY(75, 90)},
    {ROW(0x0b9, F(5), ULDC, UNIFORM, UNIFORM, UD(SPAN_ACCESS)), .effect = DOES_LOAD_CONSTANT, ONLY(75, 90)},
    {ROW(0x0b9, U(5), ULDC, UNIFORM, UNIFORM, UD(SPAN_ACCESS), UR(24, 2)), ONLY(75, 90)},
    {ROW(0x0ba, FORMS_U | U(2), UF2FP, UNIFORM, UNIFORM, UD(1), UABC(1)), SINCE(86)},
    {ROW(0x0bb, U(5), ULDC, UNIFORM, UNIFORM, UD(SPAN_ACCESS), UR(24, 1)), ONLY(75, 90)},
    {ROW(0x0bc, U(4) | U(6), UCLEA, UNIFORM, UNIFORM | APPROXIMATE, UD(2), UPOUT, UR(24, 2), SECOND(1))},
    {ROW(0x0bd, FORMS_U, UFLO, UNIFORM, UNIFORM, UD(1), UPOUT, USECOND)},
    {ROW(0x0be, FORMS_U, UBREV, UNIFORM, UNIFORM, UD(1), USECOND)},
    {ROW(0x0bf, FORMS_U, UPOPC, UNIFORM, UNIFORM, UD(1), USECOND)},
    {ROW(0x0ca, F(1), R2UR, MISC, 0, UD(1), POUT, A(1)), SINCE(90)},
    {ROW(0x1c2, F(1), R2UR, MISC, LATE, UD(1), POUT, A(1)), ONLY(75, 89)},
    {ROW(0x1ac, U(3), LDCU, UNIFORM, UNIFORM | LATE, UD(SPAN_ACCESS), UR(24, 1)),
     .effect = DOES_LOAD_CONSTANT, SINCE(100)},
    {ROW(0x1ac, U(4), LDCU, UNIFORM, UNIFORM | VAGUE, UD(SPAN_ACCESS), UR(24, 2), UP(87)), SINCE(100)},
    {ROW(0x1ca, U(1), UGETNEXTWORKID, MISC, UNIFORM | VAGUE, UR(24, 2)), SINCE(100)},
    {ROW(0x04c, F(4), UVIRTCOUNT, MISC, UNIFORM, {0}), SINCE(100)},
    {ROW(0x04c, U(2), UVIRTCOUNT, MISC, UNIFORM, UR(24, 1)), SINCE(100)},
    {ROW(0x1c3, F(4), S2UR, MISC, UNIFORM | LATE, UD(1)), SINCE(75)},
    {ROW(0x1c8, U(4), USETMAXREG, MISC, UNIFORM | VAGUE, UPOUT),
     .effect = DOES_SET_REGISTER_LIMIT, .flow = FLOW_REGROUP, SINCE(90)},
    {ROW(0x1c9, U(4), USETSHMSZ, MISC, UNIFORM, {0}), SINCE(90)},
    {ROW(0x1c9, U(1), USETSHMSZ, MISC, UNIFORM, UR(32, 1)), SINCE(90)},
    {ROW(0x1c7, U(4), UCGABAR_ARV, CONTROL, UNIFORM, {0}), SINCE(90)},
    {ROW(0x1c7, U(6), UCGABAR_WAIT, CONTROL, UNIFORM, {0}), SINCE(90), .effect = DOES_BARRIER},

    /* What the uniform datapath gained with sm_120. */
    {ROW(0x049, FORMS_U, UVIADD, UNIFORM, UNIFORM, UD(1), UAB), SINCE(120)},
    {ROW(0x04a, FORMS_U, UVIMNMX, UNIFORM, UNIFORM | APPROXIMATE, UD(1), UPOUT2, UAB, UP(87)), SINCE(120)},
    {ROW(0x04d, FORMS_U, UIABS, UNIFORM, UNIFORM, UD(1), USECOND), SINCE(120)},
    {ROW(0x04e, FORMS_U, UI2I, UNIFORM, UNIFORM, UD(1), USECOND), SINCE(120)},
    {ROW(0x04f, FORMS_U, UI2IP, UNIFORM, UNIFORM, UD(1), UABC(1)), SINCE(120)},
    {ROW(0x050, FORMS_U, UFMNMX, UNIFORM, UNIFORM | APPROXIMATE, UD(1), UPOUT, UAB, UP(87)), SINCE(120)},
    {ROW(0x051, FORMS_U, UFSEL, UNIFORM, UNIFORM, UD(1), UAB, UP(87)), SINCE(120)},
    {ROW(0x052, FORMS_U, UFSET, UNIFORM, UNIFORM, UD(1), UAB, UP(87)), SINCE(120)},
    {ROW(0x053, FORMS_U, UFSETP, UNIFORM, UNIFORM, UPOUT2, UAB, UP(87)), SINCE(120)},
    {ROW(0x054, U(1) | U(2), UFADD, UNIFORM, UNIFORM, UD(1), UR(24, 1), UR(SLOT_C, 1)), .unless = 81,
     SINCE(120)},
    {ROW(0x055, FORMS_U | U(2), UFFMA, UNIFORM, UNIFORM, UD(1), UABC(1)), .unless = 81, SINCE(120)},
    {ROW(0x056, FORMS_U, UFMUL, UNIFORM, UNIFORM, UD(1), UAB), SINCE(120)},
    {ROW(0x059, FORMS_U | U(2), UF2IP, UNIFORM, UNIFORM, UD(1), UABC(1)), SINCE(120)},
    {ROW(0x05a, FORMS_U, UI2F, UNIFORM, UNIFORM, UD(1), USECOND), SINCE(120)},
    {ROW(0x05b, FORMS_U, UF2F, UNIFORM, UNIFORM, UD(1), USECOND), SINCE(120)},
    {ROW(0x05c, FORMS_U, UF2I, UNIFORM, UNIFORM, UD(1), USECOND), SINCE(120)},
    {ROW(0x05d, FORMS_U, UFRND, UNIFORM, UNIFORM, UD(1), USECOND), SINCE(120)},
    {ROW(0x05e, FORMS_U, UI2FP, UNIFORM, UNIFORM, UD(1), USECOND), SINCE(120)},
    {ROW(0x085, FORMS_U, UIMNMX, UNIFORM, UNIFORM, UD(PAIR_IF(74)), UPOUT2, UAB_SPANS(PAIR_IF(74)), UP(87),
         UP(77)), SINCE(120)},
    {ROW(0x0a6, FORMS_U, UIMAD, UNIFORM, UNIFORM, UD(1), UPOUT, UAB, UR(64, 2), UP(87)), SINCE(120)},
    {ROW(0x0cb, F(4), CS2UR, MISC, UNIFORM, UD(PAIR_IF(80))), SINCE(120)},

    /* Loads and stores. */
    {ROW(0x180, FORMS_LOAD, LD, MEMORY, LATE, GLOBAL_LOAD, ZERO_TEST),
     .effect = DOES_LOAD, .space = SPACE_GENERIC, UNTIL(75)},
    {ROW(0x180, FORMS_LOAD, LD, MEMORY, LATE, GLOBAL_LOAD),
     .effect = DOES_LOAD, .space = SPACE_GENERIC},
    {ROW(0x181, F(1) | U(4), LDG, MEMORY, LATE, GLOBAL_LOAD, POUT),
     .effect = DOES_LOAD, .space = SPACE_GLOBAL},
    {ROW(0x17e, U(4), LDG, MEMORY, VAGUE, D(4), WRITE(FILE_R, 64, 4), A(PAIR_IF(75)), UR(32, 2),
         READ(FILE_P, 87, SPAN_INVERTED)), .effect = DOES_LOAD, .space = SPACE_GLOBAL, SINCE(100)},
    {ROW(0x182, F(5), LDC, MEMORY, LATE, D(SPAN_ACCESS), A(1)), .effect = DOES_LOAD_CONSTANT},
    {ROW(0x182, U(2), LDC, MEMORY, LATE, D(SPAN_ACCESS), UR(24, 2), R(64, 1))},
    {ROW(0x183, FORMS_LOAD, LDL, MEMORY, LATE, D(SPAN_ACCESS), LOCAL(32)),
     .effect = DOES_LOAD, .space = SPACE_LOCAL},
    {ROW(0x184, FORMS_LOAD, LDS, MEMORY, LATE, D(SPAN_ACCESS), NEAR(32), ZERO_TEST),
     .effect = DOES_LOAD, .space = SPACE_SHARED, UNTIL(75)},
    {ROW(0x184, FORMS_LOAD, LDS, MEMORY, LATE, D(SPAN_ACCESS), NEAR(32)),
     .effect = DOES_LOAD, .space = SPACE_SHARED},
    {ROW(0x03b, FORMS_LOAD, LDSM, MEMORY, LATE, D(SPAN_MATRICES), NEAR(32)),
     .effect = DOES_LOAD_MATRIX, .unless = 80, SINCE(75)},
    {ROW(0x185, F(1), ST, MEMORY, LATE, FAR, R(64, SPAN_ACCESS)),
     .effect = DOES_STORE, .space = SPACE_GENERIC},
    {ROW(0x185, U(4), ST, MEMORY, LATE, FAR, R(32, SPAN_ACCESS)),
     .effect = DOES_STORE, .space = SPACE_GENERIC},
    {ROW(0x186, FORMS_STORE, STG, MEMORY, LATE, FAR, R(32, SPAN_ACCESS)),
     .effect = DOES_STORE, .space = SPACE_GLOBAL},
    {ROW(0x17f, U(4), STG, MEMORY, VAGUE, A(PAIR_IF(75)), UR(64, 2), R(32, 4), R(16, 4)),
     .effect = DOES_STORE, .space = SPACE_GLOBAL, SINCE(100)},
    {ROW(0x187, FORMS_STORE, STL, MEMORY, LATE, LOCAL(64), R(32, SPAN_ACCESS)),
     .effect = DOES_STORE, .space = SPACE_LOCAL},
    {ROW(0x188, FORMS_STORE, STS, MEMORY, LATE, NEAR(64), R(32, SPAN_ACCESS)),
     .effect = DOES_STORE, .space = SPACE_SHARED},
    {ROW(0x044, FORMS_LOAD, STSM, MEMORY, LATE, NEAR(64), R(32, SPAN_MATRICES)), SINCE(90)},
    {ROW(0x1bd, U(6), STAS, MEMORY, VAGUE, A(2), UR(64, 2), R(32, 4)), SINCE(90)},
    {ROW(0x1ae, U(6) | U(7), LDGSTS, MEMORY, VAGUE, R(16, 1), A(2), UR(64, 3), PIN),
     .effect = DOES_START_COPY, SINCE(80)},
    {ROW(0x1a4, U(4), LDGMC, MEMORY, VAGUE, D(4), A(2), UR(64, 2)), SINCE(90)},
    {ROW(0x1a5, U(4), LDGMC, MEMORY, VAGUE, D(4), A(2), UR(64, 2)), SINCE(90)},
    {ROW(0x1aa, F(1) | U(4), QSPC, MEMORY, VAGUE, D(1), POUT, A(2), UR(32, SPAN_UNIFORM_ADDRESS))},

    /* Atomics. */
    {ROW(0x18a, FORMS_STORE, ATOM, MEMORY, VAGUE, ATOMIC(SPAN_ATOMIC)),
     .effect = DOES_ATOMIC, .space = SPACE_GENERIC},
    {ROW(0x18b, F(1), ATOM, MEMORY, VAGUE, ATOMIC(SPAN_ATOMIC), R(64, SPAN_ATOMIC)),
     .effect = DOES_ATOMIC, .space = SPACE_GENERIC},
    {ROW(0x1a2, FORMS_STORE, ATOM, MEMORY, VAGUE, ATOMIC(SPAN_FLOAT_ATOMIC)),
     .effect = DOES_ATOMIC, .space = SPACE_GENERIC, SINCE(90)},
    {ROW(0x1a8, FORMS_STORE, ATOMG, MEMORY, VAGUE, ATOMIC(SPAN_ATOMIC)),
     .effect = DOES_ATOMIC, .space = SPACE_GLOBAL},
    {ROW(0x1a9, F(1), ATOMG, MEMORY, VAGUE, ATOMIC(SPAN_ATOMIC), R(64, SPAN_ATOMIC)),
     .effect = DOES_ATOMIC, .space = SPACE_GLOBAL},
    {ROW(0x1a3, FORMS_STORE, ATOMG, MEMORY, VAGUE, ATOMIC(SPAN_FLOAT_ATOMIC)),
     .effect = DOES_ATOMIC, .space = SPACE_GLOBAL, SINCE(90)},
    {ROW(0x18c, FORMS_STORE, ATOMS, MEMORY, VAGUE, D(SPAN_ATOMIC), NEAR(64), R(32, SPAN_ATOMIC)),
     .effect = DOES_ATOMIC, .space = SPACE_SHARED},
    {ROW(0x18c, U(7), ATOMS, MEMORY, VAGUE, D(2), NEAR(64)),
     .effect = DOES_ATOMIC, .space = SPACE_SHARED, SINCE(80)},
    {ROW(0x18d, F(1), ATOMS, MEMORY, VAGUE, D(SPAN_ATOMIC), A(1), R(32, SPAN_ATOMIC), R(64, SPAN_ATOMIC)),
     .effect = DOES_ATOMIC, .space = SPACE_SHARED},
    {ROW(0x18d, F(2), ATOMS, MEMORY, VAGUE, POUT, A(1), R(32, SPAN_ATOMIC), R(64, SPAN_ATOMIC)),
     .effect = DOES_ATOMIC, .space = SPACE_SHARED, SINCE(100)},
    {ROW(0x18e, FORMS_LOAD, RED, MEMORY, LATE, FAR, R(32, SPAN_ATOMIC)),
     .effect = DOES_REDUCTION, .space = SPACE_GLOBAL, UNTIL(89)},
    {ROW(0x18e, FORMS_LOAD, REDG, MEMORY, LATE, FAR, R(32, SPAN_ATOMIC)),
     .effect = DOES_REDUCTION, .space = SPACE_GLOBAL, SINCE(90)},
    {ROW(0x1a6, FORMS_LOAD, REDG, MEMORY, LATE, FAR, R(32, SPAN_FLOAT_ATOMIC)),
     .effect = DOES_REDUCTION, .space = SPACE_GLOBAL, SINCE(90)},
    {ROW(0x1be, U(6), REDAS, MEMORY, VAGUE, A(2), UR(64, 2), R(32, 4)), SINCE(90)},

    /* Caches, fences and asynchronous barriers. */
    {ROW(0x18f, F(4) | U(6), CCTL, MEMORY, VAGUE, A(2), UR(32, SPAN_UNIFORM_ADDRESS))},
    {ROW(0x140, U(2), CCTL, MEMORY, VAGUE, UR(24, 2)), SINCE(100)},
    {ROW(0x190, F(4) | U(6), CCTLL, MEMORY, VAGUE, NEAR(32))},
    {ROW(0x191, F(5) | U(6), CCTLT, MEMORY, VAGUE, UR(32, SPAN_UNIFORM_ADDRESS))},
    {ROW(0x192, F(4), MEMBAR, MEMORY, 0, {0})},
    {ROW(0x1c6, F(1), FENCE, MISC, 0, {0}), SINCE(90)},
    {ROW(0x1ab, F(4), ERRBAR, CONTROL, 0, {0})},
    {ROW(0x1ab, F(2), CGAERRBAR, CONTROL, 0, {0}), SINCE(90)},
    {ROW(0x1af, F(4), LDGDEPBAR, MEMORY, 0, {0}), .effect = DOES_COMMIT_COPIES, SINCE(80)},
    {ROW(0x11a, F(4), DEPBAR, MISC, 0, {0})},
    {ROW(0x11a, U(6), DEPBAR, MISC, 0, UR(32, 1)), SINCE(90)},
    {ROW(0x1b0, U(4), ARRIVES, MEMORY, VAGUE, NEAR(64)), SINCE(80)},
    {ROW(0x1a7, U(2), SYNCS, MISC, VAGUE, POUT, NEAR(64), R(32, 2)), .effect = DOES_POLL, SINCE(90)},
    {ROW(0x1a7, U(4), SYNCS, MISC, VAGUE, D(2), NEAR(64), R(32, 1)), SINCE(90)},
    {ROW(0x1b1, F(4), SYNCS, MISC, VAGUE, {0}), SINCE(90)},
    {ROW(0x1b1, U(2), SYNCS, MISC, VAGUE, D(2), NEAR(64)), SINCE(90)},
    {ROW(0x1b1, U(4), SYNCS, MISC, VAGUE, NEAR(64)), SINCE(90)},
    {ROW(0x1b2, U(1) | U(2), SYNCS, MISC, UNIFORM | VAGUE, UD(2), UR(24, 1), UR(32, 4)), SINCE(90)},
    {ROW(0x1b2, U(4), SYNCS, MISC, UNIFORM | VAGUE, UD(2), UR(24, 1)), SINCE(90)},
    {ROW(0x02d, F(4), PREEXIT, MISC, 0, {0}), SINCE(90)},
    {ROW(0x02e, F(4), ACQBULK, MISC, 0, {0}), SINCE(90), .effect = DOES_BARRIER},
    {ROW(0x077, F(4), ACQSHMINIT, MISC, 0, {0}), SINCE(100)},

    /* Bulk copies. */
    {ROW(0x1b4, U(1) | U(2), UTMALDG, MEMORY, UNIFORM | VAGUE, BULK), SINCE(90)},
    {ROW(0x1b5, U(1), UTMASTG, MEMORY, UNIFORM | VAGUE, BULK), SINCE(90)},
    {ROW(0x1b6, U(1), UTMAREDG, MEMORY, UNIFORM | VAGUE, BULK), SINCE(90)},
    {ROW(0x1b7, F(4), UTMACMDFLUSH, MEMORY, UNIFORM, {0}), SINCE(90)},
    {ROW(0x1b8, U(1) | U(2), UTMAPF, MEMORY, UNIFORM | VAGUE, BULK), SINCE(90)},
    {ROW(0x1b9, FORMS_LOAD, UTMACCTL, MEMORY, UNIFORM | VAGUE, UR(24, SPAN_UNIFORM_ADDRESS)), SINCE(90)},
    {ROW(0x1ba, U(1), UBLKCP, MEMORY, UNIFORM | VAGUE, BULK), SINCE(90)},
    {ROW(0x1bb, U(1), UBLKRED, MEMORY, UNIFORM | VAGUE, BULK), SINCE(90)},
    {ROW(0x1bc, U(1), UBLKPF, MEMORY, UNIFORM | VAGUE, BULK), SINCE(90)},

    /* Textures and surfaces. */
    {ROW(0x160, FORMS_TEXTURE, TEX, MEMORY, VAGUE, TEXTURE), .effect = DOES_TEXTURE},
    {ROW(0x161, U(6), TEX, MEMORY, VAGUE, TEXTURE), .effect = DOES_TEXTURE, SINCE(100)},
    {ROW(0x161, F(1), TEX, MEMORY, VAGUE, TEXTURE), .effect = DOES_TEXTURE},
    {ROW(0x163, FORMS_TEXTURE, TLD4, MEMORY, VAGUE, TEXTURE), .effect = DOES_TEXTURE},
    {ROW(0x164, U(6), TLD4, MEMORY, VAGUE, TEXTURE), .effect = DOES_TEXTURE, SINCE(100)},
    {ROW(0x164, F(1), TLD4, MEMORY, VAGUE, TEXTURE), .effect = DOES_TEXTURE},
    {ROW(0x166, FORMS_TEXTURE, TLD, MEMORY, VAGUE, TEXTURE), .effect = DOES_TEXTURE},
    {ROW(0x167, U(6), TLD, MEMORY, VAGUE, TEXTURE), .effect = DOES_TEXTURE, SINCE(100)},
    {ROW(0x167, F(1), TLD, MEMORY, VAGUE, TEXTURE), .effect = DOES_TEXTURE},
    {ROW(0x169, FORMS_TEXTURE, TMML, MEMORY, VAGUE, TEXTURE), .effect = DOES_TEXTURE},
    {ROW(0x16a, F(1), TMML, MEMORY, VAGUE, TEXTURE), .effect = DOES_TEXTURE},
    {ROW(0x16c, FORMS_TEXTURE, TXD, MEMORY, VAGUE, TEXTURE), .effect = DOES_TEXTURE},
    {ROW(0x16d, U(6), TXD, MEMORY, VAGUE, TEXTURE), .effect = DOES_TEXTURE, SINCE(100)},
    {ROW(0x16d, F(1), TXD, MEMORY, VAGUE, TEXTURE), .effect = DOES_TEXTURE},
    {ROW(0x16f, FORMS_TEXTURE, TXQ, MEMORY, VAGUE, TEXTURE), .effect = DOES_TEXTURE},
    {ROW(0x170, F(1), TXQ, MEMORY, VAGUE, TEXTURE), .effect = DOES_TEXTURE},
    {ROW(0x193, F(2) | F(3) | U(7), SUATOM, MEMORY, VAGUE, SURFACE, D(2), POUT, R(32, 4)),
     .effect = DOES_ATOMIC, .space = SPACE_SURFACE},
    {ROW(0x194, F(1), SUATOM, MEMORY, VAGUE, SURFACE, D(2), POUT, R(32, 4), R(64, 1)),
     .effect = DOES_ATOMIC, .space = SPACE_SURFACE},
    {ROW(0x195, F(2) | F(3) | U(7), SUATOM, MEMORY, VAGUE, SURFACE, D(2), POUT, R(32, 4)),
     .effect = DOES_ATOMIC, .space = SPACE_SURFACE},
    {ROW(0x196, F(1), SUATOM, MEMORY, VAGUE, SURFACE, D(2), POUT, R(32, 4), R(64, 1)),
     .effect = DOES_ATOMIC, .space = SPACE_SURFACE},
    {ROW(0x197, FORMS_SURFACE, SULD, MEMORY, VAGUE, SURFACE, D(4), POUT),
     .effect = DOES_LOAD, .space = SPACE_SURFACE},
    {ROW(0x198, F(4), SULD, MEMORY, VAGUE, SURFACE, D(4), POUT, R(64, 1)),
     .effect = DOES_LOAD, .space = SPACE_SURFACE},
    {ROW(0x199, FORMS_SURFACE, SULD, MEMORY, VAGUE, SURFACE, D(4), POUT),
     .effect = DOES_LOAD, .space = SPACE_SURFACE},
    {ROW(0x19a, F(4), SULD, MEMORY, VAGUE, SURFACE, D(4), POUT, R(64, 1)),
     .effect = DOES_LOAD, .space = SPACE_SURFACE},
    {ROW(0x19b, FORMS_SURFACE, SUST, MEMORY, VAGUE, SURFACE, R(32, 4)),
     .effect = DOES_STORE, .space = SPACE_SURFACE},
    {ROW(0x19c, F(4), SUST, MEMORY, VAGUE, SURFACE, R(32, 4), R(64, 1)),
     .effect = DOES_STORE, .space = SPACE_SURFACE},
    {ROW(0x19d, FORMS_SURFACE, SUST, MEMORY, VAGUE, SURFACE, R(32, 4)),
     .effect = DOES_STORE, .space = SPACE_SURFACE},
    {ROW(0x19e, F(4), SUST, MEMORY, VAGUE, SURFACE, R(32, 4), R(64, 1)),
     .effect = DOES_STORE, .space = SPACE_SURFACE},
    {ROW(0x19f, F(2) | F(3) | U(7), SURED, MEMORY, VAGUE, SURFACE, R(32, 4)),
     .effect = DOES_REDUCTION, .space = SPACE_SURFACE},
    {ROW(0x1a0, F(1), SURED, MEMORY, VAGUE, SURFACE, R(32, 4), R(64, 1)),
     .effect = DOES_REDUCTION, .space = SPACE_SURFACE},
    {ROW(0x1b3, FORMS_SURFACE, SUQUERY, MEMORY, VAGUE, SURFACE, D(4), POUT), SINCE(86)},
    {ROW(0x1b3, F(4), SUQUERY, MEMORY, VAGUE, SURFACE, D(4), POUT, R(64, 1)), SINCE(86)},

    /* Control. Absent on purpose, since they cannot be moved: JMP, JMX and other RPCMOVs. */
    {ROW(0x147, F(4), BRA, CONTROL, CONDITIONAL, PIN), .flow = FLOW_BRANCH, .target = TARGET_WORDS},
    {ROW(0x147, U(4), BRA, CONTROL, CONDITIONAL, PIN, UR(24, 1)),
     .flow = FLOW_BRANCH, .target = TARGET_WORDS},
    {ROW(0x147, U(2), BRA, CONTROL, CONDITIONAL, PIN, UP(24)),
     .flow = FLOW_BRANCH, .target = TARGET_WORDS, SINCE(80)},
    {ROW(0x149, F(4), BRX, CONTROL, CONDITIONAL, PIN, A(2)),
     .flow = FLOW_JUMP_TABLE, .target = TARGET_WORDS},
    {ROW(0x158, U(4), BRXU, CONTROL, CONDITIONAL, PIN, UR(24, 2)),
     .flow = FLOW_JUMP_TABLE, .target = TARGET_WORDS, SINCE(75)},
    {ROW(0x143, F(4), CALL, CONTROL, CONDITIONAL, PIN), .flow = FLOW_CALL},
    {ROW(0x143, F(1), CALL, CONTROL, CONDITIONAL, PIN, A(2)), .flow = FLOW_CALL},
    {ROW(0x144, F(4), CALL, CONTROL, CONDITIONAL, PIN), .flow = FLOW_CALL, .target = TARGET_WORDS},
    {ROW(0x144, F(1), CALL, CONTROL, CONDITIONAL, PIN, A(2)),
     .flow = FLOW_CALL, .target = TARGET_WORDS},
    {ROW(0x144, U(4), CALL, CONTROL, CONDITIONAL, PIN, UR(24, 2)),
     .flow = FLOW_CALL, .target = TARGET_WORDS},
    {ROW(0x150, F(4), RET, CONTROL, CONDITIONAL, PIN, A(2)),
     .flow = FLOW_RETURN, .target = TARGET_WORDS_IF_RELATIVE},
    {ROW(0x150, U(4), RET, CONTROL, CONDITIONAL, PIN, UR(24, 2)),
     .flow = FLOW_RETURN, .target = TARGET_WORDS_IF_RELATIVE},
    {ROW(0x14d, F(4), EXIT, CONTROL, CONDITIONAL, PIN), .flow = FLOW_EXIT},
    {ROW(0x14e, F(4), LEPC, MISC, 0, D(2)), .target = TARGET_BYTES, SINCE(90)},
    {ROW(0x14e, F(1), LEPC, MISC, 0, D(2)), .effect = DOES_READ_ADDRESS, UNTIL(89)},
    {ROW(0x145, F(4), BSSY, CONTROL, 0, PIN), .target = TARGET_WORDS_SHORT, .effect = DOES_OPEN_REGION},
    {ROW(0x141, F(4), BSYNC, CONTROL, 0, PIN), .flow = FLOW_REGROUP, .effect = DOES_CLOSE_REGION},
    {ROW(0x142, F(4), BREAK, CONTROL, 0, PIN), .effect = DOES_LEAVE_REGION},
    {ROW(0x146, F(4), YIELD, CONTROL, 0, PIN), .flow = FLOW_REGROUP},
    {ROW(0x148, F(4), WARPSYNC, CONTROL, 0, PIN),
     .effect = DOES_WARP_SYNC, .flow = FLOW_REGROUP, .target = TARGET_WORDS_IF_COLLECTIVE, SINCE(90)},
    {ROW(0x148, F(1), WARPSYNC, CONTROL, VAGUE, PIN, A(1)),
     .effect = DOES_WARP_SYNC, .flow = FLOW_REGROUP, .target = TARGET_WORDS_IF_COLLECTIVE, SINCE(90)},
    {ROW(0x148, F(4), WARPSYNC, CONTROL, 0, PIN), .effect = DOES_WARP_SYNC, .flow = FLOW_REGROUP, UNTIL(89)},
    {ROW(0x148, FORMS_NO_IMMEDIATE, WARPSYNC, CONTROL, VAGUE, PIN, SECOND(1)),
     .effect = DOES_WARP_SYNC, .flow = FLOW_REGROUP, UNTIL(89)},
    {ROW(0x11b, F(4), ENDCOLLECTIVE, CONTROL, 0, PIN), .effect = DOES_END_COLLECTIVE, .flow = FLOW_REGROUP,
     SINCE(90)},
    {ROW(0x11d, F(5), BAR, MISC, OPCODE_WHOLE_WARP, PIN), .effect = DOES_BARRIER},
    {ROW(0x11d, F(1) | F(2) | F(4), BAR, MISC, VAGUE, PIN, R(32, 1)), .effect = DOES_BARRIER},
    {ROW(0x155, F(1), BMOV, MISC, LATE, D(1)), .effect = DOES_MOVE_REGIONS},
    {ROW(0x155, F(7), BMOV, MISC, 0, {0}), .effect = DOES_MOVE_REGIONS},
    {ROW(0x156, FORMS_B, BMOV, MISC, LATE, SECOND(1)), .effect = DOES_MOVE_REGIONS},
    {ROW(0x156, F(7), BMOV, MISC, 0, {0}), .effect = DOES_MOVE_REGIONS},
    {ROW(0x15c, F(4), BPT, CONTROL, 0, {0}), .flow = FLOW_REGROUP},
    {ROW(0x15d, FORMS_B, NANOSLEEP, CONTROL, VAGUE, PIN, SECOND(1)),
     .effect = DOES_POLL, .flow = FLOW_REGROUP},
};
/* clang-format on */

/* One more than the first row's index, by operation and form. */
static uint16_t rows[512][16];

static void index_rows(void) {
    for (size_t row = COUNT_OF(opcodes); row-- > 0;)
        for (unsigned form = 0; form < 16; form++)
            if (opcodes[row].forms >> form & 1)
                rows[opcodes[row].operation][form] = (uint16_t)(row + 1);
}

const Opcode *opcode_find(const Arch *arch, Word word) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, index_rows);
    uint64_t form = word_get(word, FIELD_FORM) + 8 * word_get(word, FIELD_UNIFORM_FORM);
    uint64_t operation = word_get(word, FIELD_OPERATION);
    if (form >= 8 && !arch->uniform_registers)
        return NULL;
    for (size_t row = rows[operation][form]; row && row <= COUNT_OF(opcodes); row++) {
        const Opcode *opcode = &opcodes[row - 1];
        if (opcode->operation == operation && opcode->forms >> form & 1 &&
            !(opcode->unless && word_bit(word, opcode->unless)) && arch->sm >= opcode->since &&
            (!opcode->until || arch->sm <= opcode->until))
            return opcode;
    }
    return NULL;
}
