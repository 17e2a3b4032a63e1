/* The rows of a timeline other than launches. */
#include "store/schema.h"
#include "store/writer_state.h"

bool recorder_takes_time(const Recorder *recorder, uint64_t start_ns, uint64_t duration_ns) {
    int64_t start = since_start(recorder, start_ns);
    return start > -MAX_TIME_NS && start < MAX_TIME_NS && duration_ns < MAX_TIME_NS;
}

#define UPDATE(recorder, sql, ...)                                                                 \
    do {                                                                                           \
        sqlite3_stmt *update_ = database_prepare(&(recorder)->database, sql);                      \
        DATABASE_WRITE(&(recorder)->database, update_, __VA_ARGS__);                               \
        sqlite3_finalize(update_);                                                                 \
    } while (0)

void recorder_set_rank(Recorder *recorder, uint32_t process, const WireRank *rank,
                       const char *launcher) {
    UPDATE(recorder, "UPDATE wm_process SET rank = ?, rank_count = ?, launcher = ? WHERE id = ?",
           sql_optional(rank->rank), sql_serial(rank->rank_count), sql_text(launcher),
           sql_number(process));
}

void recorder_set_speeds(Recorder *recorder, const WireSpeeds *speeds) {
    UPDATE(recorder,
           "UPDATE wm_device SET clock_khz = ?, memory_clock_khz = ?, memory_bus_bits = ?, "
           "l2_bytes = ?, fp64_ratio = ?, integrated = ? WHERE id = ?",
           sql_serial(speeds->clock_khz), sql_serial(speeds->memory_clock_khz),
           sql_serial(speeds->memory_bus_bits), sql_serial(speeds->l2_bytes),
           sql_serial(speeds->fp64_ratio), sql_number(speeds->integrated != 0),
           sql_number(speeds->device));
}

/* Where processes measure different steps, the coarsest holds for all. */
void recorder_set_clock(Recorder *recorder, const WireClock *clock) {
    if (clock->step_ns)
        UPDATE(
            recorder,
            "UPDATE wm_device SET timer_step_ns = max(coalesce(timer_step_ns, 0), ?) WHERE id = ?",
            sql_number(clock->step_ns), sql_number(clock->device));
}

static const char *transfer_kind(const WireTransfer *transfer, char spelled[5]) {
    static const char letters[] = {[WIRE_MEMORY_PAGEABLE] = 'H',
                                   [WIRE_MEMORY_PINNED] = 'H',
                                   [WIRE_MEMORY_DEVICE] = 'D',
                                   [WIRE_MEMORY_ARRAY] = 'A',
                                   [WIRE_MEMORY_MANAGED] = 'D'};
    if (transfer->is_memset)
        return "memset";
    if (transfer->from_device != WIRE_NONE && transfer->to_device != WIRE_NONE &&
        transfer->from_device != transfer->to_device)
        return "PtoP";
    memcpy(spelled, (char[]){letters[transfer->from], 't', 'o', letters[transfer->to], 0}, 5);
    return spelled[0] && spelled[3] ? spelled : "copy";
}

static uint32_t add_route(Recorder *recorder, uint32_t process, const WireTransfer *transfer) {
    uint32_t id;
    WireTransfer route = *transfer;
    route.call = route.bytes = route.start_ns = route.duration_ns = 0;
    key_add(recorder, KEY_OF(route));
    key_add(recorder, KEY_OF(process));
    char spelled[5];
    if (recorder_is_new_row(recorder, TABLE_ROUTE, &id))
        INSERT(recorder, TABLE_ROUTE, sql_number(id), sql_number(process),
               sql_optional(route.device), sql_number((int64_t)route.stream),
               sql_text(transfer_kind(&route, spelled)),
               sql_number(route.is_memset ? WIRE_MEMORY_UNKNOWN : route.from), sql_number(route.to),
               sql_optional(route.is_memset ? WIRE_NONE : route.from_device),
               sql_optional(route.to_device));
    return id;
}

