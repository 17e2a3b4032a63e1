/* warpmeter doctor */
#include "cli/doctor.h"

#include <dlfcn.h>

#include "arch/arch.h"
#include "cli/arguments.h"
#include "cli/doctor_checkup.h"
#include "cli/output.h"
#include "cli/ssh.h"
#include "cuda/driver.h"
#include "os/host.h"
#include "os/objects.h"

#define MAX_GPUS 256
#define MAX_PAGE_WIDTH 100

static bool read_gpu(Gpu *gpu, int device, bool repeats_test) {
    int major = 0, minor = 0, sm_count = 0;
    if (driver.cuDeviceGetAttribute(&major, CU_DEVICE_COMPUTE_CAPABILITY_MAJOR, device) !=
        CUDA_SUCCESS)
        return false;
    driver.cuDeviceGetAttribute(&minor, CU_DEVICE_COMPUTE_CAPABILITY_MINOR, device);
    driver.cuDeviceGetAttribute(&sm_count, CU_DEVICE_MULTIPROCESSOR_COUNT, device);
    *gpu = (Gpu){.sm = (unsigned)(major * 10 + minor), .sm_count = (unsigned)sm_count};
    driver.cuDeviceGetName(gpu->name, sizeof gpu->name - 1, device);
    const Arch *arch = arch_find(gpu->sm);
    gpu->family = arch ? arch->family : "";
    gpu->rewritable = arch && arch->rewritable;
    if (gpu->rewritable)
        gpu->self_test = self_test_device(device, repeats_test);
    return true;
}

static void read_driver(Checkup *checkup, bool repeats_test) {
    DriverFacts *facts = &checkup->driver;
    LoadedObject library;
    if (!host_can_load_library("libcuda.so.1")) {
        status_set(&facts->load_error, "%s", dlerror());
        return;
    }
    if (!driver_bind_loaded() || !object_find(driver_symbol("cuInit"), &library)) {
        status_set(&facts->load_error, "libcuda.so.1 has no cuInit");
        return;
    }
    path_format(facts->library, "%s", library.path);
    driver.cuDriverGetVersion(&facts->version);
    facts->init_result = driver.cuInit(0);
    if (facts->init_result) {
        snprintf(facts->init_error, sizeof facts->init_error, "%s",
                 driver_error_name(facts->init_result));
        return;
    }
    Gpu gpu;
    for (int device = 0; device < MAX_GPUS && read_gpu(&gpu, device, repeats_test); device++)
        buffer_append(&checkup->gpus, &gpu, sizeof gpu);
}

static bool examine_here(const Arguments *arguments, bool json, uint64_t width, Status *status) {
    if (arguments_value(arguments, OPTION_ENV))
        return status_fail(status, "--env is for --ssh; here, set the variable before 'warpmeter'");
    if (!ssh_stay_here(arguments, status))
        return false;
    Checkup checkup = {0};
    system_read(&checkup.system);
    read_driver(&checkup, arguments_value(arguments, OPTION_SELF_TEST) != NULL);
    checkup_conclude(&checkup);
    bool whole = !(checkup.system.groups.failed || checkup.system.nodes.failed ||
                   checkup.gpus.failed || checkup.problems.failed) ||
                 status_no_memory(status);
    Page page = output_page(stdout, width);
    if (width == WIDTH_AUTOMATIC && page.width > MAX_PAGE_WIDTH)
        page.width = MAX_PAGE_WIDTH;
    if (whole && json)
        checkup_write_json(&checkup, stdout);
    else if (whole)
        checkup_write_text(&checkup, &page);
    system_clear(&checkup.system);
    buffer_clear(&checkup.gpus);
    buffer_clear(&checkup.problems);
    return whole;
}

static bool run_there(Remote *remote, const Arguments *arguments, Status *status) {
    Words words = {0};
    words_add(&words, doctor_command.name);
    for (size_t i = 0; i < BUFFER_COUNT(&arguments->options, GivenOption); i++) {
        const GivenOption *given = &BUFFER_ITEMS(&arguments->options, GivenOption)[i];
        OptionId id = given->option->id;
        if (id == OPTION_SSH || id == OPTION_REMOTE_DIR || id == OPTION_ENV)
            continue;
        text_format(&words.text, "--%s%s", given->option->name, given->option->value ? "=" : "");
        words_add(&words, given->value);
    }
    /* The target sees the terminal, but not the user's wishes for it. */
    if (!output_page(stdout, WIDTH_AUTOMATIC).colour)
        words_add(&remote->variables, "NO_COLOR=1");
    Launch launch = {"", words_list(&remote->variables), words_list(&words), false};
    Ending ending = {0};
    bool ran = ((launch.variables && launch.arguments) || status_no_memory(status)) &&
               remote_connect(remote, status) &&
               client_start(&remote->connection, &launch, &ending, status);
    words_clear(&words);
    return ran && (!ending.code || status_fail(status, "doctor on %.200s ended with %s %d",
                                               address_host(&remote->address),
                                               ending.signal ? "signal" : "exit code",
                                               ending.signal ? ending.signal : ending.code));
}

static int run_doctor(const Arguments *arguments, Status *status) {
    int json = 0;
    uint64_t width;
    if (!arguments_choice(arguments, OPTION_FORMAT, &json, status) ||
        !output_parse_width(arguments, &width, status))
        return EXIT_BAD_INPUT;
    if (arguments_operand_count(arguments)) {
        status_set(status, "unexpected argument '%s'; for another machine, give --ssh HOST",
                   arguments_operands(arguments)[0]);
        return EXIT_BAD_INPUT;
    }
    if (!arguments_value(arguments, OPTION_SSH))
        return examine_here(arguments, json, width, status) ? 0 : EXIT_BAD_INPUT;
    Remote remote;
    bool ran = remote_init(&remote, arguments, status) && run_there(&remote, arguments, status);
    return remote_finish(&remote, ran ? 0 : EXIT_BAD_INPUT, status);
}

const Command doctor_command = {
    .name = "doctor",
    .summary = "Show what works on this machine, and the fix for what does not",
    .usage = "[OPTIONS]",
    .description = "Shows the system, the driver, the GPUs and their self-test, access to the "
                   "device nodes and to NVIDIA's counters, and which commands work here. It needs "
                   "no GPU and no root, and exits 0 whatever it finds.",
    .options =
        (const Option[]){
            {OPTION_FORMAT, 0, "format", "table|json", "The format (default: table)"},
            {OPTION_SELF_TEST, 0, "self-test", NULL,
             "Run each GPU's self-test, even if it is not needed or its result is remembered"},
            SSH_OPTIONS("Examine"),
            ENV_OPTION,
            WIDTH_OPTION,
            {0},
        },
    .examples =
        (const Example[]){
            {"warpmeter doctor", "This machine"},
            {"warpmeter doctor --ssh dev@orin", "A Jetson, with nothing installed on it"},
            {0},
        },
    .run = run_doctor,
};
