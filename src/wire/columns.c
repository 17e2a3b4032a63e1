#include "wire/columns.h"

#include <stdlib.h>
#include <zstd.h>

/* Loops over this many values have a fixed length, which lets compilers vectorise them. */
#define RUN 32

struct ColumnCodec {
    ZSTD_CCtx *packer;
    ZSTD_DCtx *unpacker;
    Buffer plane, frame;
};

ColumnCodec *column_codec_new(void) {
    return calloc(1, sizeof(ColumnCodec));
}

void column_codec_free(ColumnCodec *codec) {
    if (!codec)
        return;
    ZSTD_freeCCtx(codec->packer);
    ZSTD_freeDCtx(codec->unpacker);
    buffer_clear(&codec->plane);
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

static void take_plane(const uint64_t *restrict values, size_t count, unsigned shift,
                       uint8_t *restrict plane) {
    size_t i = 0;
    for (; i + RUN <= count; i += RUN)
        for (size_t j = 0; j < RUN; j++)
            plane[i + j] = (uint8_t)(values[i + j] >> shift);
    for (; i < count; i++)
        plane[i] = (uint8_t)(values[i] >> shift);
}

/* Planes come highest first. `kept` clears what the values held before the first. */
static void add_plane(uint64_t *restrict values, size_t count, uint64_t kept,
                      const uint8_t *restrict plane) {
    size_t i = 0;
    for (; i + RUN <= count; i += RUN)
        for (size_t j = 0; j < RUN; j++)
            values[i + j] = (values[i + j] & kept) << 8 | plane[i + j];
    for (; i < count; i++)
        values[i] = (values[i] & kept) << 8 | plane[i];
}

bool column_pack(ColumnCodec *codec, ColumnShape shape, const uint64_t *values, size_t count,
                 Buffer *packed) {
    if (!buffer_resize(&codec->plane, count))
        return false;
    for (unsigned plane = shape.planes; plane--;) {
        take_plane(values, count, shape.shift + 8 * plane, codec->plane.data);
        if (!frame_pack(codec, buffer_span(&codec->plane), packed))
            return false;
    }
    return true;
}

bool column_unpack(ColumnCodec *codec, ColumnShape shape, Span *packed, uint64_t *values,
                   size_t count) {
    if (!shape.planes)
        memset(values, 0, count * sizeof *values);
    for (unsigned plane = 0; plane < shape.planes; plane++) {
        if (!frame_unpack(codec, packed, count, &codec->plane) || codec->plane.size != count)
            return false;
        add_plane(values, count, plane ? UINT64_MAX : 0, codec->plane.data);
    }
    return true;
}
