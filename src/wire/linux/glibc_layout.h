// All that memtrace assumes of glibc's private structures on a 64-bit system. It holds from 2.28
// to 2.43, and `make test-distros` tries the newest.
//
// Nothing here is taken on trust. The runtime checks where a thread's id is before it records
// (libc_threads.c), and a snapshot checks the threads (thread_storage.c) and the heap (root_map.c,
// heap_walk.h) of the process, and says in the trace what it could not recognise. So does `rss`
// (residency.c).
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A libc with this symbol version is newer than all that were tried.
#define GLIBC_FIRST_UNKNOWN_VERSION "GLIBC_2.44"

// ---- The heap
//
// The main arena grows the break. Where that fails, or with the tunable hugetlb=2, it maps
// segments that hold nothing but chunks. Every other arena is a chain of heaps, each with a
// header. A large block is a mapping of its own, with one chunk.

// It comes just before each block.
struct glibc_chunk {
    // Of a mapped chunk: its distance from the start of the mapping, with a flag from 2.43 on.
    uint64_t previous_size;
    // With flags. From 2.43 on, that of a mapped chunk leaves out the mapping's last 16 bytes.
    uint64_t size;
};

enum {
    GLIBC_CHUNK_ALIGNMENT = 16,
    GLIBC_CHUNK_PREVIOUS_IN_USE = 1,
    GLIBC_CHUNK_IS_MAPPED = 2,
    GLIBC_CHUNK_FLAGS = 7,
    GLIBC_LEAST_CHUNK_BYTES = 32,
    // Where the main arena could not go on, its segment ends with two or three chunks of this size.
    // A full heap of another arena ends with one of any size, and then a header with the size 0.
    GLIBC_FENCEPOST_BYTES = 16,
    GLIBC_MOST_FENCEPOSTS = 3,
    GLIBC_LEAST_SEGMENT_BYTES = 1 << 20,
    GLIBC_LEAST_BREAK_BYTES = 128 << 10,        // Unless the program has tuned it.
    GLIBC_LEAST_MAPPED_BLOCK_BYTES = 128 << 10, // Unless the program has tuned it.
};

// The variable `main_arena` has the main arena's lists, and is at most this large.
enum { GLIBC_ARENA_BYTES = 2200 };

// An arena starts with a lock and flags. Up to 2.42 its fast bins come next, and then its body.
enum {
    GLIBC_FAST_BINS = 10,
    GLIBC_FAST_BINS_OFFSET = 16,
    GLIBC_BODY_OFFSET_WITH_FAST_BINS = 96,
    GLIBC_BODY_OFFSET_WITHOUT_FAST_BINS = 8,
    GLIBC_BINS = 127,
};

// A ring of free chunks, each of which has such links after its header. The bin takes part as if a
// header lay before it.
struct glibc_bin {
    uint64_t first, last;
};

struct glibc_arena_body {
    uint64_t top; // The free chunk at the arena's end.
    uint64_t last_remainder;
    struct glibc_bin bins[GLIBC_BINS];
    uint32_t bin_map[4];
    uint64_t next; // The arenas are a ring.
    uint64_t next_free;
    uint64_t attached_threads;
    uint64_t system_bytes; // Of all its segments or heaps, and of what others took between them.
    uint64_t most_system_bytes;
};

// A part of the variable `mp_`, about the chunks that are mappings of their own.
struct glibc_totals {
    uint32_t counts[6];    // Their number is at the place below, or the next: padding differs.
    uint64_t mapped_bytes; // In 2.43, each realloc of such a chunk adds 16 bytes too many.
    uint64_t most_mapped_bytes;
    uint64_t first_break;
};

enum { GLIBC_MAPPED_COUNT_PLACE = 1 };

// A chunk in a fast bin or in a thread's cache is free, yet marked as in use. Its first word links
// to the next one: in a fast bin to the chunk, and in a cache to the block. From 2.32 on, a link is
// mixed with its own address.
static inline uint64_t glibc_reveal_link(uint64_t link_addr, uint64_t link) {
    return link ^ link_addr >> 12;
}

