// The selected blocks themselves, with their deaths, in order. Memory is bounded for any number.
#pragma once

#include "analysis/select/selection.h"
#include "base/containers/sorter.h"

enum block_order {
    BLOCKS_OLDEST_FIRST,
    BLOCKS_NEWEST_FIRST,
    BLOCKS_BY_LIFETIME,
    BLOCKS_BY_SIZE,
    BLOCKS_BY_ADDRESS
};

struct block_list {
    struct sorter sorter;
    struct amount total; // Of all that are selected, whatever the limit.
};

// `limit` keeps only the first blocks; 0 keeps all. Call block_list_free() whatever this returns.
bool block_list_make(struct block_list *list, const struct trace *trace,
                     const struct selection *selection, enum block_order order, uint64_t limit,
                     struct error *err);
void block_list_free(struct block_list *list);

// `*life` is NULL at the end. A block that never dies has the trace's end as its death's time.
bool block_list_next(struct block_list *list, const struct block_life **life, struct error *err);
bool block_list_skip(struct block_list *list, uint64_t count, struct error *err);
