// Chooses the blocks of a sampled recording, and remembers them so that their frees are recorded.
//
// Each thread counts bytes down from a random number with an exponential distribution, so a block
// is taken with the probability 1 - exp(-(size + 1) / mean), whatever came before it. The reader
// weighs each block by the inverse of that, so sums have no bias.
//
// The blocks that were taken are kept in a hash table of small buckets, with no lock. A free must
// never be missed, while one too many does no harm, since the reader passes over a block that it
// does not know. So a bucket that overflows is marked, and all of its frees are recorded from then
// on.
#pragma once

#include "runtime/cpu.h"
#include "runtime/modules.h"
#include "runtime/tracer/tracer.h"

enum { SAMPLING_COUNTDOWN_BITS = 12, SAMPLING_BUCKET_BITS = 14, SAMPLING_BUCKET_KEYS = 8 };

struct countdown {
    _Alignas(64) _Atomic uintptr_t owner; // A thread pointer.
    _Atomic uint64_t bytes_left;
};

struct sampling_tables {
    struct countdown countdowns[1 << SAMPLING_COUNTDOWN_BITS];
    _Atomic uint64_t keys[1 << SAMPLING_BUCKET_BITS][SAMPLING_BUCKET_KEYS];
};

struct sampling {
    uint64_t mean_bytes; // 0 when every block is recorded.
    // The first thread to count has this countdown, which is found with no hash.
    _Atomic uintptr_t first_owner;
    _Alignas(64) _Atomic uint64_t first_bytes_left;
    _Atomic uint64_t draws;
    // How many taken blocks each bucket has. Small, since every free reads it.
    _Alignas(64) _Atomic uint8_t counts[1 << SAMPLING_BUCKET_BITS];
    struct sampling_tables *tables; // Mapped for the first recording that is sampled.
};

extern INTERNAL struct sampling sampling;

// False when there is no memory.
bool sampling_start(uint64_t mean_bytes, uint64_t seed);

// The heap is 0 for malloc.
bool sampling_takes_allocation(uint32_t heap, uint64_t address, uint64_t size);
// It may also take the free of a block that it passed over.
bool sampling_takes_free(uint32_t heap, uint64_t address);

ALWAYS_INLINE size_t sampling_place(uint64_t key, unsigned bits) {
    return key * 0x9e3779b97f4a7c15u >> (64 - bits);
}

// Blocks that lie near each other have their counts in one cache line.
ALWAYS_INLINE size_t sampling_bucket(uint64_t key) {
    return ((key ^ key >> SAMPLING_BUCKET_BITS) >> 4) % (1 << SAMPLING_BUCKET_BITS);
}

// Relaxed: a call that races with a pause may fall on either side of it.
ALWAYS_INLINE bool sampling_is_paused(void) {
    return tracer_is_recording() &&
           UNLIKELY(atomic_load_explicit(&tracer.pool->skip_reasons, memory_order_relaxed) ==
                    POOL_IS_PAUSED);
}

// These two are the quick way past most calls of malloc and free in a sample, and past all in a
// pause, in a hook's first instructions.
// After a false, the functions above decide. The loader's calls must go on to be followed.
ALWAYS_INLINE bool sampling_passes_allocation(size_t size, const void *return_addr) {
    if (!sampling.mean_bytes)
        return sampling_is_paused() && !modules_is_in_loader((uintptr_t)return_addr);
    uintptr_t self = cpu_thread_pointer();
    _Atomic uint64_t *bytes_left = &sampling.first_bytes_left;
    if (atomic_load_explicit(&sampling.first_owner, memory_order_relaxed) != self) {
        struct countdown *own =
            &sampling.tables->countdowns[sampling_place(self, SAMPLING_COUNTDOWN_BITS)];
        if (UNLIKELY(atomic_load_explicit(&own->owner, memory_order_relaxed) != self))
            return false;
        bytes_left = &own->bytes_left;
    }
    uint64_t left = atomic_load_explicit(bytes_left, memory_order_relaxed);
    if (UNLIKELY(left <= size || modules_is_in_loader((uintptr_t)return_addr)))
        return false;
    atomic_store_explicit(bytes_left, left - size - 1, memory_order_relaxed);
    return true;
}

// The program's own synchronisation orders a block's free after the count of its allocation.
ALWAYS_INLINE bool sampling_passes_free(const void *block, const void *return_addr) {
    if (!sampling.mean_bytes)
        return sampling_is_paused() && !modules_is_in_loader((uintptr_t)return_addr);
    return !atomic_load_explicit(&sampling.counts[sampling_bucket((uintptr_t)block)],
                                 memory_order_relaxed) &&
           !modules_is_in_loader((uintptr_t)return_addr);
}
