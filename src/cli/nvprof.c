#include "cli/nvprof.h"

#include <stdlib.h>

#include "cli/nvprof_log.h"
#include "cli/rerun.h"
#include "os/host.h"
#include "store/traces.h"

typedef struct {
    NvprofOptions options;
    NvprofLog log;
    Run run;
    Buffer command; /* the program's words, unquoted as nvprof shows them */
    Recording recording;
    NvprofProfile *profiles; /* by the recording's processes */
    size_t profile_count;
} Job;

static bool is_live(const Job *job) {
    return !job->options.import;
}

static bool is_launched(const Job *job, uint32_t pid) {
    return is_live(job) &&
           (pid == (uint32_t)job->run.child.pid || pid == (uint32_t)job->run.second_pid);
}

static bool is_followed(const Job *job, uint32_t pid) {
    return !is_live(job) || job->options.children || is_launched(job, pid);
}

static void on_connected(void *context, uint32_t pid, const char *program) {
    Job *job = context;
    if (!is_followed(job, pid))
        return;
    nvprof_log_select(&job->log, pid, false);
    nvprof_log_line(&job->log, "NVPROF is profiling process %u, command: %s", pid,
                    is_launched(job, pid) ? text_string(&job->command) : program);
}

/* For what concerns the whole run. */
static void select_main_log(Job *job) {
    nvprof_log_select(&job->log, job->options.children ? 0 : (uint32_t)job->run.child.pid, true);
}

static void print_warnings(Job *job, const NvprofProfile *profile) {
    const Buffer *notices = &job->options.notices;
    for (size_t at = 0; at < notices->size; at += strlen((const char *)notices->data + at) + 1)
        nvprof_log_warning(&job->log, (const char *)notices->data + at);
    for (size_t i = 0; profile && i < BUFFER_COUNT(&profile->notices, uint32_t); i++)
        nvprof_log_warning(&job->log,
                           nvprof_string(profile, BUFFER_ITEMS(&profile->notices, uint32_t)[i]));
}

/* The patterns were checked, so only memory can fail. */
static uint32_t expand_name(NvprofProfile *profile, const char *pattern, uint32_t id) {
    Buffer text = {0};
    Status status;
    profile->failed |= nvprof_expand(&text, pattern, profile->pid, id, &status) != 0;
    uint32_t name = nvprof_intern(profile, text_string(&text));
    buffer_clear(&text);
    return name;
}

static void add_labels(NvprofProfile *profile, const char *pattern, bool of_streams) {
    Interner seen = {0};
    for (size_t i = 0; pattern && i < profile->activities.count; i++) {
        const NvprofActivity *activity = SPOOL_AT(&profile->activities, NvprofActivity, i);
        NvprofLabel label = {activity->place, of_streams ? activity->stream : WIRE_NONE, 0};
        uint32_t number = 0;
        bool added = false;
        profile->failed |= !interner_add(&seen, KEY_OF(label), &number, &added);
        if (!added)
            continue;
        label.name = expand_name(profile, pattern, of_streams ? label.stream : label.place.context);
        buffer_append(&profile->labels, &label, sizeof label);
    }
    interner_clear(&seen);
}

static bool print_results(Job *job, size_t index, Status *status) {
    const NvprofOptions *options = &job->options;
    NvprofPage page = {.profile = &job->profiles[index],
                       .style = options->style,
                       .out = job->log.out,
                       .prefix = job->log.prefix,
                       .live = is_live(job)};
    Spool selected = {0};
    bool done = !options->counting ||
                nvprof_scopes_select(&options->scopes, page.profile, &selected, status);
    if (is_live(job) || job->profile_count > 1)
        nvprof_log_line(&job->log, "Profiling application: %s",
                        nvprof_string(page.profile, page.profile->command));
    nvprof_log_line(&job->log, "Profiling result:");
    if (done && options->counting) {
        nvprof_print_counters(
            &page, &(NvprofCounting){
                       .recording = &job->recording,
                       .process = &BUFFER_ITEMS(&job->recording.processes, StoredProcess)[index],
                       .counters = BUFFER_ITEMS(&options->scopes.counters, NvprofCounter),
                       .counter_count = BUFFER_COUNT(&options->scopes.counters, NvprofCounter),
                       .scopes = &selected});
        done = recording_check(&job->recording, status) &&
               (!spool_failed(&selected) || status_no_memory(status));
    } else if (done) {
        (options->style.trace ? nvprof_print_trace : nvprof_print_summary)(&page);
    }
    spool_clear(&selected);
    return nvprof_page_clear(&page, status) && done && nvprof_check(page.profile, status);
}

