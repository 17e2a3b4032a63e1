/* Columns of numbers as planes of bytes, each a zstd frame. docs/trace.md gives the format. */
#ifndef WARPMETER_WIRE_COLUMNS_H
#define WARPMETER_WIRE_COLUMNS_H

#include "base/buffer.h"

#define COLUMN_MAX_PLANES 8
/* Values are moved this many at a time, so an array of them has room for a whole number of steps.
 */
#define COLUMN_STEP 32

/* A column is written and read in runs, which are short enough to stay in the processor's cache. */
typedef struct {
    uint8_t shift;  /* low bits that every number of the run shares with its sign: left out */
    uint8_t planes; /* none if every number is 0 */
} RunShape;

typedef struct {
    Buffer planes[COLUMN_MAX_PLANES]; /* lowest first; each holds the runs that reach it */
    size_t taken[COLUMN_MAX_PLANES];
} Column;

/* Empties it, but keeps its memory. */
void column_reset(Column *column);
void column_clear(Column *column);
uint8_t column_plane_count(const Column *column);
/* Spoils the values. */
RunShape column_add_run(Column *column, uint64_t *values, size_t count, bool is_signed);
/* The values come without the shift. False if the column or the shape is damaged. */
bool column_take_run(Column *column, RunShape shape, uint64_t *values, size_t count);

/* Working memory for one thread. */
typedef struct ColumnCodec ColumnCodec;
ColumnCodec *column_codec_new(void);
void column_codec_free(ColumnCodec *codec);

/* Both append to `packed`, and give false if out of memory. */
bool frame_pack(ColumnCodec *codec, Span bytes, Buffer *packed);
bool column_pack(ColumnCodec *codec, const Column *column, Buffer *packed);

/* Both consume the start of `packed`, and give false if it is damaged or memory is short. */
bool frame_unpack(ColumnCodec *codec, Span *packed, size_t max_size, Buffer *bytes);
bool column_unpack(ColumnCodec *codec, Span *packed, unsigned plane_count, size_t max_count,
                   Column *column);

/* Sets the size without clearing what is there, and leaves COLUMN_STEP bytes spare. */
static inline bool buffer_resize(Buffer *buffer, size_t size) {
    if (size + COLUMN_STEP > buffer->capacity) {
        buffer->size = buffer->capacity;
        buffer_extend(buffer, size + COLUMN_STEP - buffer->size);
    }
    buffer->size = buffer->failed ? 0 : size;
    return !buffer->failed;
}

#endif
