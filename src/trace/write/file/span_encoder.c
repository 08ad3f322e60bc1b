#include "trace/write/file/span_encoder.h"

// How many rows ahead memory is fetched that does not lie in the order of the rows.
enum { LOOK_AHEAD = 16 };
enum { ORIGINS_IN_CACHE = 1024 };

static uint32_t index_of_change(struct span_encoder *encoder, uint32_t site) {
    uint32_t place = map_get(&encoder->change_of_site, site);
    if (!place) {
        array_push(&encoder->changes, (struct site_change){.site = site});
        place = (uint32_t)encoder->changes.count;
        map_put(&encoder->change_of_site, site, place);
    }
    return place - 1;
}

static void start_changes(struct span_encoder *encoder) {
    encoder->changes.count = encoder->change_of_origin.count = 0;
    map_free(&encoder->change_of_site);
    array_each (ids, &encoder->origins)
        array_push(&encoder->change_of_origin, ids->site ? index_of_change(encoder, ids->site) : 0);
}

static void put_times(struct span_encoder *encoder) {
    const u32_array *ticks = &encoder->span->ticks;
    table_writer_add_steps(&encoder->chunks.table, ticks->items, ticks->count);
    chunk_writer_put(&encoder->chunks, CHUNK_TIMES);
}

static inline struct block block_of(const struct span_encoder *encoder,
                                    const struct paired_birth *birth) {
    const struct file_ids *ids = &encoder->origins.items[birth->origin];
    return (struct block){.address = birth->address,
                          .size = birth->size,
                          .birth_word = block_birth_word(encoder->position + birth->offset,
                                                         birth->is_from_realloc, birth->growth),
                          .site = {ids->site},
                          .thread = {ids->thread},
                          .scope = {ids->scope}};
}

static inline struct death death_of(const struct span_encoder *encoder, struct paired_end end) {
    const struct file_ids *ids = &encoder->origins.items[end.origin];
    return (struct death){.position = encoder->position + end.offset,
                          .stack = {ids->stack},
                          .thread = {ids->thread},
                          .cause = end.is_by_realloc ? DEATH_BY_REALLOC : DEATH_BY_FREE,
                          .form = encoder->span->origins.items[end.origin].details.form,
                          .is_temporary = end.is_temporary};
}

static inline struct site_change *change_of(const struct span_encoder *encoder,
                                            const struct paired_birth *birth) {
    return &encoder->changes.items[encoder->change_of_origin.items[birth->origin]];
}

// With many origins, what a row needs of them is no longer in the nearest cache.
__attribute__((always_inline)) static inline void fetch_origins(const struct span_encoder *encoder,
                                                                const struct paired_birth *birth) {
    const struct site_change *change = change_of(encoder, birth);
    __builtin_prefetch(&change->live, 1);
    __builtin_prefetch(&change->temporary.count, 1);
    __builtin_prefetch(&encoder->origins.items[birth->origin]);
    __builtin_prefetch(&encoder->origins.items[birth->end.origin]);
    __builtin_prefetch(&encoder->span->origins.items[birth->end.origin].details);
}

static void put_births(struct span_encoder *encoder) {
    const struct paired_span *span = encoder->span;
    uint64_t low = UINT64_MAX, high = 0;
    block_writer_begin(&encoder->blocks, CHUNK_LOCAL_BLOCKS, encoder->position);
    bool has_many_origins = span->origins.count > ORIGINS_IN_CACHE;
    for (size_t i = 0, count = span->births.count; i < count; i++) {
        const struct paired_birth *birth = &span->births.items[i];
        if (has_many_origins && i + LOOK_AHEAD < count)
            fetch_origins(encoder, birth + LOOK_AHEAD);
        struct site_change *change = change_of(encoder, birth);
        struct amount weight = {.bytes = birth->size, .count = 1};
        amount_add(&change->made, weight);
        amount_add_if(birth->end.is_temporary, &change->temporary, weight);
        if (UNLIKELY(birth->growth >= BLOCK_REGROWN_FROM))
            amount_add(&change->regrown, weight);
        low = min_u64(low, birth->address);
        high = max_u64(high, block_last_address(birth->address, birth->size));
        if (birth->end.offset == PAIRED_SURVIVES) {
            amount_add(&change->live, weight);
            continue;
        }
        struct block block = block_of(encoder, birth);
        struct death death = death_of(encoder, birth->end);
        block_writer_encode(&encoder->blocks, &block, &death);
    }
    block_writer_end(&encoder->blocks);
    encoder->summary[SPAN_LOW_ADDRESS] = low;
    encoder->summary[SPAN_HIGH_ADDRESS] = high;

    block_writer_begin(&encoder->blocks, CHUNK_BIRTHS, encoder->position);
    const uint32_t *places = span->survivors.items;
    for (size_t i = 0, count = span->survivors.count; i < count; i++) {
        __builtin_prefetch(&span->births.items[places[min_u64(i + LOOK_AHEAD, count - 1)]]);
        struct block block = block_of(encoder, &span->births.items[places[i]]);
        block_writer_encode(&encoder->blocks, &block, NULL);
    }
    block_writer_end(&encoder->blocks);
}

