/* Columns of numbers as planes of bytes, each a zstd frame. docs/trace.md gives the format. */
#ifndef WARPMETER_WIRE_COLUMNS_H
#define WARPMETER_WIRE_COLUMNS_H

#include "base/buffer.h"

#define COLUMN_MAX_PLANES 8

typedef struct {
    uint8_t shift;  /* low bits that are 0 in every number, and are left out */
    uint8_t planes; /* none if every number is 0 */
} ColumnShape;

/* Working memory for one thread. */
typedef struct ColumnCodec ColumnCodec;
ColumnCodec *column_codec_new(void);
void column_codec_free(ColumnCodec *codec);

/* Both append to `packed`, and give false if out of memory. */
bool frame_pack(ColumnCodec *codec, Span bytes, Buffer *packed);
bool column_pack(ColumnCodec *codec, ColumnShape shape, const uint64_t *values, size_t count,
                 Buffer *packed);

/* Both consume the start of `packed`, and give false if it is damaged or memory is short. */
bool frame_unpack(ColumnCodec *codec, Span *packed, size_t max_size, Buffer *bytes);
/* The values come without the shift. */
bool column_unpack(ColumnCodec *codec, ColumnShape shape, Span *packed, uint64_t *values,
                   size_t count);

/* Sets the size without clearing what is there, which would cost as much as filling it. */
static inline bool buffer_resize(Buffer *buffer, size_t size) {
    buffer->size = buffer->capacity;
    if (size > buffer->capacity || !buffer->data)
        buffer_extend(buffer, size - buffer->size);
    buffer->size = buffer->failed ? 0 : size;
    return !buffer->failed;
}

#endif
