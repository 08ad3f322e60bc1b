// Sorts 64-bit keys several times faster than qsort().
#pragma once

#include "base/containers/array.h"

// Ascending, by the bits from `low_bit` up; keys equal in those keep their order. The lower bits
// are free to carry an index. `scratch` is only reused storage.
void radix_sort(u64_array *keys, unsigned low_bit, u64_array *scratch);

// Ascending by their keys; indices with equal keys keep their order.
void radix_sort_indices(u32_array *indices, uint64_t (*key_of)(const void *context, uint32_t index),
                        const void *context);
