#include "base/containers/radix_sort.h"

enum { DIGIT_BITS = 11, DIGIT_VALUES = 1 << DIGIT_BITS };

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
