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

static uint64_t bits_in(const uint64_t *values, size_t count) {
    typedef uint64_t Pair __attribute__((vector_size(16), aligned(8), may_alias));
    Pair bits = {0};
    for (const Pair *at = (const Pair *)values; at < (const Pair *)(values + count); at += 8)
        bits |= at[0] | at[1] | at[2] | at[3] | at[4] | at[5] | at[6] | at[7];
    return bits[0] | bits[1];
}

/* The inner loops have a fixed length, so that compilers vectorise them. */
static void fold_signs(uint64_t *values, size_t count) {
    for (size_t i = 0; i < count; i += COLUMN_STEP)
        for (size_t j = 0; j < COLUMN_STEP; j++)
            values[i + j] = values[i + j] << 1 ^ -(values[i + j] >> 63);
}

static void split_plane(const uint64_t *restrict values, size_t count, unsigned shift,
                        uint8_t *restrict plane) {
    for (size_t i = 0; i < count; i += COLUMN_STEP)
        for (size_t j = 0; j < COLUMN_STEP; j++)
            plane[i + j] = (uint8_t)(values[i + j] >> shift);
}

/* Most of the work is in narrowing the values, which two planes can share. */
static void split_two_planes(const uint64_t *restrict values, size_t count, unsigned shift,
                             uint8_t *restrict low, uint8_t *restrict high) {
    for (size_t i = 0; i < count; i += COLUMN_STEP)
        for (size_t j = 0; j < COLUMN_STEP; j++) {
            uint16_t two = (uint16_t)(values[i + j] >> shift);
            low[i + j] = (uint8_t)two;
            high[i + j] = (uint8_t)(two >> 8);
        }
}

static void join_plane(uint64_t *restrict values, size_t count, const uint8_t *restrict plane) {
    for (size_t i = 0; i < count; i += COLUMN_STEP)
        for (size_t j = 0; j < COLUMN_STEP; j++)
            values[i + j] = values[i + j] << 8 | plane[i + j];
}

RunShape column_add_run(Column *column, uint64_t *values, size_t count, bool is_signed) {
    size_t padded = round_up(count, COLUMN_STEP);
    memset(values + count, 0, (padded - count) * sizeof *values);
    uint64_t bits = bits_in(values, padded);
    RunShape shape = {0};
    if (is_signed && bits) {
        shape.shift = (uint8_t)__builtin_ctzll(bits);
        fold_signs(values, count);
        bits = bits_in(values, padded) >> shape.shift;
    }
    uint8_t *ends[COLUMN_MAX_PLANES];
    for (; bits; bits >>= 8) {
        Buffer *plane = &column->planes[shape.planes];
        if (!buffer_resize(plane, plane->size + count))
            return shape;
        ends[shape.planes++] = plane->data + plane->size - count;
    }
    unsigned i = 0;
    for (; i + 1 < shape.planes; i += 2)
        split_two_planes(values, count, shape.shift + 8 * i, ends[i], ends[i + 1]);
    if (i < shape.planes)
        split_plane(values, count, shape.shift + 8 * i, ends[i]);
    return shape;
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
