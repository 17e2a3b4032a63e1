// NVTX and the profiler's switch.
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>

#include "spin.h"

static void spin_and_wait(unsigned grid) {
    launch_spin(grid, MILLISECOND);
    CHECK(cudaDeviceSynchronize());
}

CASE(ranges) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxEventAttributes_t registered = {};
    registered.version = NVTX_VERSION;
    registered.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    registered.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    registered.message.registered = nvtxDomainRegisterStringA(domain, "registered");

    nvtxRangePushA("before_cuda");
    spin_and_wait(1);
    nvtxRangePop();
    nvtxRangePushA("outer");
    spin_and_wait(2);
    nvtxRangePushA("inner");
    spin_and_wait(3);
    nvtxRangePop();
    nvtxMarkA("mark");
    nvtxRangeId_t started = nvtxRangeStartA("started");
    spin_and_wait(4);
    nvtxRangePop();
    nvtxDomainRangePushEx(domain, &registered);
    spin_and_wait(5);
    nvtxDomainRangePop(domain);
    nvtxRangeEnd(started);
    spin_and_wait(6);
}

// The even grids are launched while the profiler is on.
CASE(profiler_switch) {
    for (unsigned grid : {1, 3}) {
        spin_and_wait(grid);
        CHECK(cudaProfilerStart());
        launch_spin(grid + 1, MILLISECOND);
        CHECK(cudaProfilerStop());
    }
    spin_and_wait(5);
}
