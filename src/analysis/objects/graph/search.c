#include "analysis/objects/graph/search.h"

#include "base/containers/radix_sort.h"

#include <string.h>

enum { LEAST_BARE_DIGITS = 4, MOST_DIGITS = 16 };

struct digits {
    uint64_t value;
    size_t count;     // 0 if the text is no address.
    bool is_anchored; // By 0x.
};

static struct digits digits_of(const char *text) {
    bool is_anchored = strncasecmp(text, "0x", 2) == 0;
    const char *start = is_anchored ? text + 2 : text;
    size_t count = strspn(start, "0123456789abcdefABCDEF");
    if (start[count] || count > MOST_DIGITS || (!is_anchored && count < LEAST_BARE_DIGITS))
        return (struct digits){0};
    return (struct digits){strtoull(start, NULL, 16), count, is_anchored};
}

static bool has_digits(uint64_t address, struct digits digits) {
    uint64_t mask = UINT64_MAX >> 4 * (MOST_DIGITS - digits.count);
    for (; address >> 4 * (digits.count - 1); address >>= 4)
        if ((digits.is_anchored ? address : address & mask) == digits.value)
            return true;
    return false;
}

static bool column_matches(const u32_array *column, uint32_t object, const bool *matches) {
    return object < column->count && matches[column->items[object]];
}

// By the halves of the size in turn, since a key has room for only one beside the object.
static void sort_by_retained(u32_array *objects, const uint64_t *retained) {
    CLEANUP(array_cleanup) u64_array keys = {0};
    CLEANUP(array_cleanup) u64_array scratch = {0};
    array_extend(&keys, objects->count);
    for (unsigned shift = 0; shift < 64; shift += 32) {
        for (size_t i = 0; i < objects->count; i++)
            keys.items[i] = ~retained[objects->items[i]] >> shift << 32 | objects->items[i];
        radix_sort(&keys, 32, &scratch);
        for (size_t i = 0; i < objects->count; i++)
            objects->items[i] = (uint32_t)keys.items[i];
    }
}

u32_array graph_search(const struct graph_analysis *analysis, const char *text) {
    const struct graph *graph = analysis->graph;
    size_t text_count = strings_count(&graph->texts);
    CLEANUP(memory_cleanup) bool *matches = memory_zeroed(text_count, sizeof *matches);
    for (uint32_t id = 1; id < text_count; id++)
        matches[id] = strcasestr(strings_get(&graph->texts, id), text) != NULL;
    struct digits digits = digits_of(text);
    uint32_t pointed_into = digits.count ? graph_object_at(graph, digits.value) : GRAPH_NONE;

    u32_array found = {0};
    for (uint32_t object = 0; object < graph->object_count; object++)
        if (!*text || object == pointed_into || column_matches(&graph->classes, object, matches) ||
            column_matches(&graph->types, object, matches) ||
            column_matches(&graph->names, object, matches) ||
            column_matches(&graph->previews, object, matches) ||
            (digits.count && has_digits(graph->addresses.items[object], digits)))
            array_push(&found, object);
    sort_by_retained(&found, analysis->dominators.retained);
    return found;
}