static void put_deaths(struct span_encoder *encoder) {
    const struct paired_span *span = encoder->span;
    uint64_t *summary = encoder->summary;
    struct birth_order *order = &encoder->order;
    order->keys.count = 0;
    for (size_t i = 0; i < span->deaths.count; i++)
        birth_order_add(order, span->deaths.items[i].block.birth, i);
    birth_order_sort(order);

    block_writer_begin(&encoder->blocks, CHUNK_DEATHS, encoder->position);
    for (size_t i = 0; i < span->deaths.count; i++) {
        size_t index = birth_order_index(order, i),
               later = birth_order_index(order, i + LOOK_AHEAD);
        __builtin_prefetch(&span->deaths.items[later].block);
        __builtin_prefetch(&span->deaths.items[later].end);
        __builtin_prefetch(&encoder->older_blocks.items[later]);
        const struct paired_death *older = &span->deaths.items[index];
        const struct file_ids *ids = &encoder->older_blocks.items[index];
        struct block block = older->block;
        block.site.value = ids->site;
        block.thread.value = ids->thread;
        block.scope.value = ids->scope;
        bool is_temporary =
            older->end.is_temporary && block.birth >= encoder->blocks.first_position;
        struct death death = death_of(encoder, older->end);
        block_writer_encode(&encoder->blocks, &block, &death);

        uint32_t change_index = index_of_change(encoder, ids->site);
        struct site_change *change = &encoder->changes.items[change_index];
        struct amount weight = {.bytes = block.size, .count = 1};
        amount_add(&change->live, amount_negated(weight));
        amount_add_if(is_temporary, &change->temporary, weight);
        summary[SPAN_LOW_ADDRESS] = min_u64(summary[SPAN_LOW_ADDRESS], block.address);
        summary[SPAN_HIGH_ADDRESS] =
            max_u64(summary[SPAN_HIGH_ADDRESS], block_last_address(block.address, block.size));
        summary[SPAN_OLDEST_BIRTH] = min_u64(summary[SPAN_OLDEST_BIRTH], block.birth);
    }
    block_writer_end(&encoder->blocks);
}

static void encode(struct worker_job *job) {
    struct span_encoder *encoder = (struct span_encoder *)job;
    start_changes(encoder);
    put_times(encoder);
    put_births(encoder);
    put_deaths(encoder);
    checkpoint_piece_put(&encoder->piece, &encoder->order, &encoder->blocks);
    site_changes_put(&encoder->changes, &encoder->chunks);
}

struct span_encoder *span_encoder_create(const struct block_writer *blocks) {
    struct span_encoder *encoder = memory_zeroed(1, sizeof *encoder);
    encoder->job.run = encode;
    chunk_writer_init_apart(&encoder->chunks);
    encoder->blocks.file = &encoder->chunks;
    encoder->blocks.tick_ns = blocks->tick_ns;
    encoder->blocks.first_position = blocks->first_position;
    return encoder;
}

void span_encoder_destroy(struct span_encoder *encoder) {
    chunk_writer_free(&encoder->chunks);
    array_free(&encoder->changes);
    array_free(&encoder->piece.blocks);
    array_free(&encoder->origins);
    array_free(&encoder->older_blocks);
    array_free(&encoder->change_of_origin);
    map_free(&encoder->change_of_site);
    birth_order_free(&encoder->order);
    free(encoder);
}

void span_encoder_prepare(struct span_encoder *encoder, struct paired_span *span, uint64_t position,
                          struct definition_writer *definitions) {
    encoder->span = span;
    encoder->position = position;
    encoder->origins.count = encoder->older_blocks.count = 0;
    array_each (origin, &span->origins)
        array_push(&encoder->origins,
                   (struct file_ids){.site = file_id_of_site(definitions, origin->site),
                                     .stack = file_id_of_stack(definitions, origin->stack),
                                     .thread = file_id_of_thread(definitions, origin->thread),
                                     .scope = file_id_of_scope(definitions, origin->scope)});
    array_each (death, &span->deaths)
        array_push(&encoder->older_blocks,
                   (struct file_ids){.site = file_id_of_site(definitions, death->block.site),
                                     .thread = file_id_of_thread(definitions, death->block.thread),
                                     .scope = file_id_of_scope(definitions, death->block.scope)});
}
