#include "trace/write/file/writer.h"

#include "trace/model/note_cells.h"
#include "trace/model/weight.h"
#include "trace/write/file/block_writer.h"
#include "trace/write/file/checkpoint_writer.h"
#include "trace/write/file/site_writer.h"
#include "trace/write/file/snapshot_writer.h"
#include "trace/write/file/span_encoder.h"

#include <assert.h>

struct trace_writer {
    struct writer_source source;
    struct chunk_writer file;
    struct definition_writer definitions;
    struct site_writer sites;
    struct block_writer blocks;
    struct checkpoint_writer checkpoint;
    struct checkpoint_piece piece;
    struct birth_order order;
    // Those with a span that is not yet in the file, oldest first, and those with none.
    ARRAY(struct span_encoder *) busy_encoders, idle_encoders;
};

struct trace_writer *trace_writer_create(int fd, const struct writer_source *source) {
    struct trace_writer *writer = memory_zeroed(1, sizeof *writer);
    writer->source = *source;
    chunk_writer_init(&writer->file, fd, source->tick_ns);
    writer->definitions.catalog = source->catalog;
    for (enum definition_kind kind = 0; source->is_verbatim && kind < DEFINITION_KINDS; kind++)
        definition_writer_keep_ids(&writer->definitions, kind);
    writer->blocks.definitions = &writer->definitions;
    writer->blocks.file = &writer->file;
    writer->blocks.tick_ns = source->tick_ns;
    writer->checkpoint.live = source->live;
    writer->checkpoint.span_operations = source->span_operations;
    return writer;
}

void trace_writer_destroy(struct trace_writer *writer) {
    if (!writer)
        return;
    assert(writer->busy_encoders.count == 0);
    array_each (encoder, &writer->idle_encoders)
        span_encoder_destroy(*encoder);
    array_free(&writer->idle_encoders);
    array_free(&writer->busy_encoders);
    chunk_writer_free(&writer->file);
    definition_writer_free(&writer->definitions);
    site_writer_free(&writer->sites);
    array_free(&writer->piece.blocks);
    birth_order_free(&writer->order);
    free(writer);
}

uint64_t trace_writer_size(const struct trace_writer *writer) {
    return writer->file.size;
}

struct definition_writer *trace_writer_definitions(struct trace_writer *writer) {
    return &writer->definitions;
}

static struct site_change *change_of(struct trace_writer *writer, const struct block *block) {
    return site_writer_change(&writer->sites, file_id_of_site(&writer->definitions, block->site));
}

// Each step of a row's way to its site's change, and to its free's stack, may wait for memory. So
// each is asked for some rows before the next needs it.
enum { FAR_AHEAD = BIRTH_ORDER_LOOK_AHEAD, AHEAD = 16, JUST_AHEAD = 8 };

__attribute__((always_inline)) static inline void fetch_ids(const struct trace_writer *writer,
                                                            const struct block_life *far,
                                                            const struct block_life *near) {
    const struct site_writer *sites = &writer->sites;
    const u32_array *stacks = &writer->definitions.ids[DEFINE_STACK].in_file;
    uint32_t far_site =
        definition_writer_known_id(&writer->definitions, DEFINE_SITE, far->block.site.value);
    uint32_t near_site =
        definition_writer_known_id(&writer->definitions, DEFINE_SITE, near->block.site.value);
    if (UNLIKELY(max_u64(far_site, near_site) >= sites->sites.count))
        return;
    __builtin_prefetch(&sites->sites.items[far_site].change);
    __builtin_prefetch(
        (const void *)((uintptr_t)stacks->items + far->death.stack.value * sizeof *stacks->items));
    uintptr_t change_end = (uintptr_t)sites->changes.items +
                           sites->sites.items[near_site].change * sizeof *sites->changes.items;
    __builtin_prefetch((const void *)(change_end - sizeof *sites->changes.items));
    __builtin_prefetch((const void *)(change_end - 1));
}

static void put_times(struct trace_writer *writer, const struct span_buffer *span) {
    uint64_t previous_ns = span->times_ns.count ? span->times_ns.items[0] : 0;
    uint64_t tick_ns = writer->source.tick_ns;
    array_each (time_ns, &span->times_ns) {
        uint64_t step_ns = *time_ns - previous_ns;
        // Nearly every step is of one tick or none, and dividing is slow.
        uint64_t ticks = step_ns <= tick_ns ? step_ns != 0 : step_ns / tick_ns;
        table_writer_add(&writer->file.table, &ticks, 1);
        previous_ns = *time_ns;
    }
    chunk_writer_put(&writer->file, CHUNK_TIMES);
}

