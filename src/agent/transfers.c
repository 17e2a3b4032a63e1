#include "agent/transfers.h"

#include "agent/calls.h"
#include "agent/session.h"
#include "agent/streams.h"
#include "cuda/driver.h"
#include "os/background.h"

WireTransfer transfer_copy(Place to, Place from, uint64_t bytes) {
    return (WireTransfer){.bytes = bytes,
                          .from = from.memory,
                          .to = to.memory,
                          .from_device = from.device,
                          .to_device = to.device};
}

WireTransfer transfer_memset(CUdeviceptr to, uint64_t bytes) {
    WireTransfer transfer =
        transfer_copy(place_of_address(to), (Place){WIRE_MEMORY_UNKNOWN, WIRE_NONE}, bytes);
    transfer.is_memset = true;
    return transfer;
}

static Place place_of_end(int memory_type, const void *host, CUdeviceptr device,
                          CUcontext context) {
    if (memory_type == CU_MEMORYTYPE_ARRAY)
        return place_of_array(context);
    return place_of_address(memory_type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device);
}

#define PLACE_OF(end, context) place_of_end((end).memory_type, (end).host, (end).device, context)

WireTransfer transfer_2d(const Copy2D *copy) {
    if (!copy)
        return (WireTransfer){0};
    return transfer_copy(PLACE_OF(copy->to, NULL), PLACE_OF(copy->from, NULL),
                         copy->width_bytes * copy->height);
}

WireTransfer transfer_3d(const Copy3D *copy, bool is_peer) {
    if (!copy)
        return (WireTransfer){0};
    return transfer_copy(PLACE_OF(copy->to, is_peer ? copy->to.context : NULL),
                         PLACE_OF(copy->from, is_peer ? copy->from.context : NULL),
                         copy->width_bytes * copy->height * copy->depth);
}

static void add_to_batch(WireTransfer *batch, WireTransfer copy) {
    if (!batch->bytes) {
        *batch = copy;
    } else if (copy.bytes) {
        batch->bytes += copy.bytes;
        batch->from = batch->from == copy.from ? copy.from : WIRE_MEMORY_UNKNOWN;
        batch->to = batch->to == copy.to ? copy.to : WIRE_MEMORY_UNKNOWN;
        batch->from_device = batch->from_device == copy.from_device ? copy.from_device : WIRE_NONE;
        batch->to_device = batch->to_device == copy.to_device ? copy.to_device : WIRE_NONE;
    }
}

WireTransfer transfer_batch(const CUdeviceptr *to, const CUdeviceptr *from, const size_t *sizes,
                            size_t count) {
    WireTransfer batch = {0};
    for (size_t i = 0; to && from && sizes && i < count; i++)
        add_to_batch(&batch,
                     transfer_copy(place_of_address(to[i]), place_of_address(from[i]), sizes[i]));
    return batch;
}

static Place place_of_operand(const BatchOperand *operand, size_t *element_bytes) {
    if (operand->type != CU_MEMCPY_OPERAND_TYPE_ARRAY)
        return place_of_address(operand->address);
    ArrayShape shape;
    bool known = driver.cuArray3DGetDescriptor_v2(&shape, operand->array) == CUDA_SUCCESS;
    *element_bytes = known ? array_element_bytes(&shape) : 0;
    return place_of_array(NULL);
}

WireTransfer transfer_3d_batch(const BatchCopy3D *copies, size_t count) {
    static atomic_flag told = ATOMIC_FLAG_INIT;
    WireTransfer batch = {0};
    for (size_t i = 0; copies && i < count; i++) {
        const BatchCopy3D *copy = &copies[i];
        size_t element_bytes = 1;
        Place to = place_of_operand(&copy->to, &element_bytes);
        Place from = place_of_operand(&copy->from, &element_bytes);
        if (!element_bytes) {
            if (!atomic_flag_test_and_set(&told))
                session_send(WIRE_NOTICE, (Span){0},
                             "Batched copies of arrays in video or compressed formats are left "
                             "out, since their size is unknown.");
            return (WireTransfer){0};
        }
        add_to_batch(
            &batch,
            transfer_copy(to, from, element_bytes * copy->width * copy->height * copy->depth));
    }
    return batch;
}

/* The scope is closed again before the program's call, which must meet the thread as it was. */
void transfer_begin(Transfer *transfer, WireTransfer described, CUstream stream) {
    *transfer = (Transfer){described, stream, NULL};
    WireTransfer *wire = &transfer->wire;
    wire->call = calls_current();
    wire->stream = stream_id(stream);
    wire->device = wire->from_device != WIRE_NONE ? wire->from_device : wire->to_device;
    wire->duration_ns = WIRE_NO_TIME;
    StreamScope scope;
    if (wire->bytes && stream_scope_open(&scope, stream)) {
        Context *context = context_get(scope.context);
        if (context) {
            wire->device = (uint32_t)context->device;
            transfer->timer = event_timer_start(context, stream);
        }
        stream_scope_close(&scope);
    }
    calls_restart_clock();
    wire->start_ns = background_now_ns();
}

void transfer_end(Transfer *transfer, CUresult result) {
    calls_stop_clock();
    if (result != CUDA_SUCCESS) {
        event_timer_cancel(transfer->timer);
    } else if (transfer->timer) {
        event_timer_stop(transfer->timer, transfer->stream);
        event_timer_report_transfer(transfer->timer, &transfer->wire);
    } else if (transfer->wire.bytes && transfer->wire.device != WIRE_NONE) {
        session_send(WIRE_TRANSFER, SESSION_SPAN(transfer->wire), NULL);
    }
}
