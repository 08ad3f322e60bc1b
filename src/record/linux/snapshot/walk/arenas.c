// The main arena is known by its bins: 127 rings in a row, each of which either points to itself or
// to a chunk that points back. Nothing else in a module's variables looks like that. Where the
// arena starts before them depends on the release, and the ring of arenas tells, since it has to
// come back to that start.
#include "record/linux/snapshot/walk/arenas.h"

enum { MOST_ARENAS = 1 << 16 };

static bool has_sound_bins(struct walk *walk, uint64_t body_addr) {
    for (uint64_t i = 0; i < GLIBC_BINS; i++) {
        uint64_t bin_addr =
            body_addr + offsetof(struct glibc_arena_body, bins) + i * sizeof(struct glibc_bin);
        uint64_t as_chunk = bin_addr - sizeof(struct glibc_chunk);
        uint64_t first = walk_word(walk, bin_addr + offsetof(struct glibc_bin, first));
        uint64_t back_link_addr =
            first + sizeof(struct glibc_chunk) + offsetof(struct glibc_bin, last);
        if (!first || walk_word(walk, back_link_addr) != as_chunk)
            return false;
    }
    return true;
}

static bool has_empty_bin(struct walk *walk, uint64_t body_addr, uint64_t number) {
    uint64_t bin_addr =
        body_addr + offsetof(struct glibc_arena_body, bins) + number * sizeof(struct glibc_bin);
    return walk_word(walk, bin_addr) == bin_addr - sizeof(struct glibc_chunk);
}

// False unless the arenas form a ring, with the walk's layout.
static bool follow_ring(struct walk *walk, uint64_t main_body_addr) {
    uint64_t main_addr = main_body_addr - walk_body_offset(walk);
    walk->arenas.count = 0;
    for (uint64_t address = main_addr; walk->arenas.count < MOST_ARENAS;) {
        struct glibc_arena_body body;
        walk_read(walk, address + walk_body_offset(walk), &body, sizeof body);
        if (!body.top || body.system_bytes > body.most_system_bytes)
            break;
        array_push(&walk->arenas, (struct walked_arena){.address = address,
                                                        .top = body.top,
                                                        .system_bytes = body.system_bytes});
        address = body.next;
        if (address == main_addr)
            return true;
    }
    walk->arenas.count = 0;
    return false;
}

static bool try_main_arena(struct walk *walk, uint64_t body_addr) {
    walk->has_fast_bins = true;
    if (follow_ring(walk, body_addr))
        return true;
    walk->has_fast_bins = false;
    return follow_ring(walk, body_addr);
}

bool arenas_find(struct walk *walk) {
    uint64_t ringless_addr = 0;
    range_map_each (range, walk->source.libc_variables) {
        for (uint64_t address = range->start - range->start % sizeof(uint64_t);
             address + sizeof(struct glibc_arena_body) <= range->end; address += sizeof(uint64_t)) {
            // No size of chunk goes to the last bin, so this test is quick and misses nothing.
            if (!has_empty_bin(walk, address, GLIBC_BINS - 1) || !has_sound_bins(walk, address))
                continue;
            if (try_main_arena(walk, address))
                return true;
            ringless_addr = address;
        }
    }
    return !ringless_addr || walk_fail(walk, ringless_addr, "the arenas do not form a ring");
}
