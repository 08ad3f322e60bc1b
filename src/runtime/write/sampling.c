#include "runtime/write/sampling.h"

#include "wire/system.h"

enum { COUNTDOWN_PROBES = 8, FRACTION_BITS = 24, HAS_OVERFLOWED = 0x80 };

static const uint64_t LN_2 = 11629080; // With FRACTION_BITS.

struct sampling sampling;

bool sampling_start(uint64_t mean_bytes, uint64_t seed) {
    if (mean_bytes && !sampling.tables)
        sampling.tables = system_map(sizeof *sampling.tables);
    if (mean_bytes && !sampling.tables)
        return false;
    // The countdowns of an earlier recording have its mean.
    for (size_t i = 0; sampling.draws && i < 1 << SAMPLING_COUNTDOWN_BITS; i++)
        if (atomic_load(&sampling.tables->countdowns[i].owner))
            atomic_store(&sampling.tables->countdowns[i].owner, 0);
    atomic_store(&sampling.first_owner, 0);
    sampling.mean_bytes = mean_bytes;
    atomic_store(&sampling.draws, mean_bytes ? seed : 0);
    return true;
}

static uint64_t next_random(void) {
    uint64_t bits = atomic_fetch_add(&sampling.draws, 0x9e3779b97f4a7c15u);
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

// The mean times -ln of a uniform number. Each squaring gives one more bit of the logarithm.
static uint64_t draw_bytes(void) {
    uint64_t uniform = next_random() | 1;
    unsigned zeros = count_leading_zeros(uniform);
    uint64_t mantissa = uniform << zeros >> 32, fraction = 0;
    for (int bit = 0; bit < FRACTION_BITS; bit++) {
        mantissa = mantissa * mantissa >> 31;
        fraction = fraction << 1 | mantissa >> 32;
        mantissa >>= mantissa >> 32;
    }
    uint64_t factor = ((((uint64_t)zeros + 1) << FRACTION_BITS) - fraction) * LN_2 >> FRACTION_BITS;
    return sampling.mean_bytes * factor >> FRACTION_BITS;
}

// A thread that finds no free one takes another's, which then just draws again.
static _Atomic uint64_t *own_countdown(void) {
    uintptr_t self = cpu_thread_pointer(), first_owner = atomic_load(&sampling.first_owner);
    if (!first_owner && atomic_compare_exchange_strong(&sampling.first_owner, &first_owner, self)) {
        atomic_store(&sampling.first_bytes_left, draw_bytes());
        return &sampling.first_bytes_left;
    }
    if (first_owner == self)
        return &sampling.first_bytes_left;
    size_t home = sampling_place(self, SAMPLING_COUNTDOWN_BITS);
    struct countdown *found = &sampling.tables->countdowns[home];
    for (size_t step = 0; step < COUNTDOWN_PROBES; step++) {
        struct countdown *next =
            &sampling.tables->countdowns[(home + step) % (1 << SAMPLING_COUNTDOWN_BITS)];
        uintptr_t owner = atomic_load(&next->owner);
        if (owner == self)
            return &next->bytes_left;
        if (!owner) {
            found = next;
            break;
        }
    }
    atomic_store(&found->owner, self);
    atomic_store(&found->bytes_left, draw_bytes());
    return &found->bytes_left;
}

// 0 marks a free place, so an offset heap's address 0 must not give it.
static uint64_t key_of(uint32_t heap, uint64_t address) {
    return address ^ heap * 0xd6e8feb86659fd93u;
}

bool sampling_takes_allocation(uint32_t heap, uint64_t address, uint64_t size) {
    _Atomic uint64_t *bytes_left = own_countdown();
    uint64_t left = atomic_load_explicit(bytes_left, memory_order_relaxed);
    atomic_store_explicit(bytes_left, left > size ? left - size - 1 : draw_bytes(),
                          memory_order_relaxed);
    if (left > size)
        return false;
    uint64_t key = key_of(heap, address);
    size_t bucket = sampling_bucket(key);
    for (size_t i = 0; i < SAMPLING_BUCKET_KEYS; i++) {
        if (atomic_compare_exchange_strong(&sampling.tables->keys[bucket][i], &(uint64_t){0},
                                           key)) {
            atomic_fetch_add(&sampling.counts[bucket], 1);
            return true;
        }
    }
    // From now on all of this bucket's frees are recorded, and the recorder sorts them out.
    atomic_fetch_or(&sampling.counts[bucket], HAS_OVERFLOWED);
    return true;
}

bool sampling_takes_free(uint32_t heap, uint64_t address) {
    uint64_t key = key_of(heap, address);
    size_t bucket = sampling_bucket(key);
    uint8_t count = atomic_load(&sampling.counts[bucket]);
    for (size_t i = 0; count && i < SAMPLING_BUCKET_KEYS; i++) {
        if (atomic_load(&sampling.tables->keys[bucket][i]) == key &&
            atomic_compare_exchange_strong(&sampling.tables->keys[bucket][i], &(uint64_t){key},
                                           0)) {
            atomic_fetch_sub(&sampling.counts[bucket], 1);
            return true;
        }
    }
    return count & HAS_OVERFLOWED;
}
