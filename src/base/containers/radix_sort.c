#include "base/containers/radix_sort.h"

enum { DIGIT_BITS = 11, DIGIT_VALUES = 1 << DIGIT_BITS };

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

    for (unsigned shift = low_bit; shift < 64 && varying >> shift; shift += DIGIT_BITS) {
        size_t starts[DIGIT_VALUES] = {0};
        for (size_t i = 0; i < count; i++)
            starts[keys->items[i] >> shift & (DIGIT_VALUES - 1)]++;
        for (size_t digit = 0, total = 0; digit < DIGIT_VALUES; digit++) {
            size_t size = starts[digit];
            starts[digit] = total;
            total += size;
        }
        for (size_t i = 0; i < count; i++)
            scratch->items[starts[keys->items[i] >> shift & (DIGIT_VALUES - 1)]++] = keys->items[i];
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
