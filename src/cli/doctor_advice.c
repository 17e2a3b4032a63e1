/* What the facts mean for the user, and the fix for each problem. */
#include <stdlib.h>

#include "cli/doctor_checkup.h"
#include "cli/session.h"

#define OLDEST_DRIVER 10020

/* Fill in its text and its fix at once. */
static Problem *add_problem(Checkup *checkup, const char *id) {
    static Problem lost;
    Problem *problem = buffer_extend(&checkup->problems, sizeof *problem);
    problem = problem ? problem : &lost;
    problem->id = id;
    return problem;
}

static void add_plain_problem(Checkup *checkup, const char *id, const char *text, const char *fix) {
    Problem *problem = add_problem(checkup, id);
    status_set(&problem->text, "%s", text);
    status_set(&problem->fix, "%s", fix);
}

static void advise_joining(const System *system, const DeviceNode *node, Status *fix) {
    const Group *group = &node->group;
    if (!group->id || (node->mode & 060) != 060)
        status_set(
            fix,
            "Its mode is %04o, so no ordinary group can use it. An administrator can change "
            "that with a udev rule, or until the next boot: sudo chgrp video %s && sudo chmod "
            "660 %s",
            node->mode, node->path, node->path);
    else if (text_equal(system->container, "Podman"))
        status_set(fix, "Start the container with the host's groups: --group-add keep-groups");
    else if (*system->container)
        status_set(fix, "Start the container with the host's group: --group-add %u", group->id);
    else if (group->lists_user)
        status_set(
            fix, "You were added to the group %s after this login. Log in again, or run: newgrp %s",
            group->name, group->name);
    else
        status_set(fix,
                   "Have an administrator run this once, then log in again: sudo usermod -aG %s %s",
                   group->name, *system->user ? system->user : "$USER");
}

/* One problem for each group. Returns whether there is any. */
static bool check_nodes(Checkup *checkup) {
    const DeviceNode *nodes = BUFFER_ITEMS(&checkup->system.nodes, DeviceNode);
    bool any = false;
    for (size_t i = 0; i < BUFFER_COUNT(&checkup->system.nodes, DeviceNode); i++) {
        bool blocks = !nodes[i].usable && !nodes[i].for_profilers;
        for (size_t n = 0; blocks && n < i; n++)
            blocks =
                nodes[n].usable || nodes[n].for_profilers || nodes[n].group.id != nodes[i].group.id;
        if (!blocks)
            continue;
        any = true;
        Problem *problem = add_problem(checkup, "device-permission");
        status_set(&problem->text, "You cannot open %s, of the group %s, which CUDA needs.",
                   nodes[i].path, nodes[i].group.name);
        advise_joining(&checkup->system, &nodes[i], &problem->fix);
    }
    return any;
}

static const char *advise_container(const System *system) {
    if (text_equal(system->container, "Apptainer"))
        return "Start the container with --nv.";
    if (text_equal(system->container, "Kubernetes"))
        return "Ask for a GPU in the pod's resources: limits: {nvidia.com/gpu: 1}";
    if (text_equal(system->container, "Podman"))
        return "Start the container with --device nvidia.com/gpu=all.";
    return system->is_jetson ? "Start the container with --runtime nvidia."
                             : "Start the container with --gpus all; its host needs the NVIDIA "
                               "Container Toolkit.";
}

static const char *advise_installing(const System *system) {
    if (system->wsl == 1)
        return "WSL 1 has no GPU. In Windows, run: wsl --set-version DISTRIBUTION 2";
    if (*system->container)
        return advise_container(system);
    if (system->wsl)
        return "Install NVIDIA's driver in Windows, and none inside WSL; then run 'wsl --update'. "
               "If /usr/lib/wsl/lib has libcuda.so.1, add that folder to LD_LIBRARY_PATH.";
    if (system->is_jetson)
        return "Have an administrator install JetPack's driver: sudo apt install nvidia-l4t-cuda";
    if (system->has_nouveau)
        return "The nouveau driver has the GPU, and cannot run CUDA. Have an administrator install "
               "NVIDIA's driver in its place, and reboot.";
    if (*system->module_version)
        return "The kernel module is loaded, so only its library is missing. Add the folder of "
               "libcuda.so.1 to LD_LIBRARY_PATH, or have the driver's package installed whole.";
    if (system->pci_gpus)
        return "This machine has an NVIDIA GPU. Have an administrator install its driver (on "
               "Ubuntu: sudo ubuntu-drivers install), and reboot.";
    return "This machine shows no NVIDIA GPU. Run programs on one that has, with --ssh HOST; on a "
           "cluster, start a job on a GPU node.";
}