static void announce_file(Job *job, const char *path) {
    char resolved[PATH_SIZE];
    nvprof_log_line(&job->log, "Generated result file: %s",
                    path_resolve(path, resolved) ? resolved : path);
}

static bool export_profile(Job *job, NvprofProfile *profile, Status *status) {
    const NvprofOptions *options = &job->options;
    if (options->process_name)
        profile->command = expand_name(profile, options->process_name, WIRE_NONE);
    Destination destination = {0};
    bool done = destination_init(&destination, options->export, options->force, options->program[0],
                                 (int)profile->pid, status) &&
                destination_create_draft(&destination, status) &&
                nvprof_export(profile, destination.draft, status) &&
                nvprof_check(profile, status) && destination_publish(&destination, status);
    if (done)
        announce_file(job, destination.path);
    destination_clear(&destination);
    return done;
}

/* An export has no place for a function that CUPTI has no number for. */
static void note_unnumbered_calls(NvprofProfile *profile) {
    Buffer seen = {0};
    bool *names = buffer_extend(&seen, interner_count(&profile->strings) + 1);
    for (size_t i = 0; names && i < profile->calls.count; i++) {
        const NvprofCall *call = SPOOL_AT(&profile->calls, NvprofCall, i);
        if (!names[call->name] &&
            !nvprof_function_id(call->runtime, nvprof_string(profile, call->name)))
            nvprof_add_notice(profile, "Only warpmeter can name the calls of %s in the -o file",
                              nvprof_string(profile, call->name));
        names[call->name] = true;
    }
    buffer_clear(&seen);
}

static bool report_process(Job *job, size_t index, Status *status) {
    const NvprofOptions *options = &job->options;
    NvprofProfile *profile = &job->profiles[index];
    bool exported = options->export && !options->counting;
    if (is_launched(job, profile->pid))
        profile->command = nvprof_intern(profile, text_string(&job->command));
    add_labels(profile, options->context_name, false);
    add_labels(profile, options->stream_name, true);
    if (exported)
        note_unnumbered_calls(profile);
    nvprof_log_select(&job->log, profile->pid, !is_live(job) && job->profile_count == 1);
    print_warnings(job, profile);
    bool printed =
        !options->quiet && (!options->export || options->summary || options->style.trace);
    return nvprof_check(profile, status) && (!printed || print_results(job, index, status)) &&
           (!exported || export_profile(job, profile, status));
}

static bool add_profiles(Job *job, size_t count, Status *status) {
    job->profiles = calloc(count + 1, sizeof *job->profiles);
    job->profile_count = job->profiles ? count : 0;
    return job->profiles || status_no_memory(status);
}

static bool read_recording(Job *job, const char *path, Status *status) {
    return recording_open(&job->recording, path, status) &&
           add_profiles(job, BUFFER_COUNT(&job->recording.processes, StoredProcess), status) &&
           nvprof_read_recording(job->profiles, &job->recording, job->options.kept, status);
}

static void note_run(Job *job) {
    Buffer *notices = &job->options.notices;
    size_t others = 0;
    for (size_t i = 0; i < job->profile_count; i++) {
        int result = BUFFER_ITEMS(&job->recording.processes, StoredProcess)[i].init_result;
        others += !is_followed(job, job->profiles[i].pid);
        if (result)
            nvprof_add_notice(&job->profiles[i],
                              "The CUDA driver did not start: cuInit returned %d", result);
    }
    if (others)
        nvprof_notice(notices,
                      "%zu child %s used CUDA and %s left out; add --profile-child-processes",
                      others, plural(others, "process", "processes"), plural(others, "is", "are"));
    if (job->run.timed_out)
        nvprof_notice(notices, "The application was stopped at its --timeout");
    if (!job->profile_count && !host_can_load_library("libcuda.so.1"))
        nvprof_notice(notices, "No CUDA driver was found (libcuda.so.1)");
    if (job->options.export && job->options.counting && job->profile_count)
        nvprof_notice(notices, "With metrics or events -o writes a warpmeter recording; "
                               "'warpmeter nvprof -i' reads it but NVIDIA's tools do not");
}

/* One failure does not keep the other processes from their reports. */
static bool report_processes(Job *job, Status *status) {
    bool done = true, any = false;
    for (size_t i = 0; i < job->profile_count; i++) {
        if (!is_followed(job, job->profiles[i].pid))
            continue;
        done = report_process(job, i, status) && done;
        any = true;
    }
    if (!any) {
        select_main_log(job);
        print_warnings(job, NULL);
        nvprof_log_warning(&job->log, "No profile data collected.");
    }
    return done;
}

