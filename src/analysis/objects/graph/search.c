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
    return (struct digits){
        .value = strtoull(start, NULL, 16), .count = count, .is_anchored = is_anchored};
}

// Whether the address, written in hex, holds the digits; after 0x, whether it starts with them.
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

// Ascending in this is descending in retained bytes.
static uint64_t rank_of(const void *dominators, uint32_t object) {
    return UINT64_MAX - ((const struct graph_dominators *)dominators)->retained[object];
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
    radix_sort_indices(&found, rank_of, &analysis->dominators);
    return found;
}
