#include "agent/collector.h"

#include "agent/clock.h"
#include "agent/session.h"
#include "base/text.h"
#include "cuda/driver.h"
#include "rewrite/stamps.h"

enum {
    COUNTERS_PER_BLOCK = 16,
    LANES_PER_COUNTER = 8
};

/* clang-format off */
#define TAKE_ROW(n)                                                                                \
    "  mov.u64 %part" #n ", 0;\n"                                                                  \
    "  setp.lt.u32 %p, %row, %rows;\n"                                                             \
    "  mad.wide.u32 %address, %row, %row_bytes, %column;\n"                                        \
    "  @%p atom.global.exch.b64 %part" #n ", [%address], 0;\n"                                     \
    "  add.u32 %row, %row, 8;\n"

#define ADD_PART(n) "  add.u64 %sum, %sum, %part" #n ";\n"
#define SIXTEEN(X)                                                                                 \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)

#define ADD_LANE(distance)                                                                         \
    "  mov.b64 {%low, %high}, %sum;\n"                                                             \
    "  shfl.sync.bfly.b32 %low, %low, " #distance ", 31, -1;\n"                                    \
    "  shfl.sync.bfly.b32 %high, %high, " #distance ", 31, -1;\n"                                  \
    "  mov.b64 %part0, {%low, %high};\n"                                                           \
    ADD_PART(0)

/* Blocks go along a table's counters in x, and over the tables in y. A warp takes four counters,
 * which fill a sector, with eight lanes for each. A sum can only appear after its rows are cleared,
 * since it is made of what the clearing returned. */
static const char count_source[] =
    ".visible .entry warpmeter_collect(.param .u64 sums, .param .align 8 .b8 tables[768]) {\n"
    "  .reg .pred %p, %first;\n"
    "  .reg .b32 %counter, %count, %row, %rows, %row_bytes, %low, %high;\n"
    "  .reg .b64 %table, %column, %address, %sum, %part<16>;\n"
    "  mov.u64 %table, tables;\n"
    "  mov.u32 %low, %ctaid.y;\n"
    "  mad.wide.u32 %table, %low, 24, %table;\n"
    "  ld.param.u32 %count, [%table + 12];\n"
    "  mov.u32 %low, %tid.x;\n"
    "  mov.u32 %counter, %ctaid.x;\n"
    "  shr.u32 %high, %low, 5;\n"
    "  mad.lo.u32 %counter, %counter, 4, %high;\n"
    "  shl.b32 %counter, %counter, 2;\n"
    "  setp.ge.u32 %p, %counter, %count;\n"
    "  @%p ret;\n"
    "  and.b32 %high, %low, 3;\n"
    "  add.u32 %counter, %counter, %high;\n"
    "  bfe.u32 %row, %low, 2, 3;\n"
    "  setp.eq.u32 %first, %row, 0;\n"
    "  setp.lt.and.u32 %first, %counter, %count, %first;\n"
    "  ld.param.u64 %column, [%table];\n"
    "  ld.param.u32 %rows, [%table + 16];\n"
    "  ld.param.u32 %row_bytes, [%table + 20];\n"
    "  mad.wide.u32 %column, %counter, 8, %column;\n"
    SIXTEEN(TAKE_ROW)
    "  mov.u64 %sum, 0;\n"
    SIXTEEN(ADD_PART)
    ADD_LANE(16) ADD_LANE(8) ADD_LANE(4)
    "  ld.param.u32 %low, [%table + 8];\n"
    "  add.u32 %counter, %counter, %low;\n"
    "  ld.param.u64 %address, [sums];\n"
    "  mad.wide.u32 %address, %counter, 8, %address;\n"
    "  @%first st.volatile.global.u64 [%address], %sum;\n"
    "  ret;\n"
    "}\n";

