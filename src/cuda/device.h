/* Facts about the bound driver's GPUs. */
#ifndef WARPMETER_CUDA_DEVICE_H
#define WARPMETER_CUDA_DEVICE_H

#include "cuda/types.h"
#include "os/file.h"

#define MAX_DEVICES 256

/* 0 if the driver does not say. */
uint32_t device_attribute(CUdevice device, int which);
unsigned device_sm(CUdevice device);

/* The variables that decide which GPU an ordinal means, and which libraries a libcuda loads. */
#define DEVICE_VARIABLES 3
extern const char *const device_variable_names[DEVICE_VARIABLES];

/* All that another process needs to reach the same GPU through the same libcuda. Plain data. */
typedef struct {
    CUdevice ordinal;
    unsigned sm;
    int driver_version;
    char name[256];
    char library[PATH_SIZE];
    char variables[DEVICE_VARIABLES][PATH_SIZE]; /* NAME=VALUE, or "" if unset */
} DeviceIdentity;

void device_identify(CUdevice device, DeviceIdentity *identity);

#endif
