#include "base/containers/radix_sort.h"

#include <string.h>

enum { MOST_DIGIT_BITS = 12 };

// Least significant digit first. Digits above the highest bit that varies are not visited.
void radix_sort(u64_array *keys, unsigned low_bit, u64_array *scratch) {
    size_t count = keys->count;
    uint64_t varying = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= keys->items[i] ^ keys->items[0];
        is_sorted &= keys->items[i - 1] >> low_bit <= keys->items[i] >> low_bit;
    }
    if (is_sorted)
        return;
    array_reserve(scratch, count);
    scratch->count = count;

    // As few digits as will do, all of one width.
    unsigned end_bit = 64 - (unsigned)__builtin_clzll(varying), bits = end_bit - low_bit;
    unsigned digit_count = (bits + MOST_DIGIT_BITS - 1) / MOST_DIGIT_BITS;
    unsigned digit_bits = (bits + digit_count - 1) / digit_count;
    size_t mask = ((size_t)1 << digit_bits) - 1;
    for (unsigned shift = low_bit; shift < end_bit; shift += digit_bits) {
        const uint64_t *restrict from = keys->items;
        uint64_t *restrict to = scratch->items;
        size_t starts[1 << MOST_DIGIT_BITS];
        memset(starts, 0, (mask + 1) * sizeof *starts);
        for (size_t i = 0; i < count; i++)
            starts[from[i] >> shift & mask]++;
        for (size_t digit = 0, total = 0; digit <= mask; digit++) {
            size_t size = starts[digit];
            starts[digit] = total;
            total += size;
        }
        for (size_t i = 0; i < count; i++)
            to[starts[from[i] >> shift & mask]++] = from[i];
        u64_array sorted = *scratch;
        *scratch = *keys;
        *keys = sorted;
    }
}

// By the low half of each key and then by the high half, since a word has room for only one half
// beside the index. That is enough because each pass keeps the order of equals.
void radix_sort_indices(u32_array *indices, uint64_t (*key_of)(const void *context, uint32_t index),
                        const void *context) {
    CLEANUP(array_cleanup) u64_array words = {0};
    CLEANUP(array_cleanup) u64_array scratch = {0};
    array_extend(&words, indices->count);
    for (unsigned shift = 0; shift < 64; shift += 32) {
        for (size_t i = 0; i < indices->count; i++) {
            uint32_t half = (uint32_t)(key_of(context, indices->items[i]) >> shift);
            words.items[i] = (uint64_t)half << 32 | indices->items[i];
        }
        radix_sort(&words, 32, &scratch);
        for (size_t i = 0; i < indices->count; i++)
            indices->items[i] = (uint32_t)words.items[i];
    }
}