/* A block for each launch, and a thread for each row. */
static const char stamp_source[] =
    ".visible .entry warpmeter_collect_stamps(.param .u64 stamps, .param .u64 times) {\n"
    "  .shared .align 8 .u64 latest;\n"
    "  .reg .pred %p, %first;\n"
    "  .reg .b32 %launch, %row, %part;\n"
    "  .reg .b64 %column, %address, %start, %end;\n"
    "  mov.u32 %launch, %ctaid.x;\n"
    "  mov.u32 %row, %tid.x;\n"
    "  setp.eq.u32 %first, %row, 0;\n"
    "  @%first st.shared.u64 [latest], 0;\n"
    "  ld.param.u64 %column, [stamps];\n"
    "  shr.u32 %part, %launch, 4;\n"
    "  mad.wide.u32 %column, %part, 16512, %column;\n"
    "  and.b32 %part, %launch, 15;\n"
    "  mad.wide.u32 %column, %part, 8, %column;\n"
    "  mad.wide.u32 %address, %row, 128, %column;\n"
    "  atom.global.exch.b64 %end, [%address], 0;\n"
    "  mov.u64 %start, 0;\n"
    "  @%first atom.global.exch.b64 %start, [%column + 16384], 0;\n"
    "  bar.sync 0;\n"
    "  setp.ne.u64 %p, %end, 0;\n"
    "  @%p red.shared.max.u64 [latest], %end;\n"
    "  bar.sync 0;\n"
    "  ld.shared.u64 %end, [latest];\n"
    "  ld.param.u64 %address, [times];\n"
    "  mad.wide.u32 %address, %launch, 16, %address;\n"
    "  @%first st.volatile.global.u64 [%address], %start;\n"
    "  @%first st.volatile.global.u64 [%address + 8], %end;\n"
    "  ret;\n"
    "}\n";

/* Likewise, with a thread for each SM. It adds the time that warps ran, and that SMs were busy. */
static const char residence_source[] =
    ".visible .entry warpmeter_collect_residence(.param .u64 stamps, .param .u64 times) {\n"
    "  .shared .align 8 .u64 began, latest, warps, busy;\n"
    "  .reg .pred %p, %first;\n"
    "  .reg .b32 %launch, %sm, %part;\n"
    "  .reg .b64 %column, %address, %start, %end, %warps, %busy;\n"
    "  mov.u32 %launch, %ctaid.x;\n"
    "  mov.u32 %sm, %tid.x;\n"
    "  setp.eq.u32 %first, %sm, 0;\n"
    "  ld.param.u64 %column, [stamps];\n"
    "  shr.u32 %part, %launch, 2;\n"
    "  mad.wide.u32 %column, %part, 16512, %column;\n"
    "  and.b32 %part, %launch, 3;\n"
    "  mad.wide.u32 %column, %part, 32, %column;\n"
    "  shr.u32 %part, %sm, 1;\n"
    "  mad.wide.u32 %address, %part, 128, %column;\n"
    "  and.b32 %part, %sm, 1;\n"
    "  mad.wide.u32 %address, %part, 16, %address;\n"
    "  atom.global.exch.b64 %end, [%address], 0;\n"
    "  atom.global.exch.b64 %warps, [%address + 8], 0;\n"
    "  @%first atom.global.exch.b64 %start, [%column + 16384], 0;\n"
    "  @%first st.shared.u64 [began], %start;\n"
    "  @%first st.shared.u64 [latest], 0;\n"
    "  @%first st.shared.u64 [warps], 0;\n"
    "  @%first st.shared.u64 [busy], 0;\n"
    "  bar.sync 0;\n"
    "  ld.shared.u64 %start, [began];\n"
    "  setp.ne.u64 %p, %warps, 0;\n"
    "  @%p red.shared.add.u64 [warps], %warps;\n"
    "  setp.ge.u64 %p, %end, %start;\n"
    "  sub.u64 %busy, %end, %start;\n"
    "  @%p red.shared.max.u64 [latest], %end;\n"
    "  @%p red.shared.add.u64 [busy], %busy;\n"
    "  bar.sync 0;\n"
    "  ld.shared.u64 %end, [latest];\n"
    "  ld.shared.u64 %warps, [warps];\n"
    "  ld.shared.u64 %busy, [busy];\n"
    "  ld.param.u64 %address, [times];\n"
    "  mad.wide.u32 %address, %launch, 32, %address;\n"
    "  @%first st.volatile.global.u64 [%address], %start;\n"
    "  @%first st.volatile.global.u64 [%address + 8], %end;\n"
    "  @%first st.volatile.global.u64 [%address + 16], %warps;\n"
    "  @%first st.volatile.global.u64 [%address + 24], %busy;\n"
    "  ret;\n"
    "}\n";