static void cover_address(uint64_t summary[SPAN_COLUMNS], const struct block *block) {
    summary[SPAN_LOW_ADDRESS] = min_u64(summary[SPAN_LOW_ADDRESS], block->address);
    summary[SPAN_HIGH_ADDRESS] =
        max_u64(summary[SPAN_HIGH_ADDRESS], block_last_address(block->address, block->size));
}

// Writes the blocks that are born in the span, in two tables. Returns how many outlive it.
static size_t put_births(struct trace_writer *writer, const struct span_buffer *span,
                         uint64_t summary[SPAN_COLUMNS]) {
    struct birth_order *survivors = &writer->order; // They come in order, and need no sorting.
    survivors->keys.count = 0;
    block_writer_begin(&writer->blocks, CHUNK_LOCAL_BLOCKS, span->position);
    array_each (life, &span->births) {
        const struct block *block = &life->block;
        if (span->births.items + span->births.count - life > 2 * FAR_AHEAD) {
            __builtin_prefetch(life + 2 * FAR_AHEAD);
            fetch_ids(writer, life + AHEAD, life + JUST_AHEAD);
        }
        bool survives = life->death.position == POSITION_NEVER;
        struct site_change *change = change_of(writer, block);
        struct amount weight = block_weight(writer->source.catalog, block);
        amount_add(&change->made, weight);
        amount_add_if(survives, &change->live, weight);
        amount_add_if(life->death.is_temporary, &change->temporary, weight);
        amount_add_if(block->growth >= BLOCK_REGROWN_FROM, &change->regrown, weight);
        cover_address(summary, block);
        if (survives)
            birth_order_add(survivors, block->birth, (size_t)(life - span->births.items));
        else
            block_writer_add(&writer->blocks, block, &life->death);
    }
    block_writer_end(&writer->blocks);

    block_writer_begin(&writer->blocks, CHUNK_BIRTHS, span->position);
    const struct block_life *births = span->births.items;
    for (size_t i = 0; i < survivors->keys.count; i++) {
        const struct block *later = &births[birth_order_index(survivors, i + FAR_AHEAD)].block;
        __builtin_prefetch(later);
        __builtin_prefetch(&later->scope);
        block_writer_add(&writer->blocks, &births[birth_order_index(survivors, i)].block, NULL);
    }
    block_writer_end(&writer->blocks);
    return survivors->keys.count;
}

static void put_deaths(struct trace_writer *writer, const struct span_buffer *span,
                       uint64_t summary[SPAN_COLUMNS]) {
    const struct block_life *deaths = span->deaths.items;
    struct birth_order *order = &writer->order;
    order->keys.count = 0;
    for (size_t i = 0; i < span->deaths.count; i++)
        birth_order_add(order, deaths[i].block.birth, i);
    birth_order_sort(order);

    block_writer_begin(&writer->blocks, CHUNK_DEATHS, span->position);
    for (size_t i = 0; i < span->deaths.count; i++) {
        const struct block_life *life = &deaths[birth_order_index(order, i)];
        const struct block_life *later = &deaths[birth_order_index(order, i + FAR_AHEAD)];
        fetch_ids(writer, &deaths[birth_order_index(order, i + AHEAD)],
                  &deaths[birth_order_index(order, i + JUST_AHEAD)]);
        __builtin_prefetch(&later->block);
        __builtin_prefetch(&later->death.cause);
        struct site_change *change = change_of(writer, &life->block);
        struct amount weight = block_weight(writer->source.catalog, &life->block);
        amount_add(&change->live, amount_negated(weight));
        amount_add_if(block_writer_is_temporary(&writer->blocks, life), &change->temporary, weight);
        cover_address(summary, &life->block);
        summary[SPAN_OLDEST_BIRTH] = min_u64(summary[SPAN_OLDEST_BIRTH], life->block.birth);
        block_writer_add(&writer->blocks, &life->block, &life->death);
    }
    block_writer_end(&writer->blocks);
}

