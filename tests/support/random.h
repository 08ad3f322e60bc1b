// Seeded random numbers that are the same on every machine.
#pragma once

#include "base/common.h"

struct random {
    uint64_t state;
};

// SplitMix64.
static inline uint64_t random_next(struct random *random) {
    uint64_t value = random->state += 0x9e3779b97f4a7c15u;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9u;
    value = (value ^ value >> 27) * 0x94d049bb133111ebu;
    return value ^ value >> 31;
}

// 0 when the limit is 0.
static inline uint64_t random_below(struct random *random, uint64_t limit) {
    return limit ? random_next(random) % limit : 0;
}

// Both ends are included.
static inline uint64_t random_between(struct random *random, uint64_t least, uint64_t most) {
    return least + random_below(random, most - least + 1);
}

static inline uint32_t random_id(struct random *random, size_t least, size_t most) {
    return (uint32_t)random_between(random, least, most);
}

static inline bool random_one_in(struct random *random, uint64_t count) {
    return random_below(random, count) == 0;
}

// Every number of bits is as likely as any other.
static inline uint64_t random_of_any_width(struct random *random) {
    uint64_t shift = random_below(random, 64);
    return random_next(random) >> shift;
}

#define RANDOM_PICK(random, array) ((array)[random_below(random, COUNT_OF(array))])
