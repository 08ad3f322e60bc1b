#include "analysis/space/arena_shares.h"

#include "base/path.h"
#include "wire/linux/glibc_layout.h"
#include "wire/records.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// musl keeps only its own records in the break.
static bool has_musl(const struct catalog *catalog) {
    array_each (module, &catalog->modules)
        if (strstr(path_base_name(catalog_text(catalog, module->path)), "musl"))
            return true;
    return false;
}

void arenas_of(struct range_map *arenas, const struct range_state *ranges,
               const struct catalog *catalog) {
    if (has_musl(catalog))
        return;
    range_map_each (range, &ranges->arenas)
        if (range->tag != WIRE_MAIN_ARENA || range->end - range->start >= GLIBC_LEAST_BREAK_BYTES)
            range_map_set(arenas, *range);
    range_map_each (mapping, &ranges->mappings)
        range_map_clear(arenas, mapping->start, mapping->end);
}

struct arena_share *arena_shares_get(arena_shares *shares, uint64_t arena) {
    // Callers go in order of address, so it is mostly the last.
    for (size_t i = shares->count; i-- > 0;)
        if (shares->items[i].arena == arena)
            return &shares->items[i];
    array_push(shares, (struct arena_share){.arena = arena});
    return array_last(shares);
}

void arena_shares_add(arena_shares *sum, const arena_shares *more, uint64_t sign) {
    array_each (share, more) {
        struct arena_share *total = arena_shares_get(sum, share->arena);
        total->size += sign * share->size;
        total->resident += sign * share->resident;
        total->live += sign * share->live;
        total->in_live_pages += sign * share->in_live_pages;
    }
}

static int compare_slack(const void *left, const void *right) {
    const struct arena_share *a = left, *b = right;
    int64_t slack_a = (int64_t)(a->resident - a->live), slack_b = (int64_t)(b->resident - b->live);
    return slack_a != slack_b ? (slack_a < slack_b ? 1 : -1) : compare_u64(a->arena, b->arena);
}

void arena_shares_sort(arena_shares *shares) {
    array_sort(shares, compare_slack);
}

struct arena_name arena_name_of(uint64_t arena) {
    struct arena_name name = {.text = "main arena"};
    if (arena != WIRE_MAIN_ARENA)
        snprintf(name.text, sizeof name.text, "arena 0x%" PRIx64, arena);
    return name;
}
