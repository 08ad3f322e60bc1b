// Adds up selected blocks into groups that are alike in all that the axes look at.
#pragma once

#include "analysis/select/selection.h"

// What tells groups apart. Other fields of a key stay 0.
enum { KEY_SITE = 1, KEY_THREAD = 2, KEY_SCOPE = 4, KEY_SIZE = 8, KEY_LIFETIME = 16 };

// Class n holds the values from 2^(n-1) up to 2^n, in bytes or microseconds; class 0 holds 0.
enum { POWER_CLASSES = 65, LIFETIME_NEVER_FREED = POWER_CLASSES };

static inline uint16_t power_class(uint64_t value) {
    return value ? (uint16_t)(64 - __builtin_clzll(value)) : 0;
}

struct group_key {
    struct site_id site;
    struct thread_id thread;
    struct scope_id scope;
    uint16_t size_class, lifetime_class;
};

static inline uint64_t group_key_hash(struct group_key key) {
    return map_key(key.site.value, key.thread.value) +
           hash_u64(map_key(key.scope.value, (uint32_t)key.size_class << 16 | key.lifetime_class));
}

struct group {
    struct group_key key;
    struct amount amount;
};

// Set `keys`; the rest starts as zeros.
struct tally {
    unsigned keys;
    bool is_signed;
    ARRAY(struct group) groups;
    struct map places; // Of the first groups. It catches up when a group has to be found.
};

void tally_free(struct tally *tally);

bool tally_add(struct tally *tally, const struct trace *trace, const struct selection *selection,
               struct error *err);
bool tally_subtract(struct tally *tally, const struct trace *trace,
                    const struct selection *selection, struct error *err);
void tally_add_group(struct tally *tally, struct group_key key, struct amount amount);

struct amount tally_total(const struct tally *tally);

// The columns that tally_key_of() reads.
unsigned tally_columns(unsigned keys);
struct group_key tally_key_of(unsigned keys, const struct block_rows *rows, size_t row);