/* Waits for the timer to step twice, so that it reports a fresh value and the size of one step. */
static const char clock_source[] =
    ".visible .entry warpmeter_read_clock(.param .u64 reading) {\n"
    "  .reg .pred %p;\n"
    "  .reg .b64 %address, %before, %now, %step;\n"
    "  ld.param.u64 %address, [reading];\n"
    "  mov.u64 %now, %globaltimer;\n"
    "FIRST_STEP:\n"
    "  mov.u64 %before, %globaltimer;\n"
    "  setp.eq.u64 %p, %before, %now;\n"
    "  @%p bra FIRST_STEP;\n"
    "SECOND_STEP:\n"
    "  mov.u64 %now, %globaltimer;\n"
    "  setp.eq.u64 %p, %before, %now;\n"
    "  @%p bra SECOND_STEP;\n"
    "  sub.u64 %step, %now, %before;\n"
    "  st.volatile.global.v2.u64 [%address], {%now, %step};\n"
    "  ret;\n"
    "}\n";
/* clang-format on */

_Static_assert(STAMP_COLUMNS == 16 && STAMP_ROW_BYTES == 128 &&
                   STAMP_ROWS * STAMP_ROW_BYTES == 16384 && STAMP_BLOCK_BYTES == 16512 &&
                   RESIDENCE_COLUMNS == 4 && MAX_COUNTER_ROWS == 16 * LANES_PER_COUNTER &&
                   sizeof(CountedTable) == 24 && sizeof(CountedBatch) == 768,
               "the layout that the sources spell out");

bool collector_load(Context *context, Mode mode, Status *status) {
    bool stamps = mode == MODE_TIME, clock = mode != MODE_COUNT;
    CUfunction *loaded = stamps ? &context->stamp_collector : &context->collector;
    if (*loaded)
        return true;
    bool residence = stamps && session_measures_residence();
    Buffer source = {0};
    text_format(&source, ".version 6.3\n.target sm_70\n.address_size 64\n%s%s",
                residence ? residence_source
                : stamps  ? stamp_source
                          : count_source,
                clock ? clock_source : "");
    CUmodule module;
    CUfunction collector = NULL, reader = NULL;
    const char *text = text_string(&source);
    CUresult result =
        source.failed ? CUDA_ERROR_OUT_OF_MEMORY : driver.cuModuleLoadData(&module, text);
    buffer_clear(&source);
    if (result == CUDA_SUCCESS)
        result = driver.cuModuleGetFunction(&collector, module,
                                            residence ? "warpmeter_collect_residence"
                                            : stamps  ? "warpmeter_collect_stamps"
                                                      : "warpmeter_collect");
    if (result == CUDA_SUCCESS && clock)
        result = driver.cuModuleGetFunction(&reader, module, "warpmeter_read_clock");
    if (result != CUDA_SUCCESS)
        return status_fail(status, "the driver cannot compile warpmeter's own PTX (%s)",
                           driver_error_name(result));
    if (clock && !clock_start(context, reader, status))
        return false;
    *loaded = collector;
    return true;
}

CUresult collector_fetch_stamps(const Context *context, CUstream stream, CUdeviceptr stamps,
                                CUdeviceptr times, uint32_t count) {
    void *arguments[] = {&stamps, &times};
    return driver.cuLaunchKernel(context->stamp_collector, count, 1, 1,
                                 STAMP_ROWS << session_measures_residence(), 1, 1, 0, stream,
                                 arguments, NULL);
}

CUresult collector_fetch_counts(const Context *context, CUstream stream, CountedBatch *batch,
                                uint32_t count, CUdeviceptr sums) {
    uint32_t most = 1;
    for (uint32_t i = 0; i < count; i++)
        if (batch->tables[i].counter_count > most)
            most = batch->tables[i].counter_count;
    void *arguments[] = {&sums, batch};
    return driver.cuLaunchKernel(context->collector, (most - 1) / COUNTERS_PER_BLOCK + 1, count, 1,
                                 COUNTERS_PER_BLOCK * LANES_PER_COUNTER, 1, 1, 0, stream, arguments,
                                 NULL);
}
