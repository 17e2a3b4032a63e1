#include "cli/ssh_worker.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/output.h"
#include "os/host.h"
#include "os/signals.h"

/* The command as the user gave it follows, then the metrics and the settings. */
typedef struct {
    uint64_t timeout_ms;
    uint64_t has_metrics;
} PlanHeader;

void worker_encode_plan(Run *run, Buffer *encoded) {
    const RunPlan *plan = &run->plan;
    BUFFER_PUSH(encoded, PlanHeader, plan->timeout_ms, plan->metrics != NULL);
    buffer_append_string(encoded, run_command(run));
    buffer_append_string(encoded, plan->metrics ? plan->metrics : "");
    settings_encode(&plan->settings, encoded);
}

static bool decode_plan(Span encoded, Run *run, Status *status) {
    PlanHeader header;
    const char *command = span_string(encoded, sizeof header);
    size_t offset = sizeof header + (command ? strlen(command) + 1 : 0);
    const char *metrics = span_string(encoded, offset);
    offset += metrics ? strlen(metrics) + 1 : 0;
    Span settings;
    if (!command || !metrics || !span_read(encoded, 0, &header, sizeof header) ||
        !span_slice(encoded, offset, encoded.size - offset, &settings))
        return status_fail(status, "the plan of the run is damaged");
    text_add(&run->command, command);
    run->plan.timeout_ms = header.timeout_ms;
    run->plan.metrics = header.has_metrics ? metrics : NULL;
    return settings_decode(settings, &run->plan.settings, status);
}

bool worker_decode_outcome(Span encoded, Outcome *outcome) {
    if (encoded.size != sizeof *outcome || !span_read(encoded, 0, outcome, sizeof *outcome))
        return false;
    outcome->status.message[sizeof outcome->status.message - 1] = 0;
    outcome->failure.message[sizeof outcome->failure.message - 1] = 0;
    outcome->program[sizeof outcome->program - 1] = 0;
    return outcome->written;
}

static void record(const char *folder, char **program, Outcome *outcome) {
    char path[PATH_SIZE];
    Buffer output = {0};
    for (const char *at = folder; *at; at++)
        buffer_append(&output, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1);
    text_add(&output, "/" WORKER_RECORDING_FILE);
    Run run = {.plan = {.program = program, .output = text_string(&output)}};
    Span plan = {0};
    Status *status = &outcome->status;
    path_format(path, "%s/" WORKER_PLAN_FILE, folder);
    outcome->code = file_map(path, &plan, status) && decode_plan(plan, &run, status)
                        ? run_record(&run, status)
                        : EXIT_OWN_FAILURE;
    if (!outcome->code && !run_publish(&run, status))
        outcome->code = EXIT_OWN_FAILURE;
    outcome->pid = run.child.pid;
    outcome->exit_code = run.child.exit_code;
    outcome->exit_signal = run.child.exit_signal;
    outcome->timed_out = run.timed_out;
    outcome->interrupted = run.child.interrupted;
    outcome->worked = run.worked;
    outcome->lacks_driver = !run.worked && !host_can_load_library("libcuda.so.1");
    outcome->failure = run.failure;
    run_clear(&run);
    file_unmap(plan);
    buffer_clear(&output);
}

int worker_main(char **words) {
    if (!words[0] || !words[1])
        return EXIT_BAD_INPUT;
    signals_take_as_typed(getppid());
    char program[PATH_SIZE], path[PATH_SIZE];
    path_expand_home(program, words[1], getenv("HOME"));
    words[1] = program;
    Outcome outcome;
    memset(&outcome, 0, sizeof outcome);
    outcome.written = true;
    snprintf(outcome.program, sizeof outcome.program, "%.255s", path_base_name(program));
    record(words[0], words + 1, &outcome);
    path_format(path, "%s/" WORKER_OUTCOME_FILE, words[0]);
    FILE *file = fopen(path, "r+e");
    bool written = file && fwrite(&outcome, sizeof outcome, 1, file) == 1;
    if (file && fclose(file) == 0 && written)
        return 0;
    output_message("cannot write '%s': %s", path, strerror(errno));
    return EXIT_OWN_FAILURE;
}
