// A leak's holder is the way from a root to the first leaked block on its path, spelled without
// indices. To spell that for each of a million blocks would take too long. But two nodes whose
// parents have one spelling, and that hang on one member, have one spelling too. So the nodes are
// taken parents first, and each such pair is spelled once.
#include "analysis/objects/snapshot/former_holders.h"

#include "analysis/objects/graph/members.h"
#include "analysis/select/snapshot_choice.h"

struct search {
    struct former_holders *holders;
    struct heap_graph heap;
    struct graph_paths paths;
    bool *is_leak, *leads_to_leak; // Of each node.
    uint32_t *expressions;         // Likewise.
    struct map by_step;            // A parent's expression and a member -> the child's.
    struct map places;             // By expression: 1 + a place among the holders.
};

static void search_free(struct search *search) {
    graph_paths_free(&search->paths);
    heap_graph_free(&search->heap);
    free(search->is_leak);
    free(search->leads_to_leak);
    free(search->expressions);
    map_free(&search->by_step);
    map_free(&search->places);
}

void former_holders_free(struct former_holders *holders) {
    array_free(&holders->all);
    strings_free(&holders->texts);
}

// Where debug information has no member for a step, the way so far has to do.
static uint32_t expression_of(struct search *search, uint32_t node) {
    const struct graph *graph = &search->heap.graph;
    struct strings *texts = &search->holders->texts;
    uint32_t parent = search->paths.parents[node];
    if (parent == GRAPH_NONE)
        return strings_add(texts, graph_step_name(graph, node));
    uint32_t member =
        graph->edge_members.count ? graph->edge_members.items[search->paths.edges[node]] : 0;
    if (!member || search->is_leak[parent])
        return search->expressions[parent];
    uint64_t key = map_key(search->expressions[parent], member);
    if (!map_get(&search->by_step, key)) {
        CLEANUP(memory_cleanup) char *text = graph_spell_holder(graph, &search->paths, node);
        map_put(&search->by_step, key, strings_add(texts, text));
    }
    return map_get(&search->by_step, key);
}

static void count_leak(struct search *search, uint32_t object) {
    const struct graph *graph = &search->heap.graph;
    struct former_holders *holders = search->holders;
    uint32_t expression = search->expressions[object];
    if (!map_get(&search->places, expression)) {
        array_push(&holders->all,
                   (struct former_holder){.expression = expression,
                                          .address = graph->addresses.items[object],
                                          .block_id = graph_block_id(graph, object)});
        map_put(&search->places, expression, (uint32_t)holders->all.count);
    }
    amount_add(&holders->all.items[map_get(&search->places, expression) - 1].held,
               (struct amount){.bytes = graph->sizes.items[object], .count = 1});
}

static int compare_holders(const void *left, const void *right) {
    const struct former_holder *a = left, *b = right;
    return a->held.bytes != b->held.bytes ? compare_u64(b->held.bytes, a->held.bytes)
                                          : compare_u64(a->expression, b->expression);
}

bool former_holders_find(struct former_holders *holders, const struct trace *trace,
                         const struct snapshot_entry *snapshot, const struct map *leaked,
                         struct namer *namer, struct error *err) {
    const struct snapshot_entry *earlier = snapshot_for_occasion(trace, SNAPSHOT_BEFORE_EXIT);
    if (!earlier || snapshot->occasion != SNAPSHOT_AT_EXIT || !leaked->count)
        return true;
    CLEANUP(search_free) struct search search = {.holders = holders};
    if (!heap_graph_load(&search.heap, trace, earlier, namer, err))
        return false;
    const struct graph *graph = &search.heap.graph;
    const struct graph_paths *paths = &search.paths;
    graph_paths_find(&search.paths, graph);
    size_t node_count = graph->addresses.count;
    search.is_leak = memory_zeroed(node_count, sizeof *search.is_leak);
    search.leads_to_leak = memory_zeroed(node_count, sizeof *search.leads_to_leak);
    search.expressions = memory_zeroed(node_count, sizeof *search.expressions);
    // What only a stack held was lost when its function ended, or by a stale word of exit()'s.
    for (uint32_t object = 0; object < graph->object_count; object++)
        search.is_leak[object] = paths->reach[object] == REACH_LASTING &&
                                 map_get(leaked, search.heap.births.items[object]);
    for (size_t i = node_count; i-- > 0;) {
        uint32_t node = paths->order[i], parent = paths->parents[node];
        search.leads_to_leak[node] |= search.is_leak[node];
        if (search.leads_to_leak[node] && parent != GRAPH_NONE)
            search.leads_to_leak[parent] = true;
    }
    for (size_t i = 0; i < node_count; i++) {
        uint32_t node = paths->order[i];
        if (search.leads_to_leak[node])
            search.expressions[node] = expression_of(&search, node);
        if (search.is_leak[node])
            count_leak(&search, node);
    }
    array_sort(&holders->all, compare_holders);
    return true;
}
