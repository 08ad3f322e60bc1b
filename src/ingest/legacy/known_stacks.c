#include "ingest/legacy/known_stacks.h"

#include <string.h>
#include <xxhash.h>

enum { MOST_BYTES = 32 << 20 };

// Followed by the bytes.
struct entry {
    uint32_t stack, size;
};

void known_stacks_free(struct known_stacks *known) {
    map_free(&known->places);
    array_free(&known->entries);
}

uint32_t known_stacks_find(const struct known_stacks *known, const uint8_t *bytes, size_t size) {
    uint32_t place = map_get(&known->places, XXH3_64bits(bytes, size));
    if (!place)
        return 0;
    struct entry entry;
    const uint8_t *stored = known->entries.items + place - 1;
    memcpy(&entry, stored, sizeof entry);
    return entry.size == size && memcmp(stored + sizeof entry, bytes, size) == 0 ? entry.stack : 0;
}

void known_stacks_add(struct known_stacks *known, const uint8_t *bytes, size_t size,
                      uint32_t stack) {
    if (known->entries.count > MOST_BYTES)
        known_stacks_free(known);
    map_put(&known->places, XXH3_64bits(bytes, size), (uint32_t)known->entries.count + 1);
    bytes_append(&known->entries, &(struct entry){.stack = stack, .size = (uint32_t)size},
                 sizeof(struct entry));
    bytes_append(&known->entries, bytes, size);
}
