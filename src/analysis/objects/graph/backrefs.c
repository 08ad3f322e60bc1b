#include "analysis/objects/graph/backrefs.h"

#include <string.h>

static uint32_t node_listed_at(const struct graph *graph, uint32_t place) {
    return place < graph->listing_order.count ? graph->listing_order.items[place] : place;
}

void graph_backrefs_find(struct graph_backrefs *backrefs, const struct graph *graph) {
    uint32_t count = graph_node_count(graph);
    const uint32_t *targets = graph->targets.items, *labels = graph->labels.items;
    uint32_t *firsts = memory_zeroed(count + (size_t)2, sizeof *firsts);
    *backrefs = (struct graph_backrefs){
        firsts, memory_resize(NULL, graph->targets.count, sizeof *backrefs->items),
        memset(memory_resize(NULL, count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t))};
    for (size_t edge = 0; edge < graph->targets.count; edge++)
        firsts[targets[edge] + 2] += labels[edge] < GRAPH_KEEPS;
    for (size_t i = 2; i < count + (size_t)2; i++)
        firsts[i] += firsts[i - 1];
    for (uint32_t place = 0; place < count; place++) {
        uint32_t node = node_listed_at(graph, place);
        for (uint32_t edge = graph->first_edges.items[node];
             edge < graph->first_edges.items[node + 1]; edge++) {
            if (labels[edge] == GRAPH_OWNS)
                backrefs->owners[targets[edge]] = node;
            else if (labels[edge] != GRAPH_KEEPS)
                backrefs->items[firsts[targets[edge] + 1]++] = (struct graph_backref){node, edge};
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
                array_push(&neighbours.backrefs, (struct graph_backref){from, edge});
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
