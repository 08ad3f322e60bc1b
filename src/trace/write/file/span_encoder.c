#include "trace/write/file/span_encoder.h"

#include "wire/compiler.h"

// How many rows ahead memory is fetched that does not lie in the order of the rows.
enum { LOOK_AHEAD = 16 };
enum { ORIGINS_IN_CACHE = 1024 };

static inline struct site_change *change_of(struct span_encoder *encoder, uint32_t site) {
    uint32_t *place = &encoder->change_of_site.items[site];
    if (UNLIKELY(!*place)) {
        array_push(&encoder->changes, (struct site_change){.site = site});
        *place = (uint32_t)encoder->changes.count;
    }
    return &encoder->changes.items[*place - 1];
}

static void start_changes(struct span_encoder *encoder) {
    array_each (change, &encoder->changes)
        encoder->change_of_site.items[change->site] = 0;
    encoder->changes.count = 0;
    array_extend(&encoder->change_of_site, encoder->last_site + (size_t)1);
}

static void put_times(struct span_encoder *encoder) {
    const u32_array *ticks = &encoder->span->ticks;
    table_writer_add_steps(&encoder->chunks.table, ticks->items, ticks->count);
    chunk_writer_put(&encoder->chunks, CHUNK_TIMES);
}

static inline struct block_row row_of(const struct file_ids *origins, uint64_t position,
                                      const struct paired_birth *birth) {
    const struct file_ids *ids = &origins[paired_birth_origin(birth)];
    return (struct block_row){.birth = position + paired_birth_offset(birth),
                              .address = birth->address,
                              .size = birth->size,
                              .site = ids->site,
                              .thread = ids->thread,
                              .scope = ids->scope,
                              .flags = paired_birth_is_from_realloc(birth) ? BLOCK_FROM_REALLOC : 0,
                              .growth = paired_birth_growth(birth)};
}

static inline struct block_row with_death(const struct file_ids *origins, uint64_t position,
                                          struct block_row row, struct paired_end end) {
    row.death = position + paired_end_offset(end);
    row.flags |= paired_end_flags(end);
    row.free_stack = origins[end.origin].stack;
    row.free_thread = origins[end.origin].thread;
    return row;
}

// The changes by site, and the addresses, of all the births. With no branch on how a block ends.
static void sum_births(struct span_encoder *encoder) {
    const struct file_ids *origins = encoder->origins.items;
    encoder->sums.count = 0;
    array_extend(&encoder->sums, encoder->origins.count);
    struct origin_sums *sums = encoder->sums.items;
    uint64_t low = UINT64_MAX, high = 0;
    const struct paired_birth *births = encoder->span->births.items;
    for (size_t i = 0, count = encoder->span->births.count; i < count; i++) {
        const struct paired_birth *birth = &births[i];
        uint64_t size = birth->size;
        uint64_t if_temporary =
            -(uint64_t)((birth->end.offset_and_flags & BLOCK_IS_TEMPORARY) != 0);
        low = min_u64(low, birth->address);
        high = max_u64(high, block_last_address(birth->address, size));
        struct origin_sums *sum = &sums[paired_birth_origin(birth)];
        amount_add(&sum->made, (struct amount){.bytes = size, .count = 1});
        amount_add(&sum->temporary,
                   (struct amount){.bytes = size & if_temporary, .count = 1 & if_temporary});
        if (UNLIKELY(paired_birth_growth(birth) >= BLOCK_REGROWN_FROM))
            amount_add(&change_of(encoder, origins[paired_birth_origin(birth)].site)->regrown,
                       (struct amount){.bytes = size, .count = 1});
    }
    for (size_t origin = 0; origin < encoder->origins.count; origin++) {
        if (!sums[origin].made.count)
            continue;
        struct site_change *change = change_of(encoder, origins[origin].site);
        amount_add(&change->made, sums[origin].made);
        amount_add(&change->temporary, sums[origin].temporary);
    }
    encoder->summary[SPAN_LOW_ADDRESS] = low;
    encoder->summary[SPAN_HIGH_ADDRESS] = high;
}

static void put_local_blocks(struct span_encoder *encoder) {
    const struct file_ids *origins = encoder->origins.items;
    const struct paired_birth *births = encoder->span->births.items;
    const uint32_t *places = encoder->span->locals.items;
    const uint64_t position = encoder->position;
    bool has_many_origins = encoder->origins.count > ORIGINS_IN_CACHE;
    block_writer_begin(&encoder->blocks, CHUNK_LOCAL_BLOCKS, position);
    for (size_t i = 0, count = encoder->span->locals.count; i < count; i++) {
        const struct paired_birth *birth = &births[places[i]];
        if (has_many_origins) {
            const struct paired_birth *later = &births[places[min_u64(i + LOOK_AHEAD, count - 1)]];
            __builtin_prefetch(&origins[paired_birth_origin(later)]);
            __builtin_prefetch(&origins[later->end.origin]);
        }
        block_writer_encode(
            &encoder->blocks, CHUNK_LOCAL_BLOCKS,
            with_death(origins, position, row_of(origins, position, birth), birth->end));
    }
    block_writer_end(&encoder->blocks);
}

