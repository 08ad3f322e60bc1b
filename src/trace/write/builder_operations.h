// The builder's work for each birth and death. It is inlined, since every event comes this way.
#pragma once

#include "trace/model/weight.h"
#include "trace/write/builder.h"

static inline void builder_start_level(struct span_buffer *span, struct heap_level *level) {
    level->peak = (struct peak){level->live.bytes, span->position, span->now_ns};
}

static inline struct heap_level *builder_level_to_change(struct span_buffer *span,
                                                         struct heap_id heap) {
    array_extend(&span->levels, heap.value + (size_t)1);
    struct heap_level *level = &span->levels.items[heap.value];
    if (UNLIKELY(!level->has_changed)) {
        level->has_changed = true;
        builder_start_level(span, level);
        array_push(&span->changed_heaps, heap);
    }
    return level;
}

static inline void builder_change_level(struct builder *builder, struct heap_level *level,
                                        uint64_t sign, struct amount weight) {
    level->live.count += sign * weight.count;
    level->live.bytes += sign * weight.bytes;
    if (level->live.bytes > level->peak.bytes)
        level->peak =
            (struct peak){level->live.bytes, builder_position(builder), builder->span.now_ns};
}

// `sign` is 1 or, wrapped, -1.
static inline void builder_count_block(struct builder *builder, const struct block *block,
                                       uint64_t sign) {
    struct heap_id heap = catalog_site(builder->catalog, block->site)->heap;
    struct amount weight = block_weight(builder->catalog, block);
    builder_change_level(builder, builder_level_to_change(&builder->span, heap), sign, weight);
    if (!id_is_set(catalog_heap(builder->catalog, heap)->parent))
        builder_change_level(builder, &builder->span.total, sign, weight);
}

static inline void builder_end_operation(struct builder *builder) {
    if (UNLIKELY(builder->span.times_ns.count == builder->source.span_operations))
        builder_end_span(builder);
}

// Field by field: a copy of the whole would wait for the caller's narrower stores to finish.
static inline void builder_fill_block(struct block *block, const struct new_block *born,
                                      uint64_t position, uint64_t time_ns) {
    block->address = born->address;
    block->size = born->size;
    block->birth_ns = time_ns;
    block->birth_word = block_birth_word(position, born->is_from_realloc, born->growth);
    block->site = born->site;
    block->thread = born->thread;
    block->scope = born->scope;
}

// The cursor is from live_table_find(). The builder sets positions and times.
__attribute__((always_inline)) static inline void
builder_add_birth(struct builder *builder, const struct live_cursor *cursor,
                  const struct new_block *born) {
    struct span_buffer *span = &builder->span;
    uint64_t position = builder_position(builder), now_ns = span->now_ns;
    builder->birth_index.items[span->times_ns.count] = (uint32_t)span->births.count;
    struct block_life *life = &span->births.items[span->births.count++];
    builder_fill_block(live_table_insert(&builder->live, cursor), born, position, now_ns);
    builder_fill_block(&life->block, born, position, now_ns);
    life->death.position = POSITION_NEVER;
    life->death.is_temporary = false;
    life->death.stack = NO_STACK;

    span->times_ns.items[span->times_ns.count++] = now_ns;
    span->event_count++;
    builder_count_block(builder, &life->block, 1);
    builder_end_operation(builder);
}

__attribute__((always_inline)) static inline void
builder_add_death(struct builder *builder, const struct live_cursor *cursor,
                  const struct death *death) {
    struct span_buffer *span = &builder->span;
    const struct block *block = cursor->block;
    struct block_life *life;
    if (block->birth >= span->position) {
        life = &span->births.items[builder->birth_index.items[block->birth - span->position]];
    } else {
        life = &span->deaths.items[span->deaths.count++];
        life->block = *block;
    }
    life->death = (struct death){
        builder_position(builder), span->now_ns, death->stack, death->thread, death->cause,
        death->is_temporary};

    span->times_ns.items[span->times_ns.count++] = span->now_ns;
    span->event_count += death->cause == DEATH_BY_FREE;
    builder_count_block(builder, block, UINT64_MAX);
    live_table_remove(&builder->live, cursor);
    builder_end_operation(builder);
}
