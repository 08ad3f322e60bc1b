#include "export/parquet/parquet_encodings.h"

#include <endian.h>
#include <string.h>

enum { BLOCK_VALUES = 128, MINIBLOCKS = 4, MINIBLOCK_VALUES = BLOCK_VALUES / MINIBLOCKS };
enum { GROUP_VALUES = 8 }; // A bit-packed run is counted in these.

static unsigned bytes_to_hold(uint64_t value) {
    return value ? (unsigned)(71 - __builtin_clzll(value)) / 8 : 0;
}

// Then zeros, up to `padded` values.
static void append_packed(byte_array *out, const uint64_t *values, size_t count, size_t padded,
                          unsigned width_bytes) {
    array_reserve(out, out->count + padded * width_bytes + sizeof(uint64_t));
    uint8_t *at = out->items + out->count;
    for (size_t i = 0; i < count && width_bytes; i++, at += width_bytes) {
        uint64_t value = htole64(values[i]);
        memcpy(at, &value, sizeof value);
    }
    if (padded > count)
        memset(at, 0, (padded - count) * width_bytes);
    out->count += padded * width_bytes;
}

size_t parquet_encode_nulls(byte_array *out, uint64_t *values, size_t count) {
    size_t start = out->count, kept = 0;
    bytes_append_fixed(out, 0, sizeof(uint32_t));
    for (size_t from = 0, to = 0; from < count; from = to) {
        bool is_defined = values[from] != PARQUET_NULL;
        while (to < count && (values[to] != PARQUET_NULL) == is_defined)
            to++;
        bytes_append_varint(out, (to - from) << 1);
        array_push(out, is_defined);
        if (is_defined && kept != from)
            memmove(values + kept, values + from, (to - from) * sizeof *values);
        kept += is_defined ? to - from : 0;
    }
    uint32_t length = htole32((uint32_t)(out->count - start - sizeof length));
    memcpy(out->items + start, &length, sizeof length);
    return kept;
}

// `values[-1]` is the one before the block.
static void append_delta_block(byte_array *out, const uint64_t *values, size_t count) {
    uint64_t deltas[BLOCK_VALUES];
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        deltas[i] = values[i] - (values - 1)[i];
        least = (int64_t)deltas[i] < least ? (int64_t)deltas[i] : least;
    }
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= deltas[i] -= (uint64_t)least;
    unsigned width_bytes = bytes_to_hold(bits);
    size_t used = (count + MINIBLOCK_VALUES - 1) / MINIBLOCK_VALUES;
    bytes_append_varint(out, zigzag_encode((uint64_t)least));
    for (size_t miniblock = 0; miniblock < MINIBLOCKS; miniblock++)
        array_push(out, (uint8_t)(miniblock < used ? 8 * width_bytes : 0));
    append_packed(out, deltas, count, used * MINIBLOCK_VALUES, width_bytes);
}

void parquet_encode_deltas(byte_array *out, const uint64_t *values, size_t count) {
    bytes_append_varint(out, BLOCK_VALUES);
    bytes_append_varint(out, MINIBLOCKS);
    bytes_append_varint(out, count);
    bytes_append_varint(out, zigzag_encode(count ? values[0] : 0));
    for (size_t done = 1; done < count; done += BLOCK_VALUES)
        append_delta_block(out, values + done, min_u64(count - done, BLOCK_VALUES));
}

void parquet_encode_booleans(byte_array *out, const uint64_t *values, size_t count) {
    size_t start = out->count;
    array_extend(out, start + (count + 7) / 8);
    for (size_t i = 0; i < count; i++)
        out->items[start + i / 8] |= (uint8_t)((values[i] != 0) << i % 8);
}

void parquet_encode_indices(byte_array *out, const uint64_t *values, size_t count, size_t entries) {
    unsigned width_bytes = entries > 1 ? bytes_to_hold(entries - 1) : 1;
    size_t groups = (count + GROUP_VALUES - 1) / GROUP_VALUES;
    array_push(out, (uint8_t)(8 * width_bytes));
    if (entries > 1) {
        bytes_append_varint(out, groups << 1 | 1);
        append_packed(out, values, count, groups * GROUP_VALUES, width_bytes);
    } else {
        bytes_append_varint(out, count << 1);
        array_push(out, 0);
    }
}
