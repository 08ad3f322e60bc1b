// One span, as the builder hands it to the writer of each file. Ids are the catalog's.
#pragma once

#include "trace/model/note.h"
#include "trace/model/snapshot.h"
#include "trace/model/weight.h"
#include "trace/write/live_table.h"
#include "trace/write/paired_span.h"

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
    // If set, it has the operations, and the span ends only when its owner says so. Of `times_ns`,
    // only the count is then kept up.
    struct paired_span *paired;
};

// The position of the next operation.
static inline uint64_t span_buffer_end(const struct span_buffer *span) {
    return span->position + span->times_ns.count;
}

static inline void span_buffer_start_level(const struct span_buffer *span,
                                           struct heap_level *level) {
    level->peak = (struct peak){
        .bytes = level->live.bytes, .position = span->position, .time_ns = span->now_ns};
}

// Only the heaps that change in a span get a row in its index.
static inline struct heap_level *span_buffer_level_to_change(struct span_buffer *span,
                                                             struct heap_id heap) {
    array_extend(&span->levels, heap.value + (size_t)1);
    struct heap_level *level = &span->levels.items[heap.value];
    if (UNLIKELY(!level->has_changed)) {
        level->has_changed = true;
        span_buffer_start_level(span, level);
        array_push(&span->changed_heaps, heap);
    }
    return level;
}

static inline void span_buffer_change_level(const struct span_buffer *span,
                                            struct heap_level *level, struct amount change) {
    amount_add(&level->live, change);
    if (level->live.bytes > level->peak.bytes)
        level->peak = (struct peak){
            .bytes = level->live.bytes, .position = span_buffer_end(span), .time_ns = span->now_ns};
}

// Changes the level of the site's heap, and the total unless that heap lies in another.
static inline void span_buffer_count(struct span_buffer *span, const struct catalog *catalog,
                                     struct site_id site, struct amount change) {
    struct heap_id heap = catalog_site(catalog, site)->heap;
    span_buffer_change_level(span, span_buffer_level_to_change(span, heap), change);
    if (!id_is_set(catalog_heap(catalog, heap)->parent))
        span_buffer_change_level(span, &span->total, change);
}