void recorder_add_transfer(Recorder *recorder, uint32_t process, const WireTransfer *transfer) {
    uint32_t route = add_route(recorder, process, transfer);
    INSERT_BATCHED(
        recorder, BATCH_TRANSFER, sql_number(recorder->transfer_count++), sql_number(route),
        sql_serial(transfer->call), sql_number((int64_t)transfer->bytes),
        sql_number(since_start(recorder, transfer->start_ns)),
        sql_number_if(transfer->duration_ns != WIRE_NO_TIME, (int64_t)transfer->duration_ns));
}

void recorder_add_allocation(Recorder *recorder, uint32_t process,
                             const WireAllocation *allocation) {
    INSERT_BATCHED(
        recorder, BATCH_ALLOCATION, sql_number(recorder->allocation_count++), sql_number(process),
        sql_optional(allocation->device), sql_number(allocation->memory),
        sql_serial(allocation->call), sql_number((int64_t)allocation->address),
        sql_number(since_start(recorder, allocation->time_ns)), sql_number(allocation->bytes));
}

void recorder_add_range(Recorder *recorder, uint32_t process, const WireRange *range,
                        const char *domain, const char *text) {
    uint32_t label;
    key_add(recorder, key_of_string(domain));
    key_add(recorder, key_of_string(text));
    if (recorder_is_new_row(recorder, TABLE_LABEL, &label))
        INSERT(recorder, TABLE_LABEL, sql_number(label), sql_text(domain), sql_text(text));
    INSERT_BATCHED(recorder, BATCH_RANGE, sql_number(recorder->range_count++), sql_number(process),
                   sql_number(label), sql_number(range->kind), sql_number(range->thread),
                   sql_number_if(range->kind == WIRE_PUSHED_RANGE, range->depth),
                   sql_number(range->unfinished != 0),
                   sql_number(since_start(recorder, range->start_ns)),
                   sql_number((int64_t)range->duration_ns));
}

ApiRow recorder_begin_api(Recorder *recorder, uint32_t process, const char *name,
                          const char *runtime_name) {
    ApiRow api = {(uint32_t)BUFFER_COUNT(&recorder->apis, ApiSums), process};
    BUFFER_PUSH(&recorder->apis, ApiSums, .min_ns = UINT64_MAX);
    if (recorder->apis.failed)
        recorder_fail(recorder, "out of memory");
    INSERT(recorder, TABLE_API, sql_number(api.id), sql_number(process), sql_text(name),
           sql_text(runtime_name));
    return api;
}

void recorder_add_call(Recorder *recorder, const ApiRow *api, const WireCall *call) {
    if (recorder->apis.failed)
        return;
    ApiSums *sums = &BUFFER_ITEMS(&recorder->apis, ApiSums)[api->id];
    sums->calls++;
    sums->total_ns += call->duration_ns;
    sums->min_ns = call->duration_ns < sums->min_ns ? call->duration_ns : sums->min_ns;
    sums->max_ns = call->duration_ns > sums->max_ns ? call->duration_ns : sums->max_ns;
    INSERT_BATCHED(recorder, BATCH_CALL,
                   sql_number((int64_t)((uint64_t)api->process << CALL_BITS | call->call)),
                   sql_number(api->id), sql_number(call->thread), sql_number(call->result),
                   sql_number(since_start(recorder, call->start_ns)),
                   sql_number((int64_t)call->duration_ns));
}

static void write_sums(Recorder *recorder, uint32_t id) {
    ApiSums *sums = &BUFFER_ITEMS(&recorder->apis, ApiSums)[id];
    if (sums->calls != sums->written_calls)
        UPDATE(recorder,
               "UPDATE wm_api SET calls = ?, total_ns = ?, min_ns = ?, max_ns = ? WHERE id = ?",
               sql_number((int64_t)sums->calls), sql_number((int64_t)sums->total_ns),
               sql_number((int64_t)sums->min_ns), sql_number((int64_t)sums->max_ns),
               sql_number(id));
    sums->written_calls = sums->calls;
}

void recorder_end_api(Recorder *recorder, const ApiRow *api) {
    if (!recorder->apis.failed)
        write_sums(recorder, api->id);
}

void recorder_write_api_sums(Recorder *recorder) {
    for (uint32_t id = 0; id < BUFFER_COUNT(&recorder->apis, ApiSums); id++)
        write_sums(recorder, id);
}
