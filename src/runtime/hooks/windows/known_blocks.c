// Hash tables of small buckets. An entry never moves: one that finds its bucket full goes to the
// next table, which is larger, and is mapped when it is first needed.
#include "runtime/hooks/windows/known_blocks.h"

#include "wire/system.h"

enum { BUCKET_ENTRIES = 8, TABLE_COUNT = 8, FIRST_TABLE_BITS = 9, GROWTH_BITS = 2 };

struct bucket {
    _Atomic uintptr_t handles[BUCKET_ENTRIES];
    uintptr_t addresses[BUCKET_ENTRIES];
};

static struct bucket *_Atomic tables[TABLE_COUNT];

static unsigned bits_of(unsigned table) {
    return FIRST_TABLE_BITS + table * GROWTH_BITS;
}

// NULL if that table is not there.
static struct bucket *bucket_of(unsigned table, uintptr_t handle) {
    struct bucket *buckets = atomic_load(&tables[table]);
    return buckets ? buckets + (handle * 0x9e3779b97f4a7c15u >> (64 - bits_of(table))) : NULL;
}

static bool map_table(unsigned table) {
    size_t size_bytes = sizeof(struct bucket) << bits_of(table);
    struct bucket *none = NULL, *buckets = system_map(size_bytes);
    if (buckets && !atomic_compare_exchange_strong(&tables[table], &none, buckets))
        system_unmap(buckets, size_bytes);
    return buckets != NULL;
}

bool known_blocks_add(uintptr_t handle, uintptr_t address) {
    for (unsigned table = 0; table < TABLE_COUNT; table++) {
        if (!atomic_load(&tables[table]) && !map_table(table))
            return false;
        struct bucket *bucket = bucket_of(table, handle);
        for (size_t i = 0; i < BUCKET_ENTRIES; i++) {
            if (!atomic_load(&bucket->handles[i]) &&
                atomic_compare_exchange_strong(&bucket->handles[i], &(uintptr_t){0}, handle)) {
                bucket->addresses[i] = address;
                return true;
            }
        }
    }
    return false;
}

uintptr_t known_blocks_take(uintptr_t handle) {
    for (unsigned table = 0; handle && table < TABLE_COUNT; table++) {
        struct bucket *bucket = bucket_of(table, handle);
        for (size_t i = 0; bucket && i < BUCKET_ENTRIES; i++) {
            if (atomic_load(&bucket->handles[i]) == handle) {
                uintptr_t address = bucket->addresses[i];
                atomic_store(&bucket->handles[i], 0);
                return address;
            }
        }
    }
    return 0;
}
