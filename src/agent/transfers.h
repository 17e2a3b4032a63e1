/* Describing copies and memsets, and timing them. */
#ifndef WARPMETER_AGENT_TRANSFERS_H
#define WARPMETER_AGENT_TRANSFERS_H

#include "agent/event_timers.h"
#include "agent/places.h"

/* These fill in the size and the ends. With no bytes, there is nothing to record. */
WireTransfer transfer_copy(Place to, Place from, uint64_t bytes);
WireTransfer transfer_memset(CUdeviceptr to, uint64_t bytes);
WireTransfer transfer_2d(const Copy2D *copy);
WireTransfer transfer_3d(const Copy3D *copy, bool is_peer);

/* A batch has one time, so it is one transfer; an end at which its copies differ is unknown. */
WireTransfer transfer_batch(const CUdeviceptr *to, const CUdeviceptr *from, const size_t *sizes,
                            size_t count);
WireTransfer transfer_3d_batch(const BatchCopy3D *copies, size_t count);

typedef struct {
    WireTransfer wire;
    CUstream stream;
    EventTimer *timer;
} Transfer;

/* These go right before and after the driver's call. The stream is not NULL. */
void transfer_begin(Transfer *transfer, WireTransfer described, CUstream stream);
void transfer_end(Transfer *transfer, CUresult result);

#endif
