#include "cli/doctor_system.h"

#include <glob.h>
#include <gnu/libc-version.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/text.h"
#include "os/file.h"

#define CAPABILITY_DAC_OVERRIDE 1
#define CAPABILITY_SYS_ADMIN 21
#define CAPABILITY_PERFMON 38
#define NVIDIA_PCI_VENDOR "0x10de"
#define DISPLAY_PCI_CLASS "0x03"
#define SET_TEXT(field, text) snprintf(field, sizeof(field), "%.*s", (int)sizeof(field) - 1, text)

/* The first whose L4T release starts so. */
static const struct {
    const char *l4t, *jetpack;
} jetpacks[] = {
    {"32.4.4", "4.4.1"}, {"32.4.", "4.4"},   {"32.5.", "4.5"},    {"32.6.", "4.6"},
    {"32.7.", "4.6.x"},  {"32.", "4.x"},     {"35.1.", "5.0.2"},  {"35.2.", "5.1"},
    {"35.3.", "5.1.1"},  {"35.4.", "5.1.2"}, {"35.5.", "5.1.3"},  {"35.6.", "5.1.x"},
    {"35.", "5.x"},      {"34.", "5.0"},     {"36.2.", "6.0"},    {"36.3.", "6.0"},
    {"36.4.0", "6.1"},   {"36.4.3", "6.2"},  {"36.4.4", "6.2.1"}, {"36.", "6.x"},
    {"38.2.", "7.0"},    {"38.4.", "7.1"},   {"39.2.", "7.2"},
};

static const struct {
    const char *pattern;
    bool for_profilers, only_jetson;
} node_patterns[] = {
    {"/dev/nvidiactl", false, false},
    {"/dev/nvidia[0-9]*", false, false},
    {"/dev/nvidia-uvm", false, false},
    {"/dev/dxg", false, false},
    {"/dev/nvmap", false, false},
    {"/dev/nvhost-{ctrl,gpu,as-gpu,ctrl-gpu,tsg-gpu}", false, false},
    {"/dev/nvgpu/igpu*/{power,ctrl,as,channel,tsg}", false, false},
    {"/dev/dri/renderD128", false, true},
    {"/dev/nvhost-{dbg,prof*,ctxsw}-gpu", true, false},
    {"/dev/nvgpu/igpu*/{dbg,prof*,ctxsw}", true, false},
};

/* The first file that exists and, unless the text is NULL, has it. */
static const struct {
    const char *path, *text, *kind;
} container_signs[] = {
    {"/.singularity.d", NULL, "Apptainer"},
    {"/run/secrets/kubernetes.io", NULL, "Kubernetes"},
    {"/proc/1/cgroup", "kubepods", "Kubernetes"},
    {"/run/.containerenv", NULL, "Podman"},
    {"/.dockerenv", NULL, "Docker"},
    {"/proc/1/cgroup", "docker", "Docker"},
    {"/run/systemd/container", "lxc", "LXC"},
    {"/run/systemd/container", "nspawn", "systemd-nspawn"},
};

static const char *root(void) {
    const char *folder = getenv(SYSTEM_ROOT_VARIABLE);
    return folder ? folder : "";
}

static FILE *open_file(const char *name) {
    char path[PATH_SIZE];
    return path_format(path, "%s%s", root(), name) ? fopen(path, "re") : NULL;
}

static bool exists(const char *name) {
    char path[PATH_SIZE];
    return path_format(path, "%s%s", root(), name) && path_kind(path) != PATH_ABSENT;
}

/* What follows `key` in the first line that has it, less the white space; or NULL. It is valid
 * until the next call. A key that starts with ^ must start the line. */
static char *find_line(const char *name, const char *key) {
    static char line[8192];
    bool anchored = *key == '^';
    key += anchored;
    FILE *file = open_file(name);
    char *found = NULL;
    while (file && !found && fgets(line, sizeof line, file)) {
        found = strstr(line, key);
        found = anchored && found != line ? NULL : found;
    }
    if (file)
        fclose(file);
    if (!found)
        return NULL;
    found += strlen(key);
    found[strcspn(found, "\n")] = 0;
    return found + strspn(found, " \t");
}

