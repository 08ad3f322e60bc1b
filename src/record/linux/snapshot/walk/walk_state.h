// What the stages of a heap walk share. Only the files of this folder use it.
#pragma once

#include "record/linux/snapshot/walk/walk_source.h"
#include "wire/linux/glibc_layout.h"

struct walked_arena {
    uint64_t address;
    uint64_t top, system_bytes;
};

struct used_chunk {
    uint64_t address;
    uint64_t size;      // Its block may use one word less.
    bool is_allocators; // It waits in a fast bin or a cache, or is a cache.
};

struct walk {
    struct heap_walk_source source;
    struct error *err;
    ARRAY(struct walked_arena) arenas; // The main one first.
    bool has_fast_bins;
    ARRAY(struct used_chunk) chunks; // Those that are marked as in use.
    struct range_map claimed;        // The memory that has been walked.
    uint64_t mapped_count, mapped_bytes;
    uint64_t reads_left; // Bounds the work, whatever the memory holds.
    struct page_cache cache;
};

// 0 for a word that is not aligned, or not in the process's own private memory.
uint64_t walk_word(struct walk *walk, uint64_t address);
void walk_read(struct walk *walk, uint64_t address, void *data, size_t size_bytes);

// Fills in the error, with what is wrong at that address, and returns false.
bool walk_fail(const struct walk *walk, uint64_t address, const char *flaw);

static inline uint64_t chunk_bytes_of(uint64_t size_word) {
    return size_word & ~(uint64_t)GLIBC_CHUNK_FLAGS;
}

static inline uint64_t walk_size_word(struct walk *walk, uint64_t chunk_addr) {
    return walk_word(walk, chunk_addr + offsetof(struct glibc_chunk, size));
}

static inline uint64_t chunk_round_up(uint64_t address) {
    return (address + GLIBC_CHUNK_ALIGNMENT - 1) & ~(uint64_t)(GLIBC_CHUNK_ALIGNMENT - 1);
}

static inline uint64_t walk_body_offset(const struct walk *walk) {
    return walk->has_fast_bins ? GLIBC_BODY_OFFSET_WITH_FAST_BINS
                               : GLIBC_BODY_OFFSET_WITHOUT_FAST_BINS;
}
