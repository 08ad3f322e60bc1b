// The ids of stacks that were seen before, by a hash of their addresses. A zeroed one is empty.
//
// It compares 96 bits of the hash and never the frames: with a million stacks, the chance that any
// two are mixed up is under 1 in 10^16.
#pragma once

#include "trace/model/ids.h"

struct stack_hash {
    uint64_t low, high;
};

#define STACK_HASH_OF_NOTHING                                                                      \
    { 0x243f6a8885a308d3u, 0x13198a2e03707344u }

// For a given address this loses nothing, so stacks that differ anywhere go on differing.
static inline struct stack_hash stack_hash_add(struct stack_hash hash, uint64_t return_addr) {
    __extension__ typedef unsigned __int128 product;
    uint64_t low = hash.low ^ return_addr;
    product mixed = (product)low * 0xa0761d6478bd642fu;
    return (struct stack_hash){.low = hash.high + ((uint64_t)(mixed >> 64) ^ (uint64_t)mixed),
                               .high = (uint64_t)mixed};
}

struct memo_slot {
    uint64_t low;
    uint32_t high;
    struct stack_id id; // 0 marks an empty slot.
};

struct stack_memo {
    struct memo_slot *slots;
    size_t capacity, count; // The first is 0 or a power of two.
};

// Where it is, or else where it would go.
static inline struct memo_slot *stack_memo_probe(const struct stack_memo *memo, uint64_t low,
                                                 uint32_t high) {
    for (size_t index = (size_t)(low >> 32);; index++) {
        struct memo_slot *slot = &memo->slots[index & (memo->capacity - 1)];
        if ((slot->low == low && slot->high == high) || !id_is_set(slot->id))
            return slot;
    }
}

// Where a search starts, for the caller to prefetch.
static inline const struct memo_slot *stack_memo_home(const struct stack_memo *memo,
                                                      struct stack_hash hash) {
    return memo->slots ? &memo->slots[hash.low >> 32 & (memo->capacity - 1)] : NULL;
}

// 0 when it is not known.
static inline struct stack_id stack_memo_get(const struct stack_memo *memo,
                                             struct stack_hash hash) {
    return memo->count ? stack_memo_probe(memo, hash.low, (uint32_t)(hash.high >> 32))->id
                       : NO_STACK;
}

// It is a cache, and may forget all others.
void stack_memo_put(struct stack_memo *memo, struct stack_hash hash, struct stack_id id);
// Keeps its memory, unless that was far more than it needed.
void stack_memo_clear(struct stack_memo *memo);
void stack_memo_free(struct stack_memo *memo);