static void put_notes(struct trace_writer *writer, const struct span_buffer *span,
                      struct chunk_writer *chunks) {
    struct table_writer *table = &chunks->table;
    for (enum note_group group = 0; group < NOTE_GROUP_COUNT; group++) {
        enum chunk_type type = (enum chunk_type)(CHUNK_NOTES + group);
        array_each (note, &span->notes) {
            if (note_group_of(note->kind) != group)
                continue;
            chunk_writer_make_room(chunks, type, 1);
            struct note_cells cells = note_to_cells(note);
            uint64_t row[NOTE_COLUMNS] = {
                [NOTE_COLUMN_KIND] = note->kind,
                [NOTE_COLUMN_POSITION] = note->position,
                [NOTE_COLUMN_TIME] = note->time_ns / writer->source.tick_ns,
                [NOTE_COLUMN_THREAD] = file_id_of_thread(&writer->definitions, note->thread),
                [NOTE_COLUMN_STACK] = file_id_of_stack(&writer->definitions, note->stack),
                [NOTE_COLUMN_HEAP] = file_id_of_heap(&writer->definitions, cells.heap),
                [NOTE_COLUMN_MODULE] = file_id_of_module(&writer->definitions, cells.module),
                [NOTE_COLUMN_ADDRESS] = cells.address,
                [NOTE_COLUMN_SIZE] = cells.size,
                [NOTE_COLUMN_VALUE] = cells.value,
                [NOTE_COLUMN_TEXT] = table_writer_text(table, cells.text),
            };
            table_writer_add(table, row, NOTE_COLUMNS);
        }
        chunk_writer_put(chunks, type);
    }
}

static void add_levels(struct trace_writer *writer, const struct span_buffer *span,
                       struct chunk_writer *chunks) {
    array_each (heap, &span->changed_heaps) {
        const struct heap_level *level = &span->levels.items[heap->value];
        chunk_writer_add_level(chunks, file_id_of_heap(&writer->definitions, *heap), level->live,
                               level->peak, writer->source.tick_ns);
    }
}

static void count_first_blocks(struct trace_writer *writer, const struct span_buffer *span) {
    writer->blocks.first_position = writer->source.is_verbatim ? 0 : span->position;
    array_each (block, &writer->source.live->blocks)
        if (id_is_set(block->site))
            amount_add(&change_of(writer, block)->live,
                       block_weight(writer->source.catalog, block));
}

static void start_summary(const struct trace_writer *writer, const struct span_buffer *span,
                          uint64_t summary[SPAN_COLUMNS]) {
    uint64_t tick_ns = writer->source.tick_ns;
    summary[SPAN_POSITION] = span->position;
    summary[SPAN_OPERATIONS] = span->times_ns.count;
    summary[SPAN_EVENTS] = span->event_count;
    summary[SPAN_LAST_TIME] = span->now_ns / tick_ns;
    summary[SPAN_BYTES] = span->total.live.bytes;
    summary[SPAN_PEAK_BYTES] = span->total.peak.bytes;
    summary[SPAN_PEAK_POSITION] = span->total.peak.position;
    summary[SPAN_PEAK_TIME] = span->total.peak.time_ns / tick_ns;
    summary[SPAN_LOW_ADDRESS] = UINT64_MAX;
    summary[SPAN_HIGH_ADDRESS] = 0;
    summary[SPAN_OLDEST_BIRTH] = span->position;
    summary[SPAN_COMPLETED_CHECKPOINT] = 0;
}

// As a span's row has it, after a piece.
static uint64_t completed_checkpoint(const struct checkpoint_writer *checkpoint) {
    return checkpoint->is_under_way ? 0 : checkpoint->span + (uint64_t)1;
}

static void append_oldest_encoded(struct trace_writer *writer) {
    struct span_encoder *encoder = writer->busy_encoders.items[0];
    array_drop_first(&writer->busy_encoders, 1);
    array_push(&writer->idle_encoders, encoder);
    encoder->span->is_borrowed = false;
    encoder->span->encoding_cpu_ns = encoder->job.cpu_ns;
    chunk_writer_adopt(&writer->file, &encoder->chunks);
    site_writer_apply(&writer->sites, &encoder->changes, &writer->file);
    chunk_writer_commit_span(&writer->file, encoder->summary);
}

bool trace_writer_append_encoded(struct trace_writer *writer, bool waits) {
    if (writer->busy_encoders.count == 0)
        return false;
    struct span_encoder *oldest = writer->busy_encoders.items[0];
    if (waits)
        workers_wait_for(oldest->span->workers, &oldest->job);
    else if (!workers_have_done(oldest->span->workers, &oldest->job))
        return false;
    append_oldest_encoded(writer);
    struct error kept_for_next_flush;
    chunk_writer_flush(&writer->file, &kept_for_next_flush);
    return true;
}

