/* What any user can read about this machine in /proc, /sys, /dev and /etc. */
#ifndef WARPMETER_CLI_DOCTOR_SYSTEM_H
#define WARPMETER_CLI_DOCTOR_SYSTEM_H

#include "base/buffer.h"

/* Names a folder to read in place of /, such as a copy from another machine. */
#define SYSTEM_ROOT_VARIABLE "WARPMETER_SYSTEM_ROOT"

typedef struct {
    uint32_t id;
    char name[64];   /* its number if it has no name */
    bool lists_user; /* as a member, from the next login on */
} Group;

typedef struct {
    char path[96];
    unsigned mode;
    Group group;
    bool usable;
    bool for_profilers; /* only NVIDIA's need it */
} DeviceNode;

/* A text that is unknown is "". */
typedef struct {
    char name[128], kernel[128], cpu[72], libc[32];
    bool is_jetson;
    char model[128], l4t[32], jetpack[16];
    const char *container; /* its kind */
    unsigned wsl;          /* 1, 2, or 0 outside it */

    uint32_t uid;
    char user[64];
    Buffer groups;  /* Group */
    bool may_count; /* it has a capability that opens NVIDIA's counters, and for the real kernel */

    Buffer nodes;      /* DeviceNode */
    unsigned pci_gpus; /* NVIDIA's */
    bool has_nouveau;
    char module_version[32];
    int admin_only; /* the module's RmProfilingAdminOnly, or -1 */
} System;

void system_read(System *system);
void system_clear(System *system);

#endif
