/* Writes a recording. Rows that repeat are stored once, and each `add` returns its row's id.
 * A failure sticks, and recorder_close reports it. */
#ifndef WARPMETER_STORE_WRITER_H
#define WARPMETER_STORE_WRITER_H

#include "store/code.h"
#include "wire/settings.h"

typedef struct Recorder Recorder;

typedef struct {
    const char *mode, *command, *host;
    const char *metrics;        /* as the user listed them, or NULL */
    const char *views;          /* SQL that adds the views which need the metric table */
    const TraceSettings *trace; /* or NULL */
    bool residence;             /* a time by stamps is followed by a WireResidence */
} RunStart;

typedef struct {
    int exit_code, exit_signal; /* the signal is 0 if the program exited by itself */
} RunEnd;

typedef struct {
    bool known;
    uint32_t blocks_per_sm, warps_per_sm;
    char limiter[48];
} StoredOccupancy;

/* The store knows no architecture, so its user supplies this. */
typedef StoredOccupancy (*OccupancyRule)(const WireDevice *device, const WireKernel *kernel,
                                         const WireLaunch *launch);

/* A launch whose outcome may still be open. */
typedef struct {
    int64_t id, host_time_ns;
    uint64_t call, graph_launch;
    uint32_t setup;
} LaunchRow;

/* The file must be empty or absent. From the first recorder_save on it is a partial recording,
 * whatever happens next. */
Recorder *recorder_open(const char *path, const RunStart *run, OccupancyRule occupancy,
                        Status *status);
/* Puts all that has ended so far in the file. False once anything has failed. */
bool recorder_save(Recorder *recorder);
/* Whether a launch, a copy or a memset was saved. */
bool recorder_has_saved_work(const Recorder *recorder);
/* If it fails, the file holds what was last saved. */
bool recorder_close(Recorder *recorder, RunEnd end, Status *status);

/* Reasons add up, as far as there is room. */
void recorder_mark_partial(Recorder *recorder, const char *reason);
void recorder_fail(Recorder *recorder, const char *message);
/* Whether there is a launch, a copy or a memset. */
bool recorder_has_work(const Recorder *recorder);

void recorder_add_notice(Recorder *recorder, const char *text);
uint32_t recorder_add_process(Recorder *recorder, const WireHello *hello, const char *program);
uint32_t recorder_add_device(Recorder *recorder, const WireDevice *device, const char *name);
/* Here and below, `device` and `kernel` fields hold the recording's ids, not the connection's. */
uint32_t recorder_add_kernel(Recorder *recorder, const WireKernel *kernel, const char *name,
                             const char *library);
uint32_t recorder_add_code(Recorder *recorder, const CodeEvent *code);

LaunchRow recorder_begin_launch(Recorder *recorder, uint32_t process, const WireLaunch *launch);
/* One of these three, or recorder_end_traced, ends each launch. */
void recorder_end_uncounted(Recorder *recorder, LaunchRow launch, const char *status,
                            const char *reason);
void recorder_end_counted(Recorder *recorder, LaunchRow launch, uint32_t code,
                          const TallyRule *rule, Span slots);
/* `fallback` says why it took events, or is "". `residence` may be NULL. */
void recorder_end_timed(Recorder *recorder, LaunchRow launch, const WireTime *time,
                        const WireResidence *residence, const char *fallback);
bool recorder_awaits_residence(const Recorder *recorder);

/* An entry point of the driver, as one process calls it. */
typedef struct {
    uint32_t id, process;
} ApiRow;

/* Whether a start and a duration can be stored. The times given below must pass this. */
bool recorder_takes_time(const Recorder *recorder, uint64_t start_ns, uint64_t duration_ns);

void recorder_set_rank(Recorder *recorder, uint32_t process, const WireRank *rank,
                       const char *launcher);
void recorder_set_speeds(Recorder *recorder, const WireSpeeds *speeds);
void recorder_set_clock(Recorder *recorder, const WireClock *clock);
void recorder_add_transfer(Recorder *recorder, uint32_t process, const WireTransfer *transfer);
void recorder_add_allocation(Recorder *recorder, uint32_t process,
                             const WireAllocation *allocation);
void recorder_add_range(Recorder *recorder, uint32_t process, const WireRange *range,
                        const char *domain, const char *text);
ApiRow recorder_begin_api(Recorder *recorder, uint32_t process, const char *name,
                          const char *runtime_name);
void recorder_add_call(Recorder *recorder, const ApiRow *api, const WireCall *call);
void recorder_end_api(Recorder *recorder, const ApiRow *api);

#endif
