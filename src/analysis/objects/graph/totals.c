#include "analysis/objects/graph/totals.h"

#include <string.h>

static int compare_totals(const void *left, const void *right, void *texts) {
    const struct graph_total *a = left, *b = right;
    int order = compare_u64(b->amount.bytes, a->amount.bytes);
    return order ? order : strcmp(strings_get(texts, a->name), strings_get(texts, b->name));
}

static graph_total_list add_up(const struct graph *graph, const u32_array *names,
                               bool skips_types) {
    CLEANUP(memory_cleanup)
    uint32_t *places = memory_zeroed(strings_count(&graph->texts), sizeof *places);
    graph_total_list totals = {0};
    array_reserve(&totals, 1);
    for (uint32_t object = 0; object < graph->object_count; object++) {
        uint32_t name = names->items[object];
        if (skips_types && name == graph_type_id(graph, object))
            continue;
        if (!places[name]) {
            array_push(&totals, (struct graph_total){.name = name});
            places[name] = (uint32_t)totals.count;
        }
        totals.items[places[name] - 1].amount.bytes += graph->sizes.items[object];
        totals.items[places[name] - 1].amount.count++;
    }
    qsort_r(totals.items, totals.count, sizeof *totals.items, compare_totals,
            (void *)&graph->texts);
    return totals;
}

graph_total_list graph_totals_by(const struct graph *graph, const u32_array *names) {
    return add_up(graph, names, false);
}

graph_total_list graph_totals_by_type(const struct graph *graph) {
    return add_up(graph, graph->types.count ? &graph->types : &graph->classes, false);
}

graph_total_list graph_totals_by_class(const struct graph *graph) {
    return add_up(graph, &graph->classes, true);
}

struct graph_amount graph_total_of_all(const struct graph *graph) {
    struct graph_amount total = {.count = graph->object_count};
    for (uint32_t object = 0; object < graph->object_count; object++)
        total.bytes += graph->sizes.items[object];
    return total;
}

struct graph_amount graph_total_unreachable(const struct graph *graph,
                                            const struct graph_paths *paths) {
    struct graph_amount total = {0};
    for (uint32_t object = 0; object < graph->object_count; object++) {
        if (paths->reach[object] == REACH_NONE) {
            total.bytes += graph->sizes.items[object];
            total.count++;
        }
    }
    return total;
}
