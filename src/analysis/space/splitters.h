// What splits a heap's free space: the stretches of live blocks between the two largest
// neighbouring free runs. On a small heap these decide whether a large request can be met.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MOST_SPLITTERS = 5 };

// Blocks that follow each other with no gap, and have a free run on either side.
struct splitter {
    uint64_t address, bytes;
    uint64_t free_before, free_after;
};

// It starts as zeros. Those that keep the most free bytes apart come first.
struct splitters {
    struct splitter items[MOST_SPLITTERS];
    size_t count;
    uint64_t last_run_end, last_run_bytes; // Of the range under way; 0 bytes before its first run.
};

// In order of address.
void splitters_add_free_run(struct splitters *splitters, uint64_t address, uint64_t bytes);
// The next free run is in other memory, so that nothing could join it to the last.
void splitters_end_range(struct splitters *splitters);

// The free run that there would be without it.
static inline uint64_t splitter_joined_bytes(const struct splitter *splitter) {
    return splitter->free_before + splitter->bytes + splitter->free_after;
}
