#include "agent/clearance.h"

#include "agent/session.h"
#include "arch/arch.h"
#include "cuda/device.h"
#include "cuda/driver.h"
#include "os/channel.h"
#include "wire/self_test.h"

#include <stdatomic.h>

/* NULL until asked, then "" or why not. Threads that race both ask, and get the same answer. */
static char *_Atomic answers[MAX_DEVICES];

static bool ask(CUdevice device, Status *answer) {
    /* The program's thread may have a small stack. */
    DeviceIdentity *identity = malloc(sizeof *identity);
    Channel channel;
    bool answered = identity && session_open_channel(&channel, WIRE_SELF_TEST_FILE);
    if (answered) {
        device_identify(device, identity);
        answered = channel_send(&channel, SESSION_SPAN(*identity)) &&
                   channel_receive(&channel, answer, sizeof *answer);
        channel_close(&channel);
    }
    free(identity);
    return answered;
}

static char *decide(CUdevice device) {
    unsigned sm = device_sm(device);
    const Arch *arch = arch_find(sm);
    Status answer = {""};
    if (!arch || !arch->rewritable)
        status_set(&answer, "this version cannot add probes on sm_%u GPUs", sm);
    else if ((!arch->run_on_hardware || self_test_is_forced()) && !ask(device, &answer))
        status_set(&answer, "the self-test that sm_%u GPUs need could not be started", sm);
    return strdup(answer.message);
}

bool clearance_is_pending(CUdevice device) {
    return device >= 0 && device < MAX_DEVICES && !answers[device];
}

bool clearance_for_device(CUdevice device, Status *status) {
    if (clearance_is_pending(device))
        answers[device] = decide(device);
    const char *answer = device >= 0 && device < MAX_DEVICES ? answers[device] : NULL;
    return answer ? !*answer || status_fail(status, "%s", answer) : status_no_memory(status);
}

bool clearance_for_all_devices(void) {
    int count = 0;
    Status ignored;
    bool cleared = driver.cuDeviceGetCount(&count) == CUDA_SUCCESS;
    for (CUdevice device = 0; cleared && device < count; device++) {
        const Arch *arch = arch_find(device_sm(device));
        /* The code for other GPUs is never changed. */
        cleared = !arch || !arch->rewritable || clearance_for_device(device, &ignored);
    }
    return cleared;
}
