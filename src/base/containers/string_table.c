#include "base/containers/string_table.h"

#include <string.h>
#include <xxhash.h>

uint32_t strings_add_bytes(struct strings *strings, const char *text, size_t length) {
    length = length ? strnlen(text, length) : 0;
    if (length == 0)
        return 0;
    // Texts with one hash take consecutive keys.
    uint64_t key = XXH3_64bits(text, length);
    for (;; key++) {
        uint32_t id = map_get(&strings->by_hash, key);
        if (!id)
            break;
        const char *known = strings_get(strings, id);
        if (strncmp(known, text, length) == 0 && known[length] == '\0')
            return id;
    }
    char *copy = memory_zeroed(length + 1, 1);
    memcpy(copy, text, length);
    array_push(&strings->texts, copy);
    strings->text_bytes += length;
    map_put(&strings->by_hash, key, (uint32_t)strings->texts.count);
    return (uint32_t)strings->texts.count;
}

uint32_t strings_add(struct strings *strings, const char *text) {
    return strings_add_bytes(strings, text, strlen(text));
}

struct strings strings_copy(const struct strings *strings) {
    struct strings copy = {.by_hash = map_copy(&strings->by_hash),
                           .text_bytes = strings->text_bytes};
    array_each (text, &strings->texts)
        array_push(&copy.texts, memory_copy_text(*text));
    return copy;
}

void strings_free(struct strings *strings) {
    array_each (text, &strings->texts)
        free(*text);
    array_free(&strings->texts);
    map_free(&strings->by_hash);
}

uint32_t strings_add_empty(struct strings *strings) {
    array_push(&strings->texts, memory_copy_text(""));
    return (uint32_t)strings->texts.count;
}
