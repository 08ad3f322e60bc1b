// A counting sort into compressed rows: items go into one array, bucket after bucket, and bucket
// n's are those from starts[n] up to starts[n + 1]. Items of one bucket keep their order.
//
// Call buckets_count() for each item, buckets_lay_out() once, and buckets_place() for each item.
// One array serves all three steps. The counts are kept two entries further on, so that summing
// them leaves bucket n's start in entry n + 1. Placing its items moves that entry to its end,
// which is the start of bucket n + 1, and so every entry finishes with its own start.
#pragma once

#include "base/memory.h"

struct buckets {
    uint32_t *starts; // The caller frees it.
    size_t bucket_count;
};

static inline struct buckets buckets_create(size_t bucket_count) {
    return (struct buckets){.starts = memory_zeroed(bucket_count + 2, sizeof(uint32_t)),
                            .bucket_count = bucket_count};
}

static inline void buckets_count(struct buckets *buckets, uint32_t bucket) {
    buckets->starts[bucket + 2]++;
}

static inline void buckets_lay_out(struct buckets *buckets) {
    for (size_t i = 2; i < buckets->bucket_count + 2; i++)
        buckets->starts[i] += buckets->starts[i - 1];
}

// Returns the item's index in the sorted array.
static inline uint32_t buckets_place(struct buckets *buckets, uint32_t bucket) {
    return buckets->starts[bucket + 1]++;
}
