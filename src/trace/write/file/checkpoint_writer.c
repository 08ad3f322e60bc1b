#include "trace/write/file/checkpoint_writer.h"

// A checkpoint begins once a seek would replay this many times more rows than it would hold.
enum { CHECKPOINT_FACTOR = 4 };
// Reading a span's chunks costs as much as this many rows. A checkpoint counts as a few spans more
// than its rows, so that a program with few live blocks does not get one with every span.
enum { ROWS_PER_SPAN_READ = 512, SPANS_PER_CHECKPOINT_READ = 8 };

void checkpoint_writer_free(struct checkpoint_writer *checkpoint) {
    birth_order_free(&checkpoint->order);
}

static void put_piece(struct checkpoint_writer *checkpoint, struct block_writer *blocks) {
    const struct live_table *live = checkpoint->live;
    struct birth_order *order = &checkpoint->order;
    size_t first = checkpoint->next_place;
    size_t count = min_u64(live->blocks.count - first, checkpoint->span_operations);
    order->keys.count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct block *block = &live->blocks.items[first + i];
        if (id_is_set(block->site) && block->birth < checkpoint->position)
            birth_order_add(order, block->birth, i);
    }
    birth_order_sort(order);

    // The chunk belongs to the checkpoint's own span, wherever in the file it lies.
    uint32_t current_span = blocks->file->span;
    blocks->file->span = checkpoint->span;
    block_writer_begin(blocks, CHUNK_CHECKPOINT, 0);
    for (size_t i = 0; i < order->keys.count; i++) {
        const struct block *later =
            &live->blocks.items[first + birth_order_index(order, i + BIRTH_ORDER_LOOK_AHEAD)];
        __builtin_prefetch(later);
        __builtin_prefetch(&later->scope);
        block_writer_add(blocks, &live->blocks.items[first + birth_order_index(order, i)], NULL);
    }
    block_writer_end(blocks);
    blocks->file->span = current_span;

    checkpoint->next_place += count;
    checkpoint->is_under_way = checkpoint->next_place < live->blocks.count;
}

bool checkpoint_writer_advance(struct checkpoint_writer *checkpoint, struct block_writer *blocks,
                               uint64_t end_position, uint64_t replayed_rows) {
    bool is_first_span = blocks->file->span == 0;
    uint64_t span_cost =
        min_u64(ROWS_PER_SPAN_READ, checkpoint->span_operations / SPANS_PER_CHECKPOINT_READ);
    uint64_t checkpoint_cost = checkpoint->live->count + SPANS_PER_CHECKPOINT_READ * span_cost;
    checkpoint->replay_cost += replayed_rows + span_cost;
    bool is_due = is_first_span || checkpoint->replay_cost >= CHECKPOINT_FACTOR * checkpoint_cost;
    if (is_due && !checkpoint->is_under_way) {
        checkpoint->is_under_way = true;
        checkpoint->span = blocks->file->span;
        checkpoint->position = end_position;
        checkpoint->next_place = 0;
        checkpoint->replay_cost = 0;
    }
    if (!checkpoint->is_under_way)
        return false;
    put_piece(checkpoint, blocks);
    // The first span has no earlier checkpoint to stand in for its own.
    while (is_first_span && checkpoint->is_under_way)
        put_piece(checkpoint, blocks);
    return !checkpoint->is_under_way;
}
