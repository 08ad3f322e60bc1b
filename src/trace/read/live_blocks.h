// Finds the blocks that are live at a position, without reading the trace from its start.
//
// A block is live there if it is in the last checkpoint, or was born since, and has not died since.
// The tables of births and the checkpoints do not say when their blocks die. So first the tables of
// deaths since the checkpoint are read into a set, by birth position, which names a block. Then the
// checkpoint and the births are read, less that set. The blocks that both live and die in a span
// matter only in the span that the position cuts.
//
// The writer places checkpoints so that all this reads only a few times as many rows as there are
// live blocks, however long the trace: see trace/write/file/checkpoint_writer.h.
#pragma once

#include "trace/read/block_rows.h"

// The spans to read for a position.
struct live_spans {
    size_t checkpoint; // The last whose end has a checkpoint.
    size_t whole;      // The last that ends at or before the position.
    size_t end;        // Past that one, and past the next too if the position cuts it.
};

struct live_spans live_spans_at(const struct trace *trace, uint64_t position);

// The blocks that have died since a checkpoint. A zeroed set is empty.
struct dead_set {
    uint64_t *slots; // 1 + a birth; 0 is empty.
    size_t capacity;
    // Where it takes no more room, `slots` is a bit for each of these births instead.
    struct interval bitmap;
};

// Of the blocks born in `born`, those that died between the last checkpoint and the position.
bool dead_set_load(struct dead_set *dead, const struct trace *trace, struct interval born,
                   uint64_t position, struct error *err);
void dead_set_free(struct dead_set *dead);

// Takes the set's blocks out of `selected`. Several threads may do so at once.
bool dead_set_drop_rows(const struct dead_set *dead, struct block_rows *rows, u32_array *selected,
                        struct error *err);

// Every live block, in no order, on one thread at a time. To read fewer columns or fewer blocks,
// use analysis/select/scan.h.
bool live_blocks_each(const struct trace *trace, uint64_t position,
                      void (*visit)(void *context, const struct block *block), void *context,
                      struct error *err);
