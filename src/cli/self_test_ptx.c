/* The self-test's kernels, in PTX that CUDA 10.2 accepts. Any driver's compiler must arrive at the
 * same counts, so each counted operation feeds the next, and no trip count is known beforehand. */
#include "cli/self_test_parts.h"

const char *const test_kernel_names[TEST_KERNELS] = {
    "warpmeter_test_share", "warpmeter_test_diverge", "warpmeter_test_call"};

/* clang-format off */
#define BEGIN(name)                                                                                \
    ".visible .entry " name "(.param .u64 in, .param .u64 out) {\n"                                \
    "  .reg .pred %p;\n"                                                                           \
    "  .reg .b32 %thread, %index, %n, %m;\n"                                                       \
    "  .reg .f32 %x, %y;\n"                                                                        \
    "  .reg .f64 %wide;\n"                                                                         \
    "  .reg .b64 %from, %to;\n"                                                                    \
    "  mov.u32 %thread, %tid.x;\n"                                                                 \
    "  mov.u32 %n, %ctaid.x;\n"                                                                    \
    "  mov.u32 %m, %ntid.x;\n"                                                                     \
    "  mad.lo.u32 %index, %n, %m, %thread;\n"                                                      \
    "  ld.param.u64 %from, [in];\n"                                                                \
    "  ld.param.u64 %to, [out];\n"                                                                 \
    "  mad.wide.u32 %from, %index, 8, %from;\n"                                                    \
    "  mad.wide.u32 %to, %index, 4, %to;\n"                                                        \
    "  ld.global.f32 %x, [%from];\n"

/* Each input's last two bits are those of its thread's number. */
#define LAST_BITS(to) "  mov.b32 " to ", %x;\n  and.b32 " to ", " to ", 3;\n"

const char test_ptx[] =
    ".version 6.3\n"
    ".target sm_70\n"
    ".address_size 64\n"
    ".visible .const .align 4 .f32 factor;\n"
    ".visible .global .align 4 .u32 marks[3840];\n"

    BEGIN("warpmeter_test_share")
    "  .shared .align 4 .f32 tile[192];\n"
    "  ld.const.f32 %y, [factor];\n"
    "  fma.rn.f32 %x, %x, %y, %x;\n"
    "  mov.u32 %n, tile;\n"
    "  mad.lo.u32 %m, %thread, 8, %n;\n"
    "  st.shared.f32 [%m], %x;\n"
    "  bar.sync 0;\n"
    "  sub.u32 %m, 95, %thread;\n"
    "  mad.lo.u32 %m, %m, 8, %n;\n"
    "  ld.shared.f32 %x, [%m];\n"
    "  st.global.f32 [%to], %x;\n"
    "  mov.u64 %to, marks;\n"
    "  mad.wide.u32 %to, %index, 4, %to;\n"
    "  red.global.add.u32 [%to], %thread;\n"
    "  ret;\n"
    "}\n"

    BEGIN("warpmeter_test_diverge")
    LAST_BITS("%n")
    "  mov.f32 %y, %x;\n"
    "AGAIN:\n"
    "  .pragma \"nounroll\";\n"
    "  fma.rn.f32 %y, %y, 0f3f400000, %x;\n"
    "  sub.s32 %n, %n, 1;\n"
    "  setp.ge.s32 %p, %n, 0;\n"
    "  @%p bra AGAIN;\n"
    "  shfl.sync.bfly.b32 %y, %y, 1, 31, -1;\n"
    "  and.b32 %m, %thread, 1;\n"
    "  setp.ne.u32 %p, %m, 0;\n"
    "  @%p st.global.f32 [%to], %y;\n"
    "  ret;\n"
    "}\n"

    ".func (.param .f64 result) descend(.param .f64 value, .param .u32 depth) {\n"
    "  .reg .pred %p;\n"
    "  .reg .b32 %depth;\n"
    "  .reg .f64 %value, %below;\n"
    "  ld.param.f64 %value, [value];\n"
    "  ld.param.u32 %depth, [depth];\n"
    "  setp.eq.u32 %p, %depth, 0;\n"
    "  @%p bra BOTTOM;\n"
    "  sub.u32 %depth, %depth, 1;\n"
    "  {\n"
    "    .param .f64 first;\n"
    "    .param .u32 second;\n"
    "    .param .f64 given;\n"
    "    st.param.f64 [first], %value;\n"
    "    st.param.u32 [second], %depth;\n"
    "    call (given), descend, (first, second);\n"
    "    ld.param.f64 %below, [given];\n"
    "  }\n"
    "  fma.rn.f64 %value, %below, 0d3fe8000000000000, %value;\n"
    "BOTTOM:\n"
    "  st.param.f64 [result], %value;\n"
    "  ret;\n"
    "}\n"

    BEGIN("warpmeter_test_call")
    LAST_BITS("%n")
    "  cvt.f64.f32 %wide, %x;\n"
    "  {\n"
    "    .param .f64 first;\n"
    "    .param .u32 second;\n"
    "    .param .f64 given;\n"
    "    st.param.f64 [first], %wide;\n"
    "    st.param.u32 [second], %n;\n"
    "    call (given), descend, (first, second);\n"
    "    ld.param.f64 %wide, [given];\n"
    "  }\n"
    "  cvt.rn.f32.f64 %x, %wide;\n"
    "  st.global.f32 [%to], %x;\n"
    "  ret;\n"
    "}\n";
/* clang-format on */

_Static_assert(TEST_THREADS == 3840 && TEST_BLOCK_THREADS == 96 && TEST_LOAD_STRIDE == 8,
               "the sizes that test_ptx spells out");
