// An object is lost when no root reaches it. The lost ones are then given their kinds in two
// passes, each of which spreads a kind along the edges from one object at a time.
//
// First, whatever a rule matches is suppressed, with all that it leads to. Then the rest are taken
// oldest first: one that nothing has reached yet is direct, and all that it leads to is indirect,
// even an object that was taken as direct before. So in the end no direct object can be reached
// from another, and a lost cycle has exactly one, its oldest, whatever the addresses were.
#include "analysis/objects/snapshot/leaks.h"

#include "analysis/objects/graph/paths.h"
#include "analysis/select/scan.h"
#include "analysis/space/overlap.h"
#include "analysis/tree/nesting.h"

#include <assert.h>

// Beside those of enum leak_kind.
enum { IS_HELD = LEAK_KIND_COUNT, IS_UNDECIDED };

struct placed_leak {
    struct placed_block block; // First, for layout_compare().
    uint8_t kind;
};

struct classifier {
    struct heap_graph heap;
    uint8_t *kinds; // Of each object.
    u32_array lost, pending;
    u32_array selected_direct;
    struct leaks *leaks;
    bool has_nesting;
    ARRAY(struct placed_leak) placed; // Only with nesting.
    u32_array given_rule_by_stack, program_rule_by_stack;
};

static void classifier_free(struct classifier *classifier) {
    heap_graph_free(&classifier->heap);
    free(classifier->kinds);
    array_free(&classifier->lost);
    array_free(&classifier->pending);
    array_free(&classifier->placed);
    array_free(&classifier->selected_direct);
    array_free(&classifier->given_rule_by_stack);
    array_free(&classifier->program_rule_by_stack);
}

void leaks_free(struct leaks *leaks) {
    suppressions_free(&leaks->program_rules);
    leaked_cycles_free(&leaks->cycles);
    tally_free(&leaks->all);
    for (size_t kind = 0; kind < LEAK_KIND_COUNT; kind++)
        tally_free(&leaks->kinds[kind]);
}

static void find_lost(struct classifier *classifier) {
    const struct graph *graph = &classifier->heap.graph;
    CLEANUP(graph_paths_free) struct graph_paths paths;
    graph_paths_find(&paths, graph);
    classifier->kinds = memory_zeroed(graph->object_count, sizeof *classifier->kinds);
    for (uint32_t object = 0; object < graph->object_count; object++) {
        classifier->kinds[object] = paths.reach[object] == REACH_NONE ? IS_UNDECIDED : IS_HELD;
        if (paths.reach[object] == REACH_NONE)
            array_push(&classifier->lost, object);
    }
}

// Gives the kind to all that the object leads to, also to those that seemed direct until now.
static void spread(struct classifier *classifier, uint32_t start, enum leak_kind kind) {
    const struct graph *graph = &classifier->heap.graph;
    array_push(&classifier->pending, start);
    while (classifier->pending.count) {
        uint32_t node = classifier->pending.items[--classifier->pending.count];
        for (uint32_t edge = graph->first_edges.items[node];
             edge < graph->first_edges.items[node + 1]; edge++) {
            uint32_t target = graph->targets.items[edge];
            uint8_t was = classifier->kinds[target];
            if (target == start || (was != IS_UNDECIDED && was != LEAK_DIRECT) ||
                (kind == LEAK_INDIRECT && graph->labels.items[edge] == GRAPH_KEEPS))
                continue;
            classifier->kinds[target] = (uint8_t)kind;
            array_push(&classifier->pending, target);
        }
    }
}

struct site_match {
    struct suppression *rule; // NULL if none matches.
};

static struct suppression *find_rule(struct classifier *classifier, const struct catalog *catalog,
                                     const struct suppressions *rules, uint32_t object) {
    const struct heap_graph *heap = &classifier->heap;
    const char *function = strings_get(&heap->graph.texts, heap->functions.items[object]);
    struct stack_id stack = catalog_site(catalog, heap->sites.items[object])->stack;
    struct suppression *rule =
        suppressions_match(rules, catalog, function, stack, &classifier->given_rule_by_stack);
    return rule ? rule
                : suppressions_match(&classifier->leaks->program_rules, catalog, function, stack,
                                     &classifier->program_rule_by_stack);
}

static void suppress(struct classifier *classifier, const struct catalog *catalog,
                     const struct suppressions *rules) {
    CLEANUP(map_free) struct map places = {0}; // By site: 1 + a place in `matches`.
    CLEANUP(array_cleanup) ARRAY(struct site_match) matches = {0};
    array_each (object, &classifier->lost) {
        struct site_id site = classifier->heap.sites.items[*object];
        uint32_t place = map_get(&places, site.value);
        if (!place) {
            array_push(&matches,
                       (struct site_match){.rule = find_rule(classifier, catalog, rules, *object)});
            place = (uint32_t)matches.count;
            map_put(&places, site.value, place);
        }
        assert(matches.items);
        struct suppression *rule = matches.items[place - 1].rule;
        if (!rule)
            continue;
        rule->used.count++;
        rule->used.bytes += classifier->heap.graph.sizes.items[*object];
        if (classifier->kinds[*object] == IS_UNDECIDED) {
            classifier->kinds[*object] = LEAK_SUPPRESSED;
            spread(classifier, *object, LEAK_SUPPRESSED);
        }
    }
}

static int compare_births(const void *left, const void *right, void *births) {
    return compare_u64(((const uint64_t *)births)[*(const uint32_t *)left],
                       ((const uint64_t *)births)[*(const uint32_t *)right]);
}