static const char *advise_starting(const Checkup *checkup) {
    const System *system = &checkup->system;
    switch (checkup->driver.init_result) {
    case 34:
        return "That library is the toolkit's stub, which is only for linking. Take its folder out "
               "of LD_LIBRARY_PATH.";
    case 802:
        return "On a machine with NVSwitch, have an administrator start nvidia-fabricmanager.";
    case 803:
    case 804:
        return "The library does not suit the kernel module. After a driver update, reboot; "
               "otherwise take any cuda/compat folder out of LD_LIBRARY_PATH.";
    default:
        break;
    }
    if (getenv("CUDA_VISIBLE_DEVICES"))
        return "CUDA_VISIBLE_DEVICES is set, and may hide every GPU. Unset it, or name a GPU that "
               "exists.";
    if (*system->container)
        return advise_container(system);
    if (!system->is_jetson && !*system->module_version && !system->wsl && system->pci_gpus)
        return "NVIDIA's kernel module is not loaded. Have an administrator run 'sudo modprobe "
               "nvidia'; if that fails, see to Secure Boot, or build the module for this kernel.";
    if (!system->is_jetson && !*system->module_version)
        return advise_installing(system);
    return "Check that a CUDA program runs for this user without warpmeter. After a suspend, or a "
           "fault of the GPU, a reboot helps.";
}

/* Returns why no program can run, or NULL. */
static const char *check_driver(Checkup *checkup) {
    const DriverFacts *driver = &checkup->driver;
    /* A driver that starts has all the nodes that it needs. */
    bool denied = !checkup->gpus.size && check_nodes(checkup);
    if (!*driver->library) {
        Problem *problem = add_problem(checkup, "no-driver");
        status_set(&problem->text, "No CUDA driver was found (%.400s).",
                   driver->load_error.message);
        status_set(&problem->fix, "%s", advise_installing(&checkup->system));
        return "there is no CUDA driver";
    }
    if (!checkup->gpus.size) {
        Problem *problem = add_problem(checkup, "driver-failed");
        if (driver->init_result)
            status_set(&problem->text, "The CUDA driver did not start: cuInit returned %d (%s).",
                       driver->init_result, driver->init_error);
        else
            status_set(&problem->text, "The CUDA driver shows no GPU.");
        status_set(&problem->fix, "%s",
                   denied ? "Get access to the device nodes, as above." : advise_starting(checkup));
        return "the CUDA driver gives no GPU";
    }
    if (driver->version >= OLDEST_DRIVER)
        return NULL;
    add_plain_problem(
        checkup, "old-driver", "The driver is older than CUDA 10.2.",
        "Have it updated to release 440 or later; on a Jetson, to JetPack 4.4 or later.");
    return "the driver is too old";
}

static const char *check_installation(Checkup *checkup) {
    const char *obstacle = NULL;
    char path[PATH_SIZE];
    Status status;
    if (!session_find_agent(path, &status)) {
        obstacle = "warpmeter's agent is missing";
        add_plain_problem(checkup, "no-agent", "The library that warpmeter preloads is missing.",
                          "Keep warpmeter's bin and lib folders together, or install it again.");
    }
    if (folder_create_private(path, &status)) {
        folder_remove(path);
    } else {
        obstacle = "there is no temporary folder";
        add_plain_problem(checkup, "no-temporary-folder", "No temporary folder can be created.",
                          "Set TMPDIR to a writable folder with a short path.");
    }
    const char *tool = getenv("NVTX_INJECTION64_PATH");
    if (tool && *tool)
        add_plain_problem(
            checkup, "nvtx-taken",
            "NVTX_INJECTION64_PATH names another tool, so warpmeter sees no NVTX range.",
            "Unset it.");
    return obstacle;
}

/* Returns whether its kernels can take probes. */
static bool check_gpu(Checkup *checkup, const Gpu *gpu, size_t ordinal) {
    SelfTestVerdict verdict = gpu->self_test.verdict;
    if (gpu->rewritable && verdict != SELF_TEST_FAILED && verdict != SELF_TEST_UNDECIDED)
        return true;
    if (!gpu->rewritable) {
        Problem *problem = add_problem(checkup, "unsupported-gpu");
        status_set(&problem->text,
                   "warpmeter has no probes for GPU %zu (sm_%u), so it only times there.", ordinal,
                   gpu->sm);
        status_set(&problem->fix, "%s",
                   gpu->sm < 70 ? "To count or trace, use a GPU from Volta (sm_70) on."
                                : "Look for a newer warpmeter.");
        return false;
    }
    bool failed = verdict == SELF_TEST_FAILED;
    Problem *problem = add_problem(checkup, failed ? "self-test-failed" : "self-test-undecided");
    status_set(&problem->text,
               "The self-test %s on GPU %zu, so warpmeter only times there: %.350s.",
               failed ? "failed" : "could not run", ordinal, gpu->self_test.reason.message);
    status_set(&problem->fix, "Run 'warpmeter doctor --self-test' while the GPU is idle. If it "
                              "ends the same way, report a bug with this output.");
    return false;
}

static void add_unlock(Counters *counters, const char *text) {
    status_set(&counters->unlocks[counters->unlock_count++], "%s", text);
}

