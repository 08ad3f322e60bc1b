#include "analysis/space/splitters.h"

#include <stdbool.h>

// Of two that keep as much apart, the smaller is the easier to move.
static bool is_worse(const struct splitter *a, const struct splitter *b) {
    uint64_t apart_a = a->free_before + a->free_after, apart_b = b->free_before + b->free_after;
    return apart_a != apart_b ? apart_a > apart_b : a->bytes < b->bytes;
}

static void rank(struct splitters *splitters, struct splitter splitter) {
    size_t place = splitters->count;
    for (; place && is_worse(&splitter, &splitters->items[place - 1]); place--)
        if (place < MOST_SPLITTERS)
            splitters->items[place] = splitters->items[place - 1];
    if (place < MOST_SPLITTERS)
        splitters->items[place] = splitter;
    if (splitters->count < MOST_SPLITTERS)
        splitters->count++;
}

void splitters_add_free_run(struct splitters *splitters, uint64_t address, uint64_t bytes) {
    if (splitters->last_run_bytes)
        rank(splitters, (struct splitter){.address = splitters->last_run_end,
                                          .bytes = address - splitters->last_run_end,
                                          .free_before = splitters->last_run_bytes,
                                          .free_after = bytes});
    splitters->last_run_end = address + bytes;
    splitters->last_run_bytes = bytes;
}

void splitters_end_range(struct splitters *splitters) {
    splitters->last_run_bytes = 0;
}
