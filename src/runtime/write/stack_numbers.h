// The stacks that a ring's reader knows by number, found by their hashes. A stack's number is its
// place in this table, which is a cache: a new stack may take the number of another.
//
// It compares 64 bits of hash and never the frames: if a thread has a million distinct stacks, the
// chance that any two share a hash is under 1 in 10^7.
#pragma once

#include "wire/records.h"

enum {
    STACK_NUMBERS_BUCKET_BITS = 12,
    STACK_NUMBERS_WAYS = 4,
    STACK_NUMBERS_COUNT = STACK_NUMBERS_WAYS << STACK_NUMBERS_BUCKET_BITS,
    STACK_NUMBERS_SIGHTINGS = 8192,
    STACK_NUMBERS_EVICTION_ODDS = 8,
};

_Static_assert((int)STACK_NUMBERS_COUNT <= (int)WIRE_STACK_NUMBERS, "each fits a header");

static const size_t NO_STACK_NUMBER = SIZE_MAX;

// A zeroed one is empty. No stack with the hash 0 may be looked up.
struct stack_numbers {
    uint64_t hashes[STACK_NUMBERS_COUNT];
    uint8_t sightings[STACK_NUMBERS_SIGHTINGS]; // A byte of the hash of a stack with no number.
    size_t crowded_count;
};

ALWAYS_INLINE size_t stack_numbers_first_for(uint64_t hash) {
    return (size_t)(hash >> (64 - STACK_NUMBERS_BUCKET_BITS)) * STACK_NUMBERS_WAYS;
}

// With no branch on the place in the bucket, which cannot be predicted.
ALWAYS_INLINE size_t stack_numbers_find(const struct stack_numbers *numbers, uint64_t hash) {
    size_t number = stack_numbers_first_for(hash);
    const uint64_t *bucket = &numbers->hashes[number];
    number += (size_t)((bucket[1] == hash) + 2 * (bucket[2] == hash) + 3 * (bucket[3] == hash));
    return numbers->hashes[number] == hash ? number : NO_STACK_NUMBER;
}

// The number to bind to a stack that has none, or NO_STACK_NUMBER if that is not worth it yet. A
// binding costs the reader more than a call does, and many stacks come only once.
// `is_costly` says that its frames take long to find, so it does not wait for its turn.
ALWAYS_INLINE size_t stack_numbers_choose(struct stack_numbers *numbers, uint64_t hash,
                                          bool is_costly) {
    uint8_t *sighting = &numbers->sightings[(hash >> 8) % STACK_NUMBERS_SIGHTINGS];
    bool was_seen = *sighting == (uint8_t)hash;
    *sighting = (uint8_t)hash;
    if (!was_seen)
        return NO_STACK_NUMBER;
    size_t first = stack_numbers_first_for(hash);
    for (size_t number = first; number < first + STACK_NUMBERS_WAYS; number++)
        if (!numbers->hashes[number])
            return number;
    // Otherwise the stacks of a crowded bucket would do nothing but take each other's numbers.
    size_t turn = ++numbers->crowded_count;
    if (!is_costly && turn % STACK_NUMBERS_EVICTION_ODDS)
        return NO_STACK_NUMBER;
    return first + (turn + turn / STACK_NUMBERS_EVICTION_ODDS) % STACK_NUMBERS_WAYS;
}
