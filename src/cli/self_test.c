/* Deciding whether to run the self-test, and remembering its verdict. */
#include "cli/self_test.h"

#include <inttypes.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/intern.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/self_test_parts.h"
#include "cli/session.h"
#include "cuda/device.h"
#include "os/errand.h"
#include "os/host.h"
#include "os/user_cache.h"
#include "wire/self_test.h"

#define PASSED "passed\n"
#define FAILED "failed: "
#define LOCK_STEP_MS 50

typedef struct {
    const DeviceIdentity *device;
    bool force;
    bool speaks;
    int cancel;
} Request;

typedef struct {
    uint64_t key;
    SelfTestResult result;
} Known;

static bool is_under_test;

static bool is_variable(const char *setting, const char *name) {
    return strncmp(setting, name, strlen(name)) == 0 && setting[strlen(name)] == '=';
}

/* Ours, but for what the program has changed. Its libcuda may need libraries from beside it. */
static void list_environment(const DeviceIdentity *device, Buffer *search_path, Buffer *list) {
    for (char **setting = environ; *setting; setting++) {
        bool replaced = is_variable(*setting, "CUDA_FORCE_PTX_JIT");
        for (size_t i = 0; i < DEVICE_VARIABLES; i++)
            replaced |= is_variable(*setting, device_variable_names[i]);
        if (!replaced)
            BUFFER_PUSH(list, const char *, *setting);
    }
    text_format(search_path, "LD_LIBRARY_PATH=%.*s",
                (int)(path_base_name(device->library) - device->library), device->library);
    for (size_t i = 0; i < DEVICE_VARIABLES; i++) {
        const char *setting = device->variables[i];
        if (is_variable(setting, "LD_LIBRARY_PATH") && strchr(setting, '=')[1])
            text_format(search_path, ":%s", strchr(setting, '=') + 1);
        else if (*setting && !is_variable(setting, "LD_LIBRARY_PATH"))
            BUFFER_PUSH(list, const char *, setting);
    }
    BUFFER_PUSH(list, const char *, text_string(search_path));
    BUFFER_PUSH(list, const char *, NULL);
}

static SelfTestResult run(const Request *request, char *program) {
    const DeviceIdentity *device = request->device;
    if (request->speaks)
        output_message("testing warpmeter's probes on this %s (sm_%u); this takes a few seconds, "
                       "the first time",
                       device->name, device->sm);
    char ordinal[16], sm[16];
    snprintf(ordinal, sizeof ordinal, "%d", device->ordinal);
    snprintf(sm, sizeof sm, "%u", device->sm);
    char *arguments[] = {program, SELF_TEST_WORD, (char *)device->library, ordinal, sm, NULL};
    Buffer search_path = {0}, environment = {0};
    list_environment(device, &search_path, &environment);
    Errand errand = {arguments, BUFFER_ITEMS(&environment, char *), self_test_limit_ms(),
                     request->cancel};
    SelfTestResult result = {SELF_TEST_UNDECIDED, false, {"out of memory"}}, answer;
    ErrandEnd end = search_path.failed || environment.failed
                        ? ERRAND_UNANSWERED
                        : errand_run(&errand, &answer, sizeof answer, &result.reason);
    if (end == ERRAND_ANSWERED)
        result = answer;
    else if (end == ERRAND_LATE)
        result = (SelfTestResult){SELF_TEST_FAILED, false, {"it hung, and could not be stopped"}};
    buffer_clear(&search_path);
    buffer_clear(&environment);
    return result;
}

/* GPUs of one model share a verdict. */
static void add_key(Buffer *key, const DeviceIdentity *device, const char *program,
                    const char *agent) {
    text_format(key, "gpu: %s, sm_%u\n", device->name, device->sm);
    text_format(key, "driver: %d, %s, %016" PRIx64 "\n", device->driver_version, device->library,
                file_revision(device->library));
    text_format(key, "warpmeter: " WARPMETER_VERSION ", %016" PRIx64 ", %016" PRIx64 "\n",
                file_revision(program), file_revision(agent));
}

/* The file is the key, then a line for the verdict. Anything else counts for nothing. */
static bool recall(CacheFile file, const char *key, SelfTestResult *result) {
    char text[2 * PATH_SIZE];
    cache_file_read(file, text, sizeof text);
    if (strncmp(text, key, strlen(key)) != 0)
        return false;
    const char *line = text + strlen(key);
    *result = (SelfTestResult){.verdict = SELF_TEST_PASSED, .remembered = true};
    if (text_equal(line, PASSED))
        return true;
    if (strncmp(line, FAILED, strlen(FAILED)) != 0 || line[strlen(line) - 1] != '\n')
        return false;
    line += strlen(FAILED);
    result->verdict = SELF_TEST_FAILED;
    status_set(&result->reason, "%.*s", (int)strlen(line) - 1, line);
    return true;
}

