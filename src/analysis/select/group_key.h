// The key of a group of blocks: all that the axes of a tree can look at. Blocks with equal keys
// take the same path through any tree, so they can be added up first and named afterwards.
#pragma once

#include "trace/read/block_rows.h"

// What tells groups apart. Other fields of a key stay 0.
enum {
    KEY_SITE = 1,
    KEY_THREAD = 2,
    KEY_SCOPE = 4,
    KEY_SIZE = 8,
    KEY_LIFETIME = 16,
    KEY_TYPE = 32
};

// Class n holds the values from 2^(n-1) up to 2^n, in bytes or microseconds; class 0 holds 0.
enum { POWER_CLASSES = 65, LIFETIME_NEVER_FREED = POWER_CLASSES };

static inline uint16_t power_class(uint64_t value) {
    return value ? (uint16_t)(64 - __builtin_clzll(value)) : 0;
}

struct group_key {
    struct site_id site;
    struct thread_id thread;
    struct scope_id scope;
    struct text_id type;
    uint16_t size_class, lifetime_class;
};

static inline uint64_t group_key_hash(struct group_key key) {
    return map_key(key.site.value, key.thread.value) + hash_u64(hash_u64(key.type.value)) +
           hash_u64(map_key(key.scope.value, (uint32_t)key.size_class << 16 | key.lifetime_class));
}

// The one part of the key that a KEY_ flag names, as a small number.
uint32_t group_key_part(struct group_key key, unsigned flag);

// The columns that group_key_of() reads, with the size, by which a block is weighed.
unsigned group_key_columns(unsigned keys);
struct group_key group_key_of(unsigned keys, const struct block_rows *rows, size_t row);
