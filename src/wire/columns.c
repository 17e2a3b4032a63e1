#include "wire/columns.h"

#include <stdlib.h>
#include <zstd.h>

struct ColumnCodec {
    ZSTD_CCtx *packer;
    ZSTD_DCtx *unpacker;
    Buffer frame;
};

ColumnCodec *column_codec_new(void) {
    return calloc(1, sizeof(ColumnCodec));
}

void column_codec_free(ColumnCodec *codec) {
    if (!codec)
        return;
    ZSTD_freeCCtx(codec->packer);
    ZSTD_freeDCtx(codec->unpacker);
    buffer_clear(&codec->frame);
    free(codec);
}

#if ZSTD_VERSION_NUMBER >= 10400
/* A plane is noise over few symbols, or long repeats. Huffman codes suit the first and a sparse
 * search finds the second, whereas zstd's usual search spends its time on useless short matches. */
static ZSTD_CCtx *new_packer(void) {
    const ZSTD_cParameter huffman_literals = ZSTD_c_experimentalParam5;
    ZSTD_CCtx *packer = ZSTD_createCCtx();
    if (!packer)
        return NULL;
    ZSTD_CCtx_setParameter(packer, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(packer, ZSTD_c_hashLog, 8);
    ZSTD_CCtx_setParameter(packer, ZSTD_c_minMatch, 7);
    if (!ZSTD_isError(ZSTD_CCtx_setParameter(packer, huffman_literals, 1)))
        ZSTD_CCtx_setParameter(packer, ZSTD_c_targetLength, 256);
    return packer;
}
#define compress_frame ZSTD_compress2
#else
#define new_packer ZSTD_createCCtx
#define compress_frame(...) ZSTD_compressCCtx(__VA_ARGS__, 1)
#endif

bool frame_pack(ColumnCodec *codec, Span bytes, Buffer *packed) {
    if (!codec->packer)
        codec->packer = new_packer();
    Buffer *frame = &codec->frame;
    if (!codec->packer || !buffer_resize(frame, ZSTD_compressBound(bytes.size)))
        return false;
    size_t size = compress_frame(codec->packer, frame->data, frame->size, bytes.data, bytes.size);
    if (ZSTD_isError(size))
        return false;
    buffer_append(packed, frame->data, size);
    return !packed->failed;
}

bool frame_unpack(ColumnCodec *codec, Span *packed, size_t max_size, Buffer *bytes) {
    if (!codec->unpacker)
        codec->unpacker = ZSTD_createDCtx();
    size_t frame_size = ZSTD_findFrameCompressedSize(packed->data, packed->size);
    unsigned long long size = ZSTD_getFrameContentSize(packed->data, packed->size);
    return codec->unpacker && !ZSTD_isError(frame_size) && size <= max_size &&
           buffer_resize(bytes, size) &&
           ZSTD_decompressDCtx(codec->unpacker, bytes->data, size, packed->data, frame_size) ==
               size &&
           span_slice(*packed, frame_size, packed->size - frame_size, packed);
}

void column_reset(Column *column) {
    for (int i = 0; i < COLUMN_MAX_PLANES; i++)
        column->planes[i].size = column->taken[i] = 0;
}

void column_clear(Column *column) {
    for (int i = 0; i < COLUMN_MAX_PLANES; i++)
        buffer_clear(&column->planes[i]);
}

uint8_t column_plane_count(const Column *column) {
    uint8_t count = 0;
    while (count < COLUMN_MAX_PLANES &&
           (column->planes[count].size || column->planes[count].failed))
        count++;
    return count;
}

/* The inner loops have a fixed length, so that compilers vectorise them. */
static void split_plane(const uint64_t *restrict values, size_t count, unsigned shift,
                        uint8_t *restrict plane) {
    for (size_t i = 0; i < count; i += COLUMN_STEP)
        for (size_t j = 0; j < COLUMN_STEP; j++)
            plane[i + j] = (uint8_t)(values[i + j] >> shift);
}

static void join_plane(uint64_t *restrict values, size_t count, const uint8_t *restrict plane) {
    for (size_t i = 0; i < count; i += COLUMN_STEP)
        for (size_t j = 0; j < COLUMN_STEP; j++)
            values[i + j] = values[i + j] << 8 | plane[i + j];
}

void column_add_run(Column *column, RunShape shape, const uint64_t *values, size_t count) {
    for (unsigned i = 0; i < shape.planes; i++) {
        Buffer *plane = &column->planes[i];
        if (buffer_resize(plane, plane->size + count))
            split_plane(values, count, shape.shift + 8 * i, plane->data + plane->size - count);
    }
}

bool column_take_run(Column *column, RunShape shape, uint64_t *values, size_t count) {
    if (shape.shift >= 64 || shape.planes > COLUMN_MAX_PLANES)
        return false;
    memset(values, 0, count * sizeof *values);
    for (unsigned i = shape.planes; i--;) {
        Span plane;
        if (!span_slice(buffer_span(&column->planes[i]), column->taken[i], count, &plane))
            return false;
        join_plane(values, count, plane.data);
        column->taken[i] += count;
    }
    return true;
}

bool column_pack(ColumnCodec *codec, const Column *column, Buffer *packed) {
    for (unsigned i = 0, count = column_plane_count(column); i < count; i++)
        if (column->planes[i].failed || !frame_pack(codec, buffer_span(&column->planes[i]), packed))
            return false;
    return true;
}

bool column_unpack(ColumnCodec *codec, Span *packed, unsigned plane_count, size_t max_count,
                   Column *column) {
    for (unsigned i = 0; i < plane_count; i++)
        if (i == COLUMN_MAX_PLANES || !frame_unpack(codec, packed, max_count, &column->planes[i]))
            return false;
    return true;
}
