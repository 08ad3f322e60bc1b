#include "trace/write/trim/sieve.h"

static int compare_births(const void *left, const void *right) {
    return compare_u64(*(const uint64_t *)left, *(const uint64_t *)right);
}

size_t births_find(const u64_array *births, uint64_t birth) {
    const uint64_t *found =
        births->count ? bsearch(&birth, births->items, births->count, sizeof birth, compare_births)
                      : NULL;
    return found ? (size_t)(found - births->items) : SIZE_MAX;
}
