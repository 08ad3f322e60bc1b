// One span, as the builder hands it to the writer of each file. Ids are the catalog's.
#pragma once

#include "trace/model/note.h"
#include "trace/model/snapshot.h"
#include "trace/write/live_table.h"

struct heap_level {
    struct amount live;
    struct peak peak; // Within the span, counting the level that it began with.
    bool has_changed;
};

struct span_buffer {
    uint64_t position; // Of its first operation.
    u64_array times_ns;
    uint64_t now_ns;
    uint64_t event_count;
    // Blocks born in the span, in order, with their deaths if those came in it too.
    ARRAY(struct block_life) births;
    ARRAY(struct block_life) deaths; // Of older blocks.
    ARRAY(struct note) notes;        // Their texts are owned.
    ARRAY(struct heap_level) levels; // By heap.
    heap_id_array changed_heaps;
    struct heap_level total;         // Of the heaps that lie in no other.
    const struct snapshot *snapshot; // Borrowed, or NULL.
};
