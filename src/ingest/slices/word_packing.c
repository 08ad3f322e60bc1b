#include "ingest/slices/word_packing.h"

#include "wire/records.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a word's first bytes are its lowest");

// A header, a stamp, an address and a size. All later words of a record count as one field.
enum { FIELDS = 5 };

static inline size_t length_bytes_of(size_t count) {
    return (count + 1) / 2;
}

// Which field the next word is. It has no branch, since records' lengths come in no order.
struct place {
    size_t index, record_words;
};

static inline size_t field_of(struct place place) {
    return place.index < FIELDS ? place.index : FIELDS - 1;
}

static inline struct place place_after(struct place place, uint64_t word) {
    size_t record_words = place.index == 0 ? wire_header_words(word) : place.record_words;
    size_t next = place.index + 1;
    return (struct place){.index = next & -(size_t)(next < record_words),
                          .record_words = record_words};
}

void words_pack(const uint64_t *words, size_t count, byte_array *packed) {
    array_reserve(packed, length_bytes_of(count) + (count + 1) * sizeof *words);
    uint8_t *lengths = packed->items, *out = lengths + length_bytes_of(count);
    uint64_t last[FIELDS] = {0};
    struct place place = {0};
    unsigned two_lengths = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t word = words[i], step = zigzag_encode(word - last[field_of(place)]);
        last[field_of(place)] = word;
        place = place_after(place, word);
        unsigned length = (71 - (unsigned)__builtin_clzll(step | 1)) / 8 - (step == 0);
        memcpy(out, &step, sizeof step);
        out += length;
        two_lengths = i % 2 ? two_lengths | length << 4 : length;
        lengths[i / 2] = (uint8_t)two_lengths;
    }
    packed->count = (size_t)(out - packed->items);
}

bool words_unpack(const byte_array *packed, uint64_t *words, size_t count) {
    static const uint64_t masks[16] = {0,          0xff,         0xffff,         0xffffff,
                                       0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
                                       UINT64_MAX};
    const uint8_t *bytes = packed->items;
    size_t next = length_bytes_of(count), end = packed->count;
    uint64_t last[FIELDS] = {0};
    struct place place = {0};
    for (size_t i = 0; i < count; i++) {
        if (UNLIKELY(next > end))
            return false;
        unsigned length = (unsigned)bytes[i / 2] >> i % 2 * 4 & 0xf;
        uint64_t step;
        memcpy(&step, bytes + next, sizeof step);
        next += length;
        words[i] = last[field_of(place)] += zigzag_decode(step & masks[length]);
        place = place_after(place, words[i]);
    }
    return next == end;
}
