#include "remote/builds.h"

#include <elf.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/text.h"
#include "os/host.h"

/* By how much the times of one release's files may differ. */
#define INSTALL_SECONDS 600
#define FNV_BASIS 0xcbf29ce484222325u
#define FNV_PRIME 0x100000001b3u

static const struct {
    unsigned machine;
    const char *name;
} cpus[] = {{EM_X86_64, "x86_64"}, {EM_AARCH64, "aarch64"}};

const char *build_cpu(Span file) {
    Elf64_Ehdr header;
    if (!span_read(file, 0, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(cpus); i++)
        if (cpus[i].machine == header.e_machine)
            return cpus[i].name;
    return NULL;
}

static uint64_t digest(uint64_t hash, Span bytes) {
    for (size_t i = 0; i < bytes.size; i++)
        hash = (hash ^ bytes.data[i]) * FNV_PRIME;
    return hash;
}

static bool load(Build *build, const char *program, const char *root, Status *status) {
    char agent[PATH_SIZE];
    *build = (Build){0};
    path_format(agent, "%s/" BUILD_AGENT, root);
    if (!file_map(program, &build->program, status) || !file_map(agent, &build->agent, status))
        return status_fail(status, "%.400s; keep warpmeter's bin and lib folders together",
                           status->message);
    snprintf(build->name, sizeof build->name, "build-" WARPMETER_VERSION "-%016" PRIx64,
             digest(digest(FNV_BASIS, build->program), build->agent));
    return true;
}

static bool is_stale(const char *program) {
    struct stat own, other;
    return stat("/proc/self/exe", &own) == 0 && stat(program, &other) == 0 &&
           other.st_mtime + INSTALL_SECONDS < own.st_mtime;
}

bool builds_find(const char *cpu, Build builds[MAX_BUILDS], size_t *count, Status *status) {
    *count = 0;
    bool known = false;
    for (size_t i = 0; i < COUNT_OF(cpus); i++)
        known = known || text_equal(cpu, cpus[i].name);
    if (!known)
        return status_fail(status, "its CPU is %.60s, and warpmeter runs on x86_64 and aarch64",
                           cpu);
    char program[PATH_SIZE], root[PATH_SIZE], portable[PATH_SIZE];
    if (!host_executable_path(program))
        return status_fail(status, "cannot find warpmeter's own folder; is /proc mounted?");
    path_format(root, "%.*s..", (int)(path_base_name(program) - program), program);
    if (!load(&builds[(*count)++], program, root, status))
        return false;
    const char *own_cpu = build_cpu(builds[0].program);
    if (!own_cpu || !text_equal(own_cpu, cpu))
        builds_clear(&builds[--*count], 1);
    path_format(portable, "%s/lib/warpmeter/%s", root, cpu);
    path_format(program, "%s/" BUILD_PROGRAM, portable);
    if (path_kind(program) == PATH_FILE) {
        Build *build = &builds[(*count)++];
        bool loaded = load(build, program, portable, status);
        build->stale = is_stale(program);
        return loaded;
    }
    return *count ||
           status_fail(status,
                       "its CPU is %s, and this warpmeter has no build for that in "
                       "lib/warpmeter/%s; use a release, which has one, or run 'make dist'",
                       cpu, cpu);
}

void builds_clear(Build *builds, size_t count) {
    for (size_t i = 0; i < count; i++) {
        file_unmap(builds[i].program);
        file_unmap(builds[i].agent);
    }
}
