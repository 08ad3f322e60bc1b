// The builder's work for each birth and death. It is inlined, since every event comes this way.
#pragma once

#include "trace/write/builder.h"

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
    span_buffer_count(span, builder->catalog, born->site,
                      block_weight(builder->catalog, &life->block));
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
    life->death = (struct death){.position = builder_position(builder),
                                 .time_ns = span->now_ns,
                                 .stack = death->stack,
                                 .thread = death->thread,
                                 .cause = death->cause,
                                 .form = death->form,
                                 .is_temporary = death->is_temporary};

    span->times_ns.items[span->times_ns.count++] = span->now_ns;
    span->event_count += death->cause == DEATH_BY_FREE;
    span_buffer_count(span, builder->catalog, block->site,
                      amount_negated(block_weight(builder->catalog, block)));
    live_table_remove(&builder->live, cursor);
    builder_end_operation(builder);
}
