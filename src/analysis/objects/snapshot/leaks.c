#include "analysis/objects/snapshot/leaks.h"

#include "analysis/objects/graph/paths.h"
#include "analysis/select/scan.h"

enum { IS_HELD = LEAK_KIND_COUNT, IS_UNSORTED };

struct sorting {
    struct heap_graph heap;
    uint8_t *kinds; // Of each object.
    u32_array lost, pending;
    struct leaks *leaks;
};

static void sorting_free(struct sorting *sorting) {
    heap_graph_free(&sorting->heap);
    free(sorting->kinds);
    array_free(&sorting->lost);
    array_free(&sorting->pending);
}

void leaks_free(struct leaks *leaks) {
    tally_free(&leaks->all);
    for (size_t kind = 0; kind < LEAK_KIND_COUNT; kind++)
        tally_free(&leaks->kinds[kind]);
}

static void find_lost(struct sorting *sorting) {
    const struct graph *graph = &sorting->heap.graph;
    CLEANUP(graph_paths_free) struct graph_paths paths;
    graph_paths_find(&paths, graph);
    sorting->kinds = memory_zeroed(graph->object_count, sizeof *sorting->kinds);
    for (uint32_t object = 0; object < graph->object_count; object++) {
        sorting->kinds[object] = paths.reach[object] == REACH_NONE ? IS_UNSORTED : IS_HELD;
        if (paths.reach[object] == REACH_NONE)
            array_push(&sorting->lost, object);
    }
}

// Gives the kind to all that the object leads to, also to those that seemed direct until now.
static void spread(struct sorting *sorting, uint32_t start, enum leak_kind kind) {
    const struct graph *graph = &sorting->heap.graph;
    array_push(&sorting->pending, start);
    while (sorting->pending.count) {
        uint32_t node = sorting->pending.items[--sorting->pending.count];
        for (uint32_t edge = graph->first_edges.items[node];
             edge < graph->first_edges.items[node + 1]; edge++) {
            uint32_t target = graph->targets.items[edge];
            uint8_t was = sorting->kinds[target];
            if (target == start || (was != IS_UNSORTED && was != LEAK_DIRECT) ||
                (kind == LEAK_INDIRECT && graph->labels.items[edge] == GRAPH_KEEPS))
                continue;
            sorting->kinds[target] = (uint8_t)kind;
            array_push(&sorting->pending, target);
        }
    }
}

static void suppress(struct sorting *sorting, const struct catalog *catalog,
                     struct suppressions *rules) {
    CLEANUP(map_free) struct map matches = {0}; // By site: 2 + the rule, or 1 for none.
    array_each (object, &sorting->lost) {
        struct site_id site = sorting->heap.sites.items[*object];
        uint32_t match = map_get(&matches, site.value);
        if (!match) {
            const struct suppression *rule =
                suppressions_match(rules, catalog, catalog_site(catalog, site)->stack);
            map_put(&matches, site.value,
                    match = rule ? (uint32_t)(rule - rules->rules.items) + 2 : 1);
        }
        if (match == 1)
            continue;
        rules->rules.items[match - 2].used.count++;
        rules->rules.items[match - 2].used.bytes += sorting->heap.graph.sizes.items[*object];
        if (sorting->kinds[*object] == IS_UNSORTED) {
            sorting->kinds[*object] = LEAK_SUPPRESSED;
            spread(sorting, *object, LEAK_SUPPRESSED);
        }
    }
}

static int compare_births(const void *left, const void *right, void *births) {
    return compare_u64(((const uint64_t *)births)[*(const uint32_t *)left],
                       ((const uint64_t *)births)[*(const uint32_t *)right]);
}

// Oldest first, so that the same block stands for a cycle in every run.
static void tell_direct_from_indirect(struct sorting *sorting) {
    qsort_r(sorting->lost.items, sorting->lost.count, sizeof *sorting->lost.items, compare_births,
            sorting->heap.births.items);
    array_each (object, &sorting->lost) {
        if (sorting->kinds[*object] == IS_UNSORTED) {
            sorting->kinds[*object] = LEAK_DIRECT;
            spread(sorting, *object, LEAK_INDIRECT);
        }
    }
}

static bool add_rows(void *context, const struct block_rows *rows, const u32_array *selected,
                     struct error *err) {
    (void)err;
    struct sorting *sorting = context;
    struct leaks *leaks = sorting->leaks;
    array_each (row, selected) {
        uint32_t object =
            map_get(&sorting->heap.objects, block_rows_column(rows, BLOCK_BIRTH)[*row]);
        uint8_t kind = object ? sorting->kinds[object - 1] : IS_HELD;
        if (kind == IS_HELD)
            continue;
        struct group_key key = group_key_of(leaks->all.keys, rows, *row);
        struct amount amount = {block_rows_column(rows, BLOCK_SIZE)[*row], 1};
        tally_add_group(&leaks->kinds[kind], key, amount);
        if (kind != LEAK_SUPPRESSED)
            tally_add_group(&leaks->all, key, amount);
    }
    return true;
}

bool leaks_find(struct leaks *leaks, const struct trace *trace, const struct snapshot_entry *entry,
                const struct selection *filters, struct suppressions *rules, struct error *err) {
    CLEANUP(sorting_free) struct sorting sorting = {.leaks = leaks};
    for (size_t kind = 0; kind < LEAK_KIND_COUNT; kind++)
        leaks->kinds[kind].keys = leaks->all.keys;
    if (!heap_graph_load(&sorting.heap, trace, entry, NULL, err))
        return false;
    find_lost(&sorting);
    if (sorting.lost.count == 0)
        return true;
    if (rules && rules->rules.count)
        suppress(&sorting, &trace->catalog, rules);
    tell_direct_from_indirect(&sorting);
    struct selection live = selection_live_at(*filters, entry->position);
    return scan_blocks(trace, &live, group_key_columns(leaks->all.keys) | WANT_BIRTH, add_rows,
                       &sorting, err);
}