static void tell_direct_from_indirect(struct classifier *classifier) {
    qsort_r(classifier->lost.items, classifier->lost.count, sizeof *classifier->lost.items,
            compare_births, classifier->heap.births.items);
    array_each (object, &classifier->lost) {
        if (classifier->kinds[*object] == IS_UNDECIDED) {
            classifier->kinds[*object] = LEAK_DIRECT;
            spread(classifier, *object, LEAK_INDIRECT);
        }
    }
}

static void place(struct classifier *classifier, const struct block_rows *rows, uint32_t row,
                  uint8_t kind) {
    uint64_t address = block_rows_column(rows, BLOCK_ADDRESS)[row];
    struct placed_block block = {
        .start = address,
        .end = add_saturating(address, block_rows_column(rows, BLOCK_SIZE)[row]),
        .heap = catalog_site(&rows->trace->catalog, block_rows_site(rows, row))->heap};
    array_push(&classifier->placed, (struct placed_leak){.block = block, .kind = kind});
}

// `kinds` has a bit for each that counts.
static struct amount nested_among(const struct classifier *classifier,
                                  const struct catalog *catalog, unsigned kinds) {
    CLEANUP(array_cleanup) open_block_array open = {0};
    struct amount nested = {0};
    array_each (leak, &classifier->placed)
        if (kinds & 1u << leak->kind && overlap_next(&open, catalog, &leak->block))
            amount_add(&nested,
                       (struct amount){.bytes = leak->block.end - leak->block.start, .count = 1});
    return nested;
}

static void find_nested(struct classifier *classifier, const struct catalog *catalog) {
    struct leaks *leaks = classifier->leaks;
    array_sort(&classifier->placed, layout_compare);
    leaks->nested_in_all =
        nested_among(classifier, catalog, 1u << LEAK_DIRECT | 1u << LEAK_INDIRECT);
    for (size_t kind = 0; kind < LEAK_KIND_COUNT; kind++)
        leaks->nested_in_kinds[kind] = nested_among(classifier, catalog, 1u << kind);
}

static bool add_rows(void *context, const struct block_rows *rows, const u32_array *selected,
                     struct error *err) {
    (void)err;
    struct classifier *classifier = context;
    struct leaks *leaks = classifier->leaks;
    array_each (row, selected) {
        uint64_t birth = block_rows_column(rows, BLOCK_BIRTH)[*row];
        uint32_t object = map_get(&classifier->heap.objects, birth);
        uint8_t kind = object ? classifier->kinds[object - 1] : IS_HELD;
        if (kind == IS_HELD)
            continue;
        if (kind == LEAK_DIRECT)
            array_push(&classifier->selected_direct, object - 1);
        struct group_key key = group_key_of(leaks->all.keys, rows, *row);
        struct amount amount = {.bytes = block_rows_column(rows, BLOCK_SIZE)[*row], .count = 1};
        if (classifier->has_nesting)
            place(classifier, rows, *row, kind);
        tally_add_group(&leaks->kinds[kind], key, amount);
        if (leaks->births[kind])
            map_put(leaks->births[kind], birth, true);
        if (kind != LEAK_SUPPRESSED)
            tally_add_group(&leaks->all, key, amount);
    }
    return true;
}

static int compare_objects(const void *left, const void *right) {
    return compare_u64(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void find_cycles(struct classifier *classifier) {
    const struct graph *graph = &classifier->heap.graph;
    CLEANUP(memory_cleanup)
    bool *is_indirect = memory_zeroed(graph->object_count, sizeof *is_indirect);
    array_each (object, &classifier->lost)
        is_indirect[*object] = classifier->kinds[*object] == LEAK_INDIRECT;
    // What two cycles share goes to the first, so their order must not be the scan's.
    array_sort(&classifier->selected_direct, compare_objects);
    leaked_cycles_find(&classifier->leaks->cycles, graph, &classifier->selected_direct,
                       is_indirect);
}

bool leaks_find(struct leaks *leaks, const struct trace *trace, const struct snapshot_entry *entry,
                const struct selection *filters, struct suppressions *rules, struct error *err) {
    CLEANUP(classifier_free) struct classifier classifier = {.leaks = leaks};
    for (size_t kind = 0; kind < LEAK_KIND_COUNT; kind++)
        leaks->kinds[kind].keys = leaks->all.keys;
    if (!heap_graph_load(&classifier.heap, trace, entry, NULL, err))
        return false;
    suppressions_add_defaults(&leaks->program_rules, &trace->catalog, &leaks->program_rules_fault);
    find_lost(&classifier);
    if (classifier.lost.count == 0)
        return true;
    struct suppressions none = {0};
    if (!rules)
        rules = &none;
    if (rules->rules.count || leaks->program_rules.rules.count)
        suppress(&classifier, &trace->catalog, rules);
    tell_direct_from_indirect(&classifier);
    struct selection live = selection_live_at(*filters, entry->position);
    classifier.has_nesting = nesting_exists(&trace->catalog);
    unsigned columns = group_key_columns(leaks->all.keys) | WANT_BIRTH |
                       (classifier.has_nesting ? WANT_ADDRESS | WANT_SITE : 0);
    if (!scan_blocks(trace, &live, columns, add_rows, &classifier, err))
        return false;
    find_nested(&classifier, &trace->catalog);
    find_cycles(&classifier);
    return true;
}
