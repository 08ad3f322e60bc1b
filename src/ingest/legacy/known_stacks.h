// The stacks that a stream has defined, by their bytes. Its sender remembers only 1024, so a busy
// program defines the same ones again and again. A zeroed set is empty.
#pragma once

#include "base/bytes.h"
#include "base/containers/map.h"

struct known_stacks {
    struct map places; // By hash: 1 + an offset in `entries`.
    byte_array entries;
};

// Also what to do when modules change, and with them the meaning of the bytes.
void known_stacks_free(struct known_stacks *known);

// The number that it was added with, or 0.
uint32_t known_stacks_find(const struct known_stacks *known, const uint8_t *bytes, size_t size);
void known_stacks_add(struct known_stacks *known, const uint8_t *bytes, size_t size,
                      uint32_t stack);