static TallySet recorded_tallies(Job *job) {
    TallySet recorded = 0;
    StoredLaunch launch;
    for (recording_rewind(&job->recording); recording_next_launch(&job->recording, &launch);)
        recorded |= launch.counts ? launch.counts->known : 0;
    return recorded;
}

/* nvprof's tables have no place for it. It has no comma, which scripts would take for a row. */
static void note_modelled(Job *job, TallySet recorded) {
    const Buffer *counters = &job->options.scopes.counters;
    Buffer names = {0};
    for (size_t i = 0; i < BUFFER_COUNT(counters, NvprofCounter); i++) {
        const MetricChoice *choice = &BUFFER_ITEMS(counters, NvprofCounter)[i].choice;
        if (metric_is_modelled(choice->metric) && !(metric_tallies(choice->metric) & ~recorded))
            text_format(&names, " %s", choice->name);
    }
    if (names.size)
        nvprof_notice(&job->options.notices,
                      "Modelled by simulating the caches and not read from hardware counters:%s",
                      text_string(&names));
    buffer_clear(&names);
}

static void settle_unrecorded(Job *job, TallySet recorded) {
    Buffer *counters = &job->options.scopes.counters;
    NvprofCounter *items = BUFFER_ITEMS(counters, NvprofCounter);
    size_t kept = 0;
    for (size_t i = 0; i < BUFFER_COUNT(counters, NvprofCounter); i++) {
        const MetricChoice *choice = &items[i].choice;
        bool untimed = metric_is_timed(choice->metric) && !recording_is_joined(&job->recording);
        if (choice->named && (untimed || metric_tallies(choice->metric) & ~recorded))
            nvprof_notice(&job->options.notices, "'%s' was not recorded", choice->name);
        if (!untimed && !metric_choice_is_idle(choice, recorded))
            items[kept++] = items[i];
    }
    counters->size = kept * sizeof *items;
}

static int import(Job *job, Status *status) {
    NvprofOptions *options = &job->options;
    const char *path = options->import;
    bool is_export = path_kind(path) == PATH_FILE && nvprof_is_export(path);
    bool read = is_export
                    ? add_profiles(job, 1, status) && nvprof_import(job->profiles, path, status)
                    : read_recording(job, path, status);
    if (!read)
        return NVPROF_BAD_IMPORT;
    if (!is_export && recording_is_traced(&job->recording)) {
        status_set(status,
                   "'%.300s' holds a trace of accesses, which nvprof has no table for; "
                   "use 'warpmeter report'",
                   path);
        return NVPROF_BAD_IMPORT;
    }
    bool counted = !is_export && !recording_is_timed(&job->recording);
    if (options->counting && !counted) {
        status_set(status, "'%.300s' holds times, and no counts for --metrics or --events", path);
        return NVPROF_BAD_OPTION;
    }
    const char *asked = counted && *job->recording.run.metrics ? job->recording.run.metrics : "all";
    if (counted && !options->counting &&
        !nvprof_scope_count(&options->scopes, asked, false, &options->notices, status))
        return NVPROF_FAILURE;
    options->counting = counted;
    TallySet recorded = counted ? recorded_tallies(job) : 0;
    settle_unrecorded(job, recorded);
    note_modelled(job, recorded);
    return report_processes(job, status) ? 0 : NVPROF_BAD_IMPORT;
}

/* Better refused now than after a long run. */
static bool check_export(const NvprofOptions *options, Status *status) {
    Destination destination = {0};
    bool usable = !options->export || nvprof_names_process(options->export) ||
                  (destination_init(&destination, options->export, options->force,
                                    options->program[0], 0, status) &&
                   destination_create_draft(&destination, status));
    destination_clear(&destination);
    return usable;
}

/* nvprof replays each kernel where one pass will not do, and this replays the program. */
static int run_as_needed(Job *job, Status *status) {
    const Buffer *counters = &job->options.scopes.counters;
    Settings *settings = &job->run.plan.settings;
    bool timed = false, counted = false;
    for (size_t i = 0; i < BUFFER_COUNT(counters, NvprofCounter); i++) {
        const Metric *metric = BUFFER_ITEMS(counters, NvprofCounter)[i].choice.metric;
        timed |= metric_is_timed(metric);
        counted |= !metric_is_of_residence(metric);
        settings->residence |= metric_is_of_residence(metric);
    }
    if (timed && counted)
        return run_record_twice(&job->run, status);
    settings->once = timed;
    settings->mode = timed ? MODE_TIME : settings->mode;
    return run_record(&job->run, status);
}

