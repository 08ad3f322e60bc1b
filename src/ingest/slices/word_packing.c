#include "ingest/slices/word_packing.h"

#include "wire/records.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a word's first bytes are its lowest");

// A header, a stamp, an address and, unless it is a free's, a size.
enum { FIELDS = 4, LENGTH_BITS = 4 };
// In place of the lengths, with a count of words in the bits below. No length is this large.
enum { IS_VERBATIM = 0xf000 };

static inline bool is_short(uint64_t header) {
    return wire_header_words(header) - (FIELDS - 1) <= 1;
}

// In bytes: 1, 3, 5 or 8. Counting the leading zeros takes longer on some processors.
static inline unsigned length_of(uint64_t step) {
    return 1u + 2u * (step >> 8 != 0) + 2u * (step >> 24 != 0) + 3u * (step >> 40 != 0);
}

void words_pack(const uint64_t *words, size_t count, byte_array *packed) {
    array_reserve(packed, count * (sizeof(uint16_t) + sizeof *words) + WORD_PACKING_SPARE_BYTES);
    uint8_t *out = packed->items;
    uint64_t last[FIELDS] = {0};
    for (size_t next = 0, taken; next < count; next += taken) {
        const uint64_t *record = words + next;
        uint8_t *start = out;
        uint16_t lengths = 0;
        out += sizeof lengths;
        taken = wire_header_words(*record);
        if (LIKELY(is_short(*record) && count - next >= FIELDS)) {
#pragma GCC unroll 4
            for (size_t field = 0; field < FIELDS; field++) {
                uint64_t change = record[field] - last[field];
                if (field == FIELDS - 1)
                    change &= -(uint64_t)(taken == FIELDS);
                last[field] += change;
                uint64_t step = zigzag_encode(change);
                unsigned length = length_of(step);
                memcpy(out, &step, sizeof step);
                out += length;
                lengths |= (uint16_t)(length << field * LENGTH_BITS);
            }
        } else {
            taken = (size_t)min_u64(max_u64(taken, 1), count - next);
            lengths = (uint16_t)(IS_VERBATIM | taken);
            memcpy(out, record, taken * sizeof *words);
            out += taken * sizeof *words;
        }
        memcpy(start, &lengths, sizeof lengths);
    }
    packed->count = (size_t)(out - packed->items);
}

bool words_unpack(const byte_array *packed, uint64_t *words, size_t count) {
    static const uint64_t masks[1 << LENGTH_BITS] = {
        0,          0xff,         0xffff,         0xffffff,
        0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
        UINT64_MAX};
    const uint8_t *in = packed->items, *end = in + packed->count;
    uint64_t last[FIELDS] = {0};
    for (size_t next = 0, taken; next < count; next += taken) {
        uint16_t lengths;
        if (UNLIKELY(end - in < (ptrdiff_t)sizeof lengths))
            return false;
        memcpy(&lengths, in, sizeof lengths);
        in += sizeof lengths;
        if (UNLIKELY(lengths >= IS_VERBATIM)) {
            taken = (size_t)lengths - IS_VERBATIM;
            if (taken > count - next || taken * sizeof *words > (size_t)(end - in))
                return false;
            memcpy(words + next, in, taken * sizeof *words);
            in += taken * sizeof *words;
            continue;
        }
        if (UNLIKELY(count - next < FIELDS))
            return false;
#pragma GCC unroll 4
        for (size_t field = 0; field < FIELDS; field++) {
            unsigned length = (unsigned)lengths >> field * LENGTH_BITS & ((1 << LENGTH_BITS) - 1);
            uint64_t step;
            memcpy(&step, in, sizeof step);
            in += length;
            words[next + field] = last[field] += zigzag_decode(step & masks[length]);
        }
        if (UNLIKELY(!is_short(last[0])))
            return false;
        taken = wire_header_words(last[0]);
    }
    return in == end;
}
