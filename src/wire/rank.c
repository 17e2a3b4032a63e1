#include "wire/rank.h"

#include "base/span.h"

#include <stdlib.h>

/* Innermost first: srun may start mpirun, and either may start torchrun. */
static const struct {
    const char *name, *rank, *count;
    const char *proof; /* others set RANK too, and a batch script has SLURM_PROCID without srun */
} launchers[] = {
    {"torchrun", "RANK", "WORLD_SIZE", "LOCAL_RANK"},
    {"mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", NULL},
    {"PMI", "PMI_RANK", "PMI_SIZE", NULL},
    {"srun", "SLURM_PROCID", "SLURM_NTASKS", "SLURM_STEP_ID"},
    {"PMIx", "PMIX_RANK", NULL, NULL},
};

static bool read_number(const char *variable, uint32_t *number) {
    const char *text = variable ? getenv(variable) : NULL;
    if (!text || *text < '0' || *text > '9')
        return false;
    char *end;
    unsigned long long value = strtoull(text, &end, 10);
    *number = (uint32_t)value;
    return !*end && value < INT32_MAX;
}

const char *rank_find(WireRank *rank) {
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        if (!read_number(launchers[i].rank, &rank->rank) ||
            (launchers[i].proof && !getenv(launchers[i].proof)))
            continue;
        if (!read_number(launchers[i].count, &rank->rank_count) || rank->rank_count <= rank->rank)
            rank->rank_count = 0;
        return launchers[i].name;
    }
    return NULL;
}