static void put_survivors(struct span_encoder *encoder) {
    const struct file_ids *origins = encoder->origins.items;
    const struct paired_birth *births = encoder->span->births.items;
    const uint32_t *places = encoder->span->survivors.items;
    block_writer_begin(&encoder->blocks, CHUNK_BIRTHS, encoder->position);
    for (size_t i = 0, count = encoder->span->survivors.count; i < count; i++) {
        __builtin_prefetch(&births[places[min_u64(i + LOOK_AHEAD, count - 1)]]);
        struct block_row row = row_of(origins, encoder->position, &births[places[i]]);
        amount_add(&change_of(encoder, row.site)->live,
                   (struct amount){.bytes = row.size, .count = 1});
        block_writer_encode(&encoder->blocks, CHUNK_BIRTHS, row);
    }
    block_writer_end(&encoder->blocks);
}

// Sums up the older blocks' deaths, and puts them in order of birth.
static void sum_deaths(struct span_encoder *encoder) {
    const struct paired_span *span = encoder->span;
    uint64_t *summary = encoder->summary;
    uint64_t low = summary[SPAN_LOW_ADDRESS], high = summary[SPAN_HIGH_ADDRESS];
    uint64_t oldest = summary[SPAN_OLDEST_BIRTH];
    encoder->order.keys.count = 0;
    for (size_t i = 0, count = span->older_ends.count; i < count; i++) {
        const struct block *block = &span->older_blocks.items[i];
        struct amount weight = {.bytes = block->size, .count = 1};
        low = min_u64(low, block->address);
        high = max_u64(high, block_last_address(block->address, block->size));
        oldest = min_u64(oldest, block->birth);
        birth_order_add(&encoder->order, block->birth, i);
        struct site_change *change = change_of(encoder, encoder->older_ids.items[i].site);
        amount_add(&change->live, amount_negated(weight));
        if (UNLIKELY(span->older_ends.items[i].offset_and_flags & BLOCK_IS_TEMPORARY) &&
            block->birth >= encoder->blocks.first_position)
            amount_add(&change->temporary, weight);
    }
    summary[SPAN_LOW_ADDRESS] = low;
    summary[SPAN_HIGH_ADDRESS] = high;
    summary[SPAN_OLDEST_BIRTH] = oldest;
    birth_order_sort(&encoder->order);
}

static void put_deaths(struct span_encoder *encoder) {
    const struct file_ids *origins = encoder->origins.items;
    const struct block *blocks = encoder->span->older_blocks.items;
    const struct birth_ids *ids = encoder->older_ids.items;
    const struct paired_end *ends = encoder->span->older_ends.items;
    block_writer_begin(&encoder->blocks, CHUNK_DEATHS, encoder->position);
    for (size_t i = 0, count = encoder->order.keys.count; i < count; i++) {
        size_t index = birth_order_index(&encoder->order, i),
               later = birth_order_index(&encoder->order, i + LOOK_AHEAD);
        __builtin_prefetch(&blocks[later]);
        __builtin_prefetch(&blocks[later].scope);
        __builtin_prefetch(&ends[later]);
        __builtin_prefetch(&ids[later]);
        struct block_row row =
            with_death(origins, encoder->position, block_row_of(&blocks[index]), ends[index]);
        row.site = ids[index].site;
        row.thread = ids[index].thread;
        row.scope = ids[index].scope;
        if (UNLIKELY(row.birth < encoder->blocks.first_position))
            row.flags &= ~(uint32_t)BLOCK_IS_TEMPORARY;
        block_writer_encode(&encoder->blocks, CHUNK_DEATHS, row);
    }
    block_writer_end(&encoder->blocks);
}

static void encode(struct worker_job *job) {
    struct span_encoder *encoder = (struct span_encoder *)job;
    start_changes(encoder);
    put_times(encoder);
    sum_births(encoder);
    put_local_blocks(encoder);
    put_survivors(encoder);
    sum_deaths(encoder);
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
    array_free(&encoder->sums);
    array_free(&encoder->older_ids);
    array_free(&encoder->change_of_site);
    birth_order_free(&encoder->order);
    free(encoder);
}

void span_encoder_prepare(struct span_encoder *encoder, struct paired_span *span, uint64_t position,
                          struct definition_writer *definitions) {
    encoder->span = span;
    encoder->position = position;
    encoder->origins.count = 0;
    array_each (origin, &span->origins)
        array_push(&encoder->origins,
                   (struct file_ids){.site = file_id_of_site(definitions, origin->site),
                                     .stack = file_id_of_stack(definitions, origin->stack),
                                     .thread = file_id_of_thread(definitions, origin->thread),
                                     .scope = file_id_of_scope(definitions, origin->scope)});
    array_reserve(&encoder->older_ids, span->older_blocks.count);
    encoder->older_ids.count = span->older_blocks.count;
    for (size_t i = 0; i < span->older_blocks.count; i++) {
        const struct block *block = &span->older_blocks.items[i];
        struct birth_ids *ids = &encoder->older_ids.items[i];
        ids->site = file_id_of_site(definitions, block->site);
        ids->thread = file_id_of_thread(definitions, block->thread);
        ids->scope = file_id_of_scope(definitions, block->scope);
    }
    encoder->last_site = definitions->ids[DEFINE_SITE].last;
}