static void remember(CacheFile file, const char *key, const SelfTestResult *result) {
    Buffer text = {0};
    if (result->verdict == SELF_TEST_PASSED)
        text_format(&text, "%s" PASSED, key);
    else
        text_format(&text, "%s" FAILED "%s\n", key, result->reason.message);
    cache_file_write(file, text_string(&text));
    buffer_clear(&text);
}

/* Of several warpmeters that start together, as under mpirun, one runs the test. */
static SelfTestResult recall_or_run(const Request *request, const char *key, char *program) {
    char name[32];
    snprintf(name, sizeof name, "%016" PRIx64, hash_of(key_of_string(key)));
    CacheFile file = cache_file_open("self-test", name);
    uint64_t deadline = host_clock_ms() + self_test_limit_ms();
    while (!cache_file_try_lock(file) && host_clock_ms() < deadline &&
           !errand_is_cancelled(request->cancel, LOCK_STEP_MS))
        continue;
    SelfTestResult result;
    if (request->force || !recall(file, key, &result)) {
        result = run(request, program);
        if (result.verdict != SELF_TEST_UNDECIDED)
            remember(file, key, &result);
    }
    cache_file_close(file);
    return result;
}

/* A process keeps its results too, for want of a cache, or of a verdict. */
static SelfTestResult decide(const Request *request) {
    static Buffer known;
    SelfTestResult result = {SELF_TEST_UNDECIDED, false, {"warpmeter cannot find its own program"}};
    char program[PATH_SIZE], agent[PATH_SIZE];
    if (!host_executable_path(program) || !session_find_agent(agent, &result.reason))
        return result;
    Buffer key = {0};
    add_key(&key, request->device, program, agent);
    uint64_t hash = hash_of(key_of_string(text_string(&key)));
    const Known *found = NULL;
    for (size_t i = 0; i < BUFFER_COUNT(&known, Known); i++)
        if (BUFFER_ITEMS(&known, Known)[i].key == hash)
            found = &BUFFER_ITEMS(&known, Known)[i];
    if (key.failed) {
        status_set(&result.reason, "out of memory");
    } else if (found) {
        result = found->result;
    } else {
        result = recall_or_run(request, text_string(&key), program);
        BUFFER_PUSH(&known, Known, hash, result);
    }
    buffer_clear(&key);
    return result;
}

SelfTestResult self_test_device(int device, bool force) {
    DeviceIdentity identity;
    device_identify(device, &identity);
    const Arch *arch = arch_find(identity.sm);
    SelfTestResult result = {.verdict = SELF_TEST_NOT_NEEDED};
    if (!arch || !arch->rewritable) {
        result.verdict = SELF_TEST_FAILED;
        status_set(&result.reason, "this version cannot add probes on sm_%u GPUs", identity.sm);
    } else if (force || !arch->run_on_hardware || self_test_is_forced()) {
        result = decide(&(Request){&identity, force, false, -1});
    }
    return result;
}

static void answer_agent(void *request, void *answer, int cancel) {
    DeviceIdentity *device = request;
    device->name[sizeof device->name - 1] = device->library[PATH_SIZE - 1] = 0;
    for (size_t i = 0; i < DEVICE_VARIABLES; i++)
        device->variables[i][PATH_SIZE - 1] = 0;
    if (is_under_test)
        return;
    SelfTestResult result = decide(&(Request){device, false, true, cancel});
    if (result.verdict != SELF_TEST_PASSED)
        status_set(answer,
                   "the self-test of warpmeter's probes %s on this sm_%u GPU, so only 'warpmeter "
                   "time' works, by events: %.300s; 'warpmeter doctor --self-test' tries again",
                   result.verdict == SELF_TEST_FAILED ? "failed" : "could not run", device->sm,
                   result.reason.message);
}

static Desk desk = {
    .request_size = sizeof(DeviceIdentity), .answer_size = sizeof(Status), .answer = answer_agent};

/* Should this fail, an agent that needs an answer says so, and makes no twins. */
void self_test_start_serving(const char *folder) {
    char path[PATH_SIZE];
    Status ignored;
    path_format(path, "%s/" WIRE_SELF_TEST_FILE, folder);
    desk_open(&desk, path, &ignored);
}

void self_test_stop_serving(void) {
    desk_close(&desk);
}

/* LIBCUDA ORDINAL SM starts the process that judges. It adds a file for the one that it profiles.
 */
int self_test_main(char **words) {
    if (!words[0] || !words[1] || !words[2] || (words[3] && words[4])) {
        output_message("to run the self-test, use 'warpmeter doctor --self-test'");
        return EXIT_BAD_INPUT;
    }
    if (words[3])
        return self_test_run_kernels(words[0], (int)strtol(words[1], NULL, 10),
                                     (unsigned)strtoul(words[2], NULL, 10), words[3]);
    is_under_test = true;
    errand_accept();
    SelfTestResult result = self_test_judge(words);
    return errand_answer(KEY_OF(result)) ? 0 : EXIT_OWN_FAILURE;
}