static void list_paths(const char *pattern, glob_t *paths) {
    Buffer whole = {0};
    for (const char *at = root(); *at; at++)
        text_format(&whole, strchr("*?[]{},\\", *at) ? "\\%c" : "%c", *at);
    text_add(&whole, pattern);
    *paths = (glob_t){0};
    glob(text_string(&whole), GLOB_BRACE, NULL, paths);
    buffer_clear(&whole);
}

static void read_jetson(System *system) {
    const char *model = find_line("/proc/device-tree/model", "^");
    if (model && (strstr(model, "Jetson") || strstr(model, "NVIDIA")))
        SET_TEXT(system->model, model);
    system->is_jetson =
        exists("/etc/nv_tegra_release") || exists("/dev/nvmap") || strstr(system->model, "Jetson");
    /* # R35 (release), REVISION: 4.1, GCID: ... */
    const char *release = find_line("/etc/nv_tegra_release", "^# R");
    const char *revision = release ? strstr(release, "REVISION: ") : NULL;
    if (!revision)
        return;
    revision += strlen("REVISION: ");
    snprintf(system->l4t, sizeof system->l4t, "%.*s.%.*s", (int)strspn(release, "0123456789"),
             release, (int)strspn(revision, "0123456789."), revision);
    for (size_t i = 0; i < COUNT_OF(jetpacks) && !*system->jetpack; i++)
        if (strncmp(system->l4t, jetpacks[i].l4t, strlen(jetpacks[i].l4t)) == 0)
            SET_TEXT(system->jetpack, jetpacks[i].jetpack);
}

static void read_platform(System *system) {
    char *text = find_line("/etc/os-release", "^PRETTY_NAME=");
    if (text) {
        text += *text == '"';
        text[strcspn(text, "\"")] = 0;
        SET_TEXT(system->name, text);
    }
    if ((text = find_line("/proc/sys/kernel/osrelease", "^")))
        SET_TEXT(system->kernel, text);
    struct utsname names;
    if (uname(&names) == 0)
        SET_TEXT(system->cpu, names.machine);
    SET_TEXT(system->libc, gnu_get_libc_version());
    system->wsl = strstr(system->kernel, "Microsoft")                         ? 1
                  : strstr(system->kernel, "microsoft") || exists("/dev/dxg") ? 2
                                                                              : 0;
    system->container = "";
    for (size_t i = 0; i < COUNT_OF(container_signs) && !*system->container; i++)
        if (container_signs[i].text
                ? find_line(container_signs[i].path, container_signs[i].text) != NULL
                : exists(container_signs[i].path))
            system->container = container_signs[i].kind;
    read_jetson(system);
}

/* The real system's names may come from a directory service. */
static Group find_group(const System *system, uint32_t id) {
    Group group = {.id = id};
    FILE *file = *root() ? open_file("/etc/group") : NULL;
    struct group *entry = *root() ? NULL : getgrgid(id);
    while (file && (entry = fgetgrent(file)) && entry->gr_gid != id)
        continue;
    snprintf(group.name, sizeof group.name, "%u", id);
    if (entry) {
        SET_TEXT(group.name, entry->gr_name);
        for (char **member = entry->gr_mem; *member; member++)
            group.lists_user = group.lists_user || text_equal(*member, system->user);
    }
    if (file)
        fclose(file);
    return group;
}

static void name_user(System *system) {
    FILE *file = *root() ? open_file("/etc/passwd") : NULL;
    struct passwd *entry = *root() ? NULL : getpwuid(system->uid);
    while (file && (entry = fgetpwent(file)) && entry->pw_uid != system->uid)
        continue;
    if (entry)
        SET_TEXT(system->user, entry->pw_name);
    if (file)
        fclose(file);
}

static bool is_in_group(const System *system, uint32_t id) {
    for (size_t i = 0; i < BUFFER_COUNT(&system->groups, Group); i++)
        if (BUFFER_ITEMS(&system->groups, Group)[i].id == id)
            return true;
    return false;
}

