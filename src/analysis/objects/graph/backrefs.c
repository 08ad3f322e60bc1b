#include "analysis/objects/graph/backrefs.h"

#include "analysis/objects/graph/buckets.h"

static uint32_t node_listed_at(const struct graph *graph, uint32_t place) {
    return place < graph->listing_order.count ? graph->listing_order.items[place] : place;
}

void graph_backrefs_find(struct graph_backrefs *backrefs, const struct graph *graph) {
    uint32_t count = graph_node_count(graph);
    const uint32_t *targets = graph->targets.items, *labels = graph->labels.items;
    struct buckets by_target = buckets_create(count);
    *backrefs = (struct graph_backrefs){
        .firsts = by_target.starts,
        .items = memory_resize(NULL, graph->targets.count, sizeof *backrefs->items),
        .owners = memory_resize(NULL, count, sizeof *backrefs->owners)};
    for (uint32_t node = 0; node < count; node++)
        backrefs->owners[node] = GRAPH_NONE;
    for (size_t edge = 0; edge < graph->targets.count; edge++)
        if (graph_label_is_reference(labels[edge]))
            buckets_count(&by_target, targets[edge]);
    buckets_lay_out(&by_target);
    for (uint32_t place = 0; place < count; place++) {
        uint32_t node = node_listed_at(graph, place);
        for (uint32_t edge = graph->first_edges.items[node];
             edge < graph->first_edges.items[node + 1]; edge++) {
            if (labels[edge] == GRAPH_OWNS)
                backrefs->owners[targets[edge]] = node;
            else if (graph_label_is_reference(labels[edge]))
                backrefs->items[buckets_place(&by_target, targets[edge])] =
                    (struct graph_backref){.node = node, .edge = edge};
        }
    }
}

void graph_backrefs_free(struct graph_backrefs *backrefs) {
    free(backrefs->firsts);
    free(backrefs->items);
    free(backrefs->owners);
}

struct graph_neighbours graph_neighbours_of(const struct graph *graph, uint32_t node) {
    struct graph_neighbours neighbours = {.owner = GRAPH_NONE};
    for (uint32_t place = 0; place < graph_node_count(graph); place++) {
        uint32_t from = node_listed_at(graph, place);
        for (uint32_t edge = graph->first_edges.items[from];
             edge < graph->first_edges.items[from + 1]; edge++) {
            uint32_t to = graph->targets.items[edge];
            if ((to != node && from != node) || graph->labels.items[edge] == GRAPH_KEEPS)
                continue;
            bool owns = graph->labels.items[edge] == GRAPH_OWNS;
            if (to == node && owns)
                neighbours.owner = from;
            else if (to == node)
                array_push(&neighbours.backrefs,
                           (struct graph_backref){.node = from, .edge = edge});
            else if (owns)
                array_push(&neighbours.storage, to);
        }
    }
    return neighbours;
}

void graph_neighbours_free(struct graph_neighbours *neighbours) {
    array_free(&neighbours->backrefs);
    array_free(&neighbours->storage);
}
