// Writes a checkpoint now and then: a list of all the blocks that are live at the end of a span.
//
// To find the live blocks, a reader takes the last checkpoint and replays the spans since. So one
// begins when that replay has become a few times as long as a new checkpoint would be. That bounds
// a seek by the number of live blocks, and keeps checkpoints a small part of the file.
//
// Millions of blocks may be live, and the recorder must not pause to write them all. So a
// checkpoint is written a piece with each span, by walking the live table, in which blocks keep
// their places. Blocks born after the checkpoint's position are passed over. One that dies before
// the walk reaches it is missing, and that does no harm: a reader uses a checkpoint only from the
// end of the span that completed it, and by then that block is dead.
#pragma once

#include "trace/write/file/birth_order.h"
#include "trace/write/file/block_writer.h"
#include "trace/write/live_table.h"

// Set the first two; the rest starts as zeros.
struct checkpoint_writer {
    const struct live_table *live; // Borrowed.
    uint32_t span_operations;      // The most that a span holds, and so the size of a piece.

    uint64_t replay_cost; // In rows, since the last checkpoint began.
    bool is_under_way;
    uint32_t span;     // At whose end the latest one lies,
    uint64_t position; // which is this position.
    size_t next_place; // In the live table.
};

// Some of a checkpoint's blocks, with the file's ids. A zeroed one is empty.
struct checkpoint_piece {
    uint32_t span; // The checkpoint's.
    ARRAY(struct block) blocks;
};

// Call it for each span. `replayed_rows` counts the span's births and deaths, less the blocks that
// have both in it. Returns whether a checkpoint is under way, and the span is to get a piece of it.
bool checkpoint_writer_advance(struct checkpoint_writer *checkpoint, uint32_t span,
                               uint64_t end_position, uint64_t replayed_rows);
// After the last piece, `is_under_way` is false.
void checkpoint_writer_take_piece(struct checkpoint_writer *checkpoint,
                                  struct definition_writer *definitions,
                                  struct checkpoint_piece *piece);

// On any thread. It empties the piece.
void checkpoint_piece_put(struct checkpoint_piece *piece, struct birth_order *order,
                          struct block_writer *blocks);