static void add_group(System *system, uint32_t id) {
    if (is_in_group(system, id))
        return;
    Group group = find_group(system, id);
    buffer_append(&system->groups, &group, sizeof group);
}

static bool has_capability(unsigned bit) {
    const char *text = find_line("/proc/self/status", "^CapEff:");
    return text && strtoull(text, NULL, 16) >> bit & 1;
}

static void read_user(System *system) {
    char *text = find_line("/proc/self/status", "^Uid:"), *end;
    system->uid = text ? (uint32_t)strtoul(text, NULL, 10) : getuid();
    name_user(system);
    text = find_line("/proc/self/status", "^Gid:");
    add_group(system, text ? (uint32_t)strtoul(text, NULL, 10) : getgid());
    for (text = find_line("/proc/self/status", "^Groups:"); text; text = end) {
        uint32_t id = (uint32_t)strtoul(text, &end, 10);
        if (end == text)
            break;
        add_group(system, id);
    }
    /* Only the first user namespace maps every id, and the driver asks about that one. */
    bool nested = exists("/proc/self/uid_map") && !find_line("/proc/self/uid_map", "4294967295");
    system->may_count =
        !nested && (has_capability(CAPABILITY_SYS_ADMIN) || has_capability(CAPABILITY_PERFMON));
}

static bool may_use(const System *system, const char *path, const struct stat *facts) {
    unsigned shift = facts->st_uid == system->uid ? 6 : is_in_group(system, facts->st_gid) ? 3 : 0;
    /* The kernel also knows the access lists that a desktop login adds. */
    return *root() ? (facts->st_mode >> shift & 6) == 6 || has_capability(CAPABILITY_DAC_OVERRIDE)
                   : access(path, R_OK | W_OK) == 0;
}

static void read_nodes(System *system) {
    for (size_t i = 0; i < COUNT_OF(node_patterns); i++) {
        if (node_patterns[i].only_jetson && !system->is_jetson)
            continue;
        glob_t paths;
        list_paths(node_patterns[i].pattern, &paths);
        for (size_t n = 0; n < paths.gl_pathc; n++) {
            const char *path = paths.gl_pathv[n];
            struct stat facts;
            if (stat(path, &facts) != 0)
                continue;
            DeviceNode node = {.mode = facts.st_mode & 0777,
                               .group = find_group(system, facts.st_gid),
                               .usable = may_use(system, path, &facts),
                               .for_profilers = node_patterns[i].for_profilers};
            SET_TEXT(node.path, path + strlen(root()));
            buffer_append(&system->nodes, &node, sizeof node);
        }
        globfree(&paths);
    }
}

static void read_module(System *system) {
    glob_t devices;
    list_paths("/sys/bus/pci/devices/*", &devices);
    for (size_t i = 0; i < devices.gl_pathc; i++) {
        char vendor[PATH_SIZE], kind[PATH_SIZE];
        path_format(vendor, "%s/vendor", devices.gl_pathv[i] + strlen(root()));
        path_format(kind, "%s/class", devices.gl_pathv[i] + strlen(root()));
        system->pci_gpus +=
            find_line(vendor, "^" NVIDIA_PCI_VENDOR) && find_line(kind, "^" DISPLAY_PCI_CLASS);
    }
    globfree(&devices);
    system->has_nouveau = find_line("/proc/modules", "^nouveau ") != NULL;
    /* NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.65.06  Release Build ... */
    char *rest = find_line("/proc/driver/nvidia/version", "^NVRM version:");
    for (const char *word; !*system->module_version && (word = strsep(&rest, " "));)
        if (strchr(word, '.') && !word[strspn(word, "0123456789.")])
            SET_TEXT(system->module_version, word);
    const char *setting = find_line("/proc/driver/nvidia/params", "^RmProfilingAdminOnly:");
    system->admin_only = setting ? *setting != '0' : -1;
}

void system_read(System *system) {
    *system = (System){0};
    read_platform(system);
    read_user(system);
    read_nodes(system);
    read_module(system);
}

void system_clear(System *system) {
    buffer_clear(&system->groups);
    buffer_clear(&system->nodes);
}
