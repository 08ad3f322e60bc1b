// A scratch file for the slices that wait when the recorder is behind. It is a queue: pieces are
// released in the order that they were written.
//
// The file has no name, so nothing is left of it however the recorder ends. It lies beside the
// trace, and not at all on a file system in RAM. All such files of one process together stay within
// the limit, and within a quarter of the space that would be free without them.
#pragma once

#include "base/common.h"

#define SPILL_MOST_BYTES (UINT64_C(8) << 30)

struct spill_piece {
    uint64_t offset, size_bytes;
};

// Set the first two; the rest starts as zeros.
struct spill {
    const char *beside; // The trace's path, borrowed. NULL for no file.
    uint64_t limit_bytes;

    bool is_open, is_unusable;
    int fd;
    uint64_t size_bytes; // Of the file.
    size_t piece_count;
    uint64_t oldest, end; // Offsets. Pieces wrap around to 0 once the file may not grow.
    uint64_t wrap_at;     // Where they did, or 0.
    uint64_t written_bytes;
};

void spill_free(struct spill *spill);

// False when there is no room.
bool spill_write(struct spill *spill, const void *data, size_t size_bytes,
                 struct spill_piece *piece);
// On any thread, until the piece is released.
bool spill_read(const struct spill *spill, struct spill_piece piece, void *data);
void spill_release(struct spill *spill, struct spill_piece piece);