static int record(Job *job, Status *status) {
    const NvprofOptions *options = &job->options;
    for (char **word = options->program; *word; word++)
        text_format(&job->command, "%s%s", word == options->program ? "" : " ", *word);
    bool kept = options->export && options->counting;
    job->run.plan = (RunPlan){.program = options->program,
                              .settings = {.mode = options->counting ? MODE_COUNT : MODE_TIME,
                                           .await_profiler_start = options->await_start,
                                           .max_launches = UINT64_MAX},
                              .output = options->export,
                              .replace = options->force,
                              .temporary = !kept,
                              .timeout_ms = options->timeout_s * 1000,
                              .connected = on_connected,
                              .context = job};
    Buffer names = {0};
    for (size_t i = 0; i < BUFFER_COUNT(&options->scopes.counters, NvprofCounter); i++) {
        const NvprofCounter *counter = &BUFFER_ITEMS(&options->scopes.counters, NvprofCounter)[i];
        text_format(&names, "%s%s", i ? "," : "",
                    counter->event ? counter->choice.metric->name : counter->choice.name);
    }
    if (options->counting) {
        nvprof_scopes_configure(&options->scopes, &job->run.plan.settings);
        job->run.plan.metrics = text_string(&names);
    }
    int code = check_export(options, status) ? run_as_needed(job, status) : EXIT_OWN_FAILURE;
    job->run.plan.metrics = NULL;
    buffer_clear(&names);
    if (code == EXIT_NOT_FOUND)
        return NVPROF_NOT_FOUND;
    return code == EXIT_CANNOT_EXECUTE ? NVPROF_PROGRAM_FAILED : code ? NVPROF_FAILURE : 0;
}

static int profile(Job *job, Status *status) {
    Run *run = &job->run;
    int code = record(job, status);
    if (code)
        return code;
    if (!read_recording(job, run_recording_path(run), status))
        return NVPROF_FAILURE;
    note_run(job);
    if (job->run.plan.settings.tallies & TALLY_MODELLED)
        note_modelled(job, recorded_tallies(job));
    /* With nothing to save, a signal may cut the printing short. The open recording needs no name.
     */
    if (!job->options.export) {
        run_clear(run);
        child_stop_holding_signals();
    }
    if (!report_processes(job, status))
        return NVPROF_FAILURE;
    if (!run->plan.temporary && job->profile_count) {
        if (!run_publish(run, status))
            return NVPROF_FAILURE;
        announce_file(job, run_recording_path(run));
    }
    if (*run->failure.message) {
        status_set(status, "%.400s; later events were dropped", run->failure.message);
        return NVPROF_FAILURE;
    }
    if (run->timed_out || (!run->child.exit_signal && !run->child.exit_code))
        return 0;
    if (run->child.exit_signal) {
        status_set(status, "Application received signal %d", run->child.exit_signal);
        return NVPROF_SIGNALLED;
    }
    status_set(status, "Application returned non-zero code %d", run->child.exit_code);
    return NVPROF_PROGRAM_FAILED;
}

static int perform(Job *job, Status *status) {
    const NvprofOptions *options = &job->options;
    if (options->help)
        nvprof_print_help();
    if (options->version)
        puts("nvprof: warpmeter " WARPMETER_VERSION
             ", which takes the command line of NVIDIA's nvprof");
    if (options->help || options->version)
        return 0;
    select_main_log(job);
    int code = 0;
    if (options->query_metrics || options->query_events)
        code = nvprof_query(options, options->log ? job->log.out : stdout, status);
    else
        code = options->import ? import(job, status) : profile(job, status);
    if (code)
        select_main_log(job);
    return code;
}

int nvprof_main(char **words) {
    Job job = {.log.options = &job.options};
    Status status = {0};
    int code = nvprof_options_parse(&job.options, words, &status);
    code = code ? code : perform(&job, &status);
    if (code)
        nvprof_log_error(&job.log, status.message);
    nvprof_log_close(&job.log);
    if (*job.log.failure.message) {
        nvprof_log_error(&job.log, job.log.failure.message);
        code = code ? code : NVPROF_FAILURE;
    }
    for (size_t i = 0; i < job.profile_count; i++)
        nvprof_clear(&job.profiles[i]);
    free(job.profiles);
    recording_close(&job.recording);
    run_clear(&job.run);
    buffer_clear(&job.command);
    nvprof_options_clear(&job.options);
    return code;
}

const Command nvprof_command = {
    .name = "nvprof",
    .summary = "Run a program with nvprof's options, and print nvprof's tables",
};