// A thread's cache is a block itself. It has a count for each bin, and then each bin's first block.
// libc's thread-local variables point to it and, close by, to the thread's arena.
struct glibc_cache_layout {
    uint32_t bins, count_bytes;
    uint32_t small_bins; // These have chunks of one size each, from the least one up.
    bool counts_free_places;
};

#define GLIBC_CACHE_LAYOUTS                                                                        \
    {                                                                                              \
        {.bins = 64, .count_bytes = 1, .small_bins = 64},     /* Up to 2.29. */                    \
            {.bins = 64, .count_bytes = 2, .small_bins = 64}, /* Up to 2.41. */                    \
            {.bins = 76, .count_bytes = 2, .small_bins = 64, .counts_free_places = true},          \
    }

enum { GLIBC_MOST_CACHE_BYTES = 76 * 10, GLIBC_CACHE_TO_ARENA_WORDS = 16 };

// The allocator's code is in one piece. It exports these functions among others, and the rest of
// it lies within these distances of them.
#define GLIBC_FIRST_FUNCTION "__libc_malloc"
#define GLIBC_LAST_FUNCTION "__libc_calloc"
enum { GLIBC_CODE_BEFORE_FUNCTIONS_BYTES = 24 << 10, GLIBC_CODE_AFTER_FUNCTIONS_BYTES = 8 << 10 };

struct glibc_heap_header {
    uint64_t arena; // It follows the header of its first heap.
    uint64_t previous_heap;
    uint64_t used_bytes;
    uint64_t accessible_bytes;
};

// A heap is aligned to its greatest size, which with hugetlb=2 is four huge pages.
enum { GLIBC_HEAP_BYTES = 64 << 20, GLIBC_LEAST_HEAP_BYTES = 8 << 20 };
#define GLIBC_LARGEST_HEAP_BYTES (UINT64_C(4) << 30)
// A header has padding, and from 2.35 on one more member.
enum { GLIBC_LARGEST_HEAP_HEADER_BYTES = 48 };

// ---- Threads
//
// A stack starts with a guard: pages with no access, or from 2.42 on a guard region inside the
// mapping. It ends with the thread's descriptor, where the thread pointer points on x86-64. The
// thread-local variables of the first modules lie just below that.

enum { GLIBC_LARGEST_GUARD_BYTES = 1 << 20 };

// On x86-64, the function of a fiber from makecontext() returns to this: mov %rbx, %rsp.
#define GLIBC_FIBER_START_CODE "\x48\x89\xdc"

// The start of a descriptor on x86-64.
struct glibc_descriptor_head {
    uint64_t self;
    uint64_t dtv; // Entry n has the variables of the nth module with any; entry -1 has the count.
    uint64_t self_again;
};

enum { GLIBC_DESCRIPTOR_ALIGNMENT = 64, GLIBC_DTV_ENTRY_BYTES = 16 };

// From 2.34 on, glibc exports these for debuggers.
#define GLIBC_DESCRIPTOR_SIZE_SYMBOL "_thread_db_sizeof_pthread"
#define GLIBC_DESCRIPTOR_TID_SYMBOL "_thread_db_pthread_tid"
#define GLIBC_DESCRIPTOR_STATE_SYMBOL "_thread_db_pthread_cancelhandling"

struct glibc_descriptor_layout {
    uint32_t size_bytes, tid_offset, state_offset;
};

// What such a symbol holds for a member.
struct glibc_member_description {
    uint32_t bits, count, offset;
};

// Before that. The rest is needed on x86-64 alone.
#ifdef __aarch64__
enum { GLIBC_OLD_TID_OFFSET = 0xd0 };
#else
enum { GLIBC_OLD_TID_OFFSET = 0x2d0 };
#endif
#define GLIBC_OLD_DESCRIPTOR_LAYOUT                                                                \
    ((struct glibc_descriptor_layout){                                                             \
        .size_bytes = 2304, .tid_offset = GLIBC_OLD_TID_OFFSET, .state_offset = 0x308})

enum {
    GLIBC_THREAD_IS_RELEASED = 0x20, // It was joined, or was detached and has ended.
    GLIBC_THREAD_STATE_BITS = 0x7f,
};
