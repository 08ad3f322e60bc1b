// How many blocks and bytes a block of a sampled trace stands for.
#pragma once

#include "trace/model/catalog.h"

// That a block of this size is in the sample.
double weight_chance(uint64_t sample_bytes, double size);
struct amount weight_estimate(uint64_t sample_bytes, uint64_t size, uint64_t birth);

// The mean distance between samples; 0 when the trace has every block.
static inline uint64_t catalog_sample_bytes(const struct catalog *catalog) {
    return catalog->properties[PROPERTY_SAMPLE_BYTES].number;
}

static inline struct amount block_weight(const struct catalog *catalog, const struct block *block) {
    return UNLIKELY(catalog_sample_bytes(catalog))
               ? weight_estimate(catalog_sample_bytes(catalog), block->size, block->birth)
               : (struct amount){.bytes = block->size, .count = 1};
}
