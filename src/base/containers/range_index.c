#include "base/containers/range_index.h"

void range_index_add(struct range_index *index, uint64_t start, uint64_t end, size_t value) {
    if (start < end)
        array_push(&index->ranges,
                   (struct indexed_range){.start = start, .end = end, .value = value});
}

static int compare_starts(const void *left, const void *right) {
    const struct indexed_range *a = left, *b = right;
    return compare_u64(a->start, b->start);
}

void range_index_sort(struct range_index *index) {
    array_sort(&index->ranges, compare_starts);
    uint64_t reach = 0;
    array_each (range, &index->ranges) {
        reach = max_u64(reach, range->end);
        range->reach = reach;
    }
}

void range_index_free(struct range_index *index) {
    array_free(&index->ranges);
}

struct range_search range_index_search(const struct range_index *index, uint64_t addr) {
    size_t low = 0, high = index->ranges.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (index->ranges.items[middle].start <= addr)
            low = middle + 1;
        else
            high = middle;
    }
    return (struct range_search){.ranges = index->ranges.items, .remaining = low, .addr = addr};
}

// It goes backwards from the last range that starts by the address, and stops where `reach` says
// that no earlier one gets as far.
const struct indexed_range *range_search_next(struct range_search *search) {
    while (search->remaining && search->ranges[search->remaining - 1].reach > search->addr) {
        const struct indexed_range *range = &search->ranges[--search->remaining];
        if (range->end > search->addr)
            return range;
    }
    return NULL;
}

const struct indexed_range *range_index_lowest(const struct range_index *index, uint64_t addr) {
    struct range_search search = range_index_search(index, addr);
    const struct indexed_range *best = NULL;
    for (const struct indexed_range *range; (range = range_search_next(&search));)
        if (!best || range->value < best->value)
            best = range;
    return best;
}

const struct indexed_range *range_index_highest(const struct range_index *index, uint64_t addr) {
    struct range_search search = range_index_search(index, addr);
    const struct indexed_range *best = NULL;
    for (const struct indexed_range *range; (range = range_search_next(&search));)
        if (!best || range->value > best->value)
            best = range;
    return best;
}