/* One that is denied, if there is such a one. */
static const DeviceNode *find_profiler_node(const System *system) {
    const DeviceNode *nodes = BUFFER_ITEMS(&system->nodes, DeviceNode), *seen = NULL;
    for (size_t i = 0; i < BUFFER_COUNT(&system->nodes, DeviceNode); i++)
        if (nodes[i].for_profilers && (!seen || (seen->usable && !nodes[i].usable)))
            seen = &nodes[i];
    return seen;
}

static void judge_jetson_counters(const System *system, Counters *counters) {
    const DeviceNode *seen = find_profiler_node(system);
    if (!seen) {
        status_set(&counters->reason, "the GPU's profiling nodes are not in /dev");
    } else if (seen->usable) {
        counters->state = system->uid ? "unknown" : "open";
        status_set(&counters->reason, "you can open the GPU's profiling nodes%s",
                   system->uid ? ", but NVIDIA documents only root" : "");
    } else {
        counters->state = "restricted";
        status_set(&counters->reason, "you cannot open %s", seen->path);
    }
    if (!seen || system->uid)
        add_unlock(counters,
                   *system->container
                       ? "Run NVIDIA's tool as root, in a container started with --privileged."
                       : "Run NVIDIA's tool with sudo, as NVIDIA documents.");
    if (seen && !seen->usable && seen->group.id && (seen->mode & 060) == 060 && !*system->container)
        status_set(
            &counters->unlocks[counters->unlock_count++],
            "Joining the nodes' group may do, though NVIDIA does not document it: sudo usermod "
            "-aG %s %s",
            seen->group.name, *system->user ? system->user : "$USER");
}

static void judge_counters(const System *system, Counters *counters) {
    counters->state = "unknown";
    if (system->wsl) {
        status_set(&counters->reason, "Windows decides, and that cannot be read from here");
        add_unlock(counters,
                   "In NVIDIA's Control Panel: Developer, Manage GPU Performance Counters, "
                   "allow access to all users.");
    } else if (system->is_jetson && (system->admin_only < 0 || find_profiler_node(system))) {
        judge_jetson_counters(system, counters);
    } else if (system->admin_only < 0) {
        status_set(&counters->reason, "NVIDIA's kernel module shows no setting here");
    } else if (!system->admin_only || system->may_count) {
        counters->state = "open";
        status_set(&counters->reason, system->admin_only
                                          ? "RmProfilingAdminOnly is 1, but you have the capability"
                                          : "RmProfilingAdminOnly is 0");
    } else {
        counters->state = "restricted";
        status_set(&counters->reason,
                   "RmProfilingAdminOnly is 1, so NVIDIA's tools give ERR_NVGPUCTRPERM");
        add_unlock(counters, *system->container
                                 ? "Run as root in a container that is not rootless, started with "
                                   "--cap-add SYS_ADMIN."
                                 : "Run NVIDIA's tool with sudo.");
        status_set(
            &counters->unlocks[counters->unlock_count++],
            "For all users: %sput 'options nvidia NVreg_RestrictProfilingToAdminUsers=0' in a "
            ".conf file in /etc/modprobe.d, rebuild the initramfs, and reboot.",
            *system->container ? "on the container's host, " : "");
    }
}

static void judge_modes(Checkup *checkup, const char *obstacle, size_t probed) {
    static const struct {
        const char *name;
        bool runs_program, needs_probes;
    } modes[] = {{"count", true, true},
                 {"time", true, false},
                 {"trace", true, true},
                 {"report", false, false},
                 {"inspect", false, false}};
    _Static_assert(COUNT_OF(modes) == COUNT_OF(checkup->modes), "a verdict for each");
    size_t gpus = BUFFER_COUNT(&checkup->gpus, Gpu);
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        ModeVerdict *mode = &checkup->modes[i];
        mode->name = modes[i].name;
        mode->works = !modes[i].runs_program || (!obstacle && (probed || !modes[i].needs_probes));
        if (!modes[i].runs_program || (!obstacle && probed == gpus))
            continue;
        if (!mode->works)
            status_set(&mode->note, "%s", obstacle ? obstacle : "no GPU here can take probes");
        else if (modes[i].needs_probes)
            status_set(&mode->note, "on %zu of the %zu GPUs", probed, gpus);
        else
            status_set(&mode->note, "%sby events, which overstate by some microseconds",
                       probed ? "on some GPUs " : "");
    }
}

void checkup_conclude(Checkup *checkup) {
    const char *of_driver = check_driver(checkup), *of_installation = check_installation(checkup);
    size_t probed = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&checkup->gpus, Gpu); i++)
        probed += check_gpu(checkup, &BUFFER_ITEMS(&checkup->gpus, Gpu)[i], i);
    judge_counters(&checkup->system, &checkup->counters);
    judge_modes(checkup, of_driver ? of_driver : of_installation, probed);
}
