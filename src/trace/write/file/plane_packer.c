#include "trace/write/file/plane_packer.h"

#include "trace/model/format.h"

#define ZSTD_STATIC_LINKING_ONLY // For the number of one parameter. Its functions are not used.
#include <zstd.h>

enum { ZSTD_LEVEL = 1, ZSTD_LEAST_MATCH = 7, ZSTD_HASH_BITS = 12, SKIMMING_STEP_BYTES = 1024 };
enum {
    LEAST_COMPRESSED_BYTES = 24,
    LEAST_TRIED_BYTES = 4096,
    USES_BETWEEN_TRIALS = 31,
    USES_OF_NEW_WAY = 7
};
// A search must save a byte in this many to be worth its time.
enum { BYTES_PER_SAVED_BYTE = 64 };

void plane_packer_free(struct plane_packer *packer) {
    ZSTD_freeCCtx(packer->searching);
    ZSTD_freeCCtx(packer->skimming);
    array_free(&packer->packed);
    array_free(&packer->other);
}

static ZSTD_CCtx *create_compressor(void) {
    ZSTD_CCtx *compressor = memory_checked(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    // Planes have few values, so short matches are chance. Passing them over is faster, and no
    // larger.
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, ZSTD_LEAST_MATCH);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, ZSTD_HASH_BITS);
    return compressor;
}

static ZSTD_CCtx *searching(struct plane_packer *packer) {
    if (!packer->searching)
        packer->searching = create_compressor();
    return packer->searching;
}

static ZSTD_CCtx *skimming(struct plane_packer *packer) {
    if (!packer->skimming) {
        packer->skimming = create_compressor();
        // A step turns the entropy coding off, unless it is asked for. With a library that refuses
        // that, skimming loses its trials.
        ZSTD_CCtx_setParameter(packer->skimming, ZSTD_c_targetLength, SKIMMING_STEP_BYTES);
        ZSTD_CCtx_setParameter(packer->skimming, ZSTD_c_literalCompressionMode, 1);
    }
    return packer->skimming;
}

// A failure leaves the plane's own size.
static void compress(ZSTD_CCtx *compressor, const uint8_t *plane, size_t size, byte_array *out) {
    array_reserve(out, ZSTD_compressBound(size));
    size_t result = ZSTD_compress2(compressor, out->items, out->capacity, plane, size);
    out->count = ZSTD_isError(result) ? size : result;
}

// NULL if it is to be copied.
static const byte_array *pack(struct plane_packer *packer, const uint8_t *plane, size_t size,
                              struct plane_history *history) {
    if (!history || size < LEAST_TRIED_BYTES) {
        compress(searching(packer), plane, size, &packer->packed);
        return &packer->packed;
    }
    if (history->uses_until_trial) {
        history->uses_until_trial--;
        if (history->way == PACKING_COPIES)
            return NULL;
        compress(history->way == PACKING_SKIMS ? skimming(packer) : searching(packer), plane, size,
                 &packer->packed);
        return &packer->packed;
    }
    compress(searching(packer), plane, size, &packer->packed);
    compress(skimming(packer), plane, size, &packer->other);
    // A search is quick too where it finds long matches.
    size_t allowance = (size_t)min_u64(size / BYTES_PER_SAVED_BYTE, packer->packed.count / 8);
    enum packing_way way = PACKING_SEARCHES;
    if (size <= packer->packed.count + allowance)
        way = PACKING_COPIES;
    else if (packer->other.count <= packer->packed.count + allowance)
        way = PACKING_SKIMS;
    // A program starts in another way than it goes on, so a new verdict is soon tried again.
    *history = (struct plane_history){.uses_until_trial = way == history->way ? USES_BETWEEN_TRIALS
                                                                              : USES_OF_NEW_WAY,
                                      .way = (uint8_t)way};
    return packer->other.count < packer->packed.count ? &packer->other : &packer->packed;
}

void plane_packer_append(struct plane_packer *packer, const uint8_t *plane, size_t size,
                         struct plane_history *history, byte_array *out) {
    const byte_array *packed =
        size >= LEAST_COMPRESSED_BYTES ? pack(packer, plane, size, history) : NULL;
    if (packed && packed->count < size) {
        array_push(out, PLANE_ZSTD);
        bytes_append_varint(out, packed->count);
        bytes_append(out, packed->items, packed->count);
    } else {
        array_push(out, PLANE_RAW);
        bytes_append(out, plane, size);
    }
}
