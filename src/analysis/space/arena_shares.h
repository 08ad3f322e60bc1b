// Splits the resident memory of glibc's heap by arena. Each arena keeps its own free memory, which
// the threads of other arenas cannot use.
#pragma once

#include "trace/model/catalog.h"
#include "trace/model/range_state.h"

// As a difference, the sizes wrap.
struct arena_share {
    uint64_t arena; // As range_state has it.
    uint64_t size, resident;
    uint64_t live;
    uint64_t in_live_pages; // The live bytes, and the slack that they pin.
};

typedef ARRAY(struct arena_share) arena_shares;

// The memory of glibc's arenas, with each range's arena as its tag. It leaves out what the kernel's
// list shows in their shape, but the program or another allocator has mapped.
void arenas_of(struct range_map *arenas, const struct range_state *ranges,
               const struct catalog *catalog);

// Adds a zeroed one if it is new.
struct arena_share *arena_shares_get(arena_shares *shares, uint64_t arena);
// `sign` is 1, or -1 wrapped.
void arena_shares_add(arena_shares *sum, const arena_shares *more, uint64_t sign);
// The most slack first.
void arena_shares_sort(arena_shares *shares);

// "main arena", or "arena 0x7f…".
struct arena_name {
    char text[32];
};

struct arena_name arena_name_of(uint64_t arena);