static void append_all_encoded(struct trace_writer *writer) {
    while (trace_writer_append_encoded(writer, true)) {
    }
}

static void put_paired_span(struct trace_writer *writer, const struct span_buffer *span) {
    struct paired_span *paired = span->paired;
    if (writer->idle_encoders.count == 0)
        array_push(&writer->idle_encoders, span_encoder_create(&writer->blocks));
    struct span_encoder *encoder = writer->idle_encoders.items[--writer->idle_encoders.count];
    encoder->chunks.span = writer->file.span + (uint32_t)writer->busy_encoders.count;
    start_summary(writer, span, encoder->summary);
    encoder->summary[SPAN_ALLOCATIONS] = paired->births.count;
    encoder->summary[SPAN_FIRST_TIME] = paired_span_tick(paired, 0);
    put_notes(writer, span, &encoder->chunks);
    span_encoder_prepare(encoder, paired, span->position, &writer->definitions);
    if (checkpoint_writer_advance(&writer->checkpoint, encoder->chunks.span, span_buffer_end(span),
                                  paired->survivors.count + paired->older_ends.count)) {
        checkpoint_writer_take_piece(&writer->checkpoint, &writer->definitions, &encoder->piece);
        encoder->summary[SPAN_COMPLETED_CHECKPOINT] = completed_checkpoint(&writer->checkpoint);
    }
    add_levels(writer, span, &encoder->chunks);
    definition_writer_put(&writer->definitions, &encoder->chunks);

    array_push(&writer->busy_encoders, encoder);
    paired->is_borrowed = true;
    if (paired->workers) {
        workers_add_first(paired->workers, &encoder->job);
    } else {
        encoder->job.run(&encoder->job);
        append_oldest_encoded(writer);
    }
}

static void put_tracked_span(struct trace_writer *writer, const struct span_buffer *span) {
    append_all_encoded(writer);
    uint64_t summary[SPAN_COLUMNS];
    start_summary(writer, span, summary);
    summary[SPAN_ALLOCATIONS] = span->births.count;
    summary[SPAN_FIRST_TIME] =
        (span->times_ns.count ? span->times_ns.items[0] : span->now_ns) / writer->source.tick_ns;
    put_notes(writer, span, &writer->file);
    if (span->snapshot)
        snapshot_write(span->snapshot, &writer->definitions, &writer->file);

    if (writer->file.span == 0)
        count_first_blocks(writer, span);
    put_times(writer, span);
    size_t survivor_count = put_births(writer, span, summary);
    put_deaths(writer, span, summary);
    site_writer_put(&writer->sites, &writer->file);
    if (checkpoint_writer_advance(&writer->checkpoint, writer->file.span, span_buffer_end(span),
                                  survivor_count + span->deaths.count)) {
        // The first span has no earlier checkpoint to stand in for its own.
        do {
            checkpoint_writer_take_piece(&writer->checkpoint, &writer->definitions, &writer->piece);
            checkpoint_piece_put(&writer->piece, &writer->order, &writer->blocks);
        } while (writer->file.span == 0 && writer->checkpoint.is_under_way);
        summary[SPAN_COMPLETED_CHECKPOINT] = completed_checkpoint(&writer->checkpoint);
    }
    add_levels(writer, span, &writer->file);
    definition_writer_put(&writer->definitions, &writer->file);
    chunk_writer_commit_span(&writer->file, summary);
}

bool trace_writer_put_span(struct trace_writer *writer, const struct span_buffer *span,
                           struct error *err) {
    if (span->paired)
        put_paired_span(writer, span);
    else
        put_tracked_span(writer, span);
    return chunk_writer_flush(&writer->file, err);
}

bool trace_writer_put_definitions(struct trace_writer *writer, struct error *err) {
    append_all_encoded(writer);
    definition_writer_put(&writer->definitions, &writer->file);
    return chunk_writer_flush(&writer->file, err);
}

bool trace_writer_finish(struct trace_writer *writer, struct error *err) {
    append_all_encoded(writer);
    definition_writer_put(&writer->definitions, &writer->file);
    chunk_writer_close(&writer->file);
    return chunk_writer_flush(&writer->file, err);
}
