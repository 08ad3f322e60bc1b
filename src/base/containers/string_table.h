// String table: gives each distinct text a dense id. Id 0 is the empty string, and a zeroed table
// holds just that. Texts never move, so a pointer from strings_get() lasts as long as the table.
#pragma once

#include "base/containers/array.h"
#include "base/containers/map.h"

struct strings {
    ARRAY(char *) texts; // Text of id n at index n - 1.
    struct map by_hash;
    size_t text_bytes;
};

// The text ends at `length` or at its first NUL.
uint32_t strings_add_bytes(struct strings *strings, const char *text, size_t length);
uint32_t strings_add(struct strings *strings, const char *text);
// An id of its own for the empty string, for where 0 means something else.
uint32_t strings_add_empty(struct strings *strings);
struct strings strings_copy(const struct strings *strings);
void strings_free(struct strings *strings);

static inline const char *strings_get(const struct strings *strings, uint32_t id) {
    return id ? strings->texts.items[id - 1] : "";
}

// One more than the highest id.
static inline size_t strings_count(const struct strings *strings) {
    return strings->texts.count + 1;
}
