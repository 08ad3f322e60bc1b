#include "analysis/objects/graph/paths.h"

#include "base/os/os.h"

// Of a longer path, this many steps are spelled at each end.
enum { SPELLED_AT_EACH_END = 8 };

// Breadth first, with `paths->order` as the queue, so the first path to reach a node is a shortest
// one. It runs from the lasting roots, then from the transient ones, then through what is lost, and
// a node belongs to the first of these that reaches it.
struct search {
    const struct graph *graph;
    struct graph_paths *paths;
    uint32_t done, queued;
};

static void visit(struct search *search, uint32_t node, enum graph_reach reach, uint32_t parent,
                  uint32_t edge) {
    struct graph_paths *paths = search->paths;
    if (paths->reach[node])
        return;
    paths->reach[node] = (uint8_t)reach;
    paths->parents[node] = parent;
    paths->edges[node] = edge;
    paths->order[search->queued++] = node;
}

static void spread(struct search *search, enum graph_reach reach) {
    const uint32_t *firsts = search->graph->first_edges.items;
    for (; search->done < search->queued; search->done++) {
        uint32_t node = search->paths->order[search->done];
        for (uint32_t edge = firsts[node]; edge < firsts[node + 1]; edge++)
            visit(search, search->graph->targets.items[edge], reach, node, edge);
    }
}

static void spread_from_roots(struct search *search, enum graph_reach reach) {
    array_each (root, &search->graph->roots)
        if (root->is_transient == (reach == REACH_TRANSIENT))
            visit(search, root->node, reach, GRAPH_NONE, GRAPH_NONE);
    spread(search, reach);
}

struct open_node {
    uint32_t node, next_edge;
};

// Lists the unreached nodes that `first` leads to, each after all that it leads to in turn.
static void list_depth_first(const struct search *search, uint32_t first, bool *is_seen,
                             u32_array *finished) {
    const struct graph *graph = search->graph;
    CLEANUP(array_cleanup) ARRAY(struct open_node) stack = {0};
    for (uint32_t node = first;;) {
        if (node != GRAPH_NONE && !search->paths->reach[node] && !is_seen[node]) {
            is_seen[node] = true;
            array_push(&stack, (struct open_node){.node = node,
                                                  .next_edge = graph->first_edges.items[node]});
        }
        if (!stack.count)
            return;
        uint32_t top = array_last(&stack)->node, edge = array_last(&stack)->next_edge++;
        node = edge < graph->first_edges.items[top + 1] ? graph->targets.items[edge] : GRAPH_NONE;
        if (node == GRAPH_NONE) {
            array_push(finished, top);
            stack.count--;
        }
    }
}

// So that its members read as source code, a lost structure starts in the cycle that holds it, and
// not in a container's storage. The last node that a depth-first search finishes is in such a
// cycle.
static void spread_from_cycles(struct search *search) {
    const struct graph *graph = search->graph;
    uint32_t count = graph_node_count(graph);
    CLEANUP(memory_cleanup) bool *is_storage = memory_zeroed(count, sizeof *is_storage);
    CLEANUP(memory_cleanup) bool *is_seen = memory_zeroed(count, sizeof *is_seen);
    CLEANUP(array_cleanup) u32_array finished = {0};
    for (uint32_t edge = 0; edge < graph->targets.count; edge++) {
        const struct snapshot_label *member = graph_member(graph, edge);
        if (member && (member->holding == HOLDS_STORAGE || member->holding == HOLDS_LINK))
            is_storage[graph->targets.items[edge]] = true;
    }
    for (uint32_t node = 0; node < count; node++)
        if (!is_storage[node] && !search->paths->reach[node])
            list_depth_first(search, node, is_seen, &finished);
    for (size_t i = finished.count; i--;) {
        visit(search, finished.items[i], REACH_NONE, GRAPH_NONE, GRAPH_NONE);
        spread(search, REACH_NONE);
    }
}

// Starts at the nodes that nothing points to. What is left then hangs from cycles.
static void spread_through_unreachable(struct search *search) {
    const struct graph *graph = search->graph;
    const uint32_t *firsts = graph->first_edges.items;
    uint32_t count = graph_node_count(graph);
    CLEANUP(memory_cleanup) bool *is_pointed_to = memory_zeroed(count, sizeof *is_pointed_to);
    for (uint32_t node = 0; node < count; node++)
        if (!search->paths->reach[node])
            for (uint32_t edge = firsts[node]; edge < firsts[node + 1]; edge++)
                if (graph->targets.items[edge] != node)
                    is_pointed_to[graph->targets.items[edge]] = true;
    for (uint32_t node = 0; node < count; node++)
        if (!is_pointed_to[node])
            visit(search, node, REACH_NONE, GRAPH_NONE, GRAPH_NONE);
    spread(search, REACH_NONE);
    if (graph->members.count && search->queued < count)
        spread_from_cycles(search);
    for (uint32_t node = 0; node < count; node++) {
        if (firsts[node] == firsts[node + 1])
            continue;
        visit(search, node, REACH_NONE, GRAPH_NONE, GRAPH_NONE);
        spread(search, REACH_NONE);
    }
}

void graph_paths_find(struct graph_paths *paths, const struct graph *graph) {
    uint32_t count = graph_node_count(graph);
    *paths = (struct graph_paths){.reach = memory_zeroed(count, sizeof *paths->reach),
                                  .parents = memory_zeroed(count, sizeof *paths->parents),
                                  .edges = memory_zeroed(count, sizeof *paths->edges),
                                  .order = memory_zeroed(count, sizeof *paths->order)};
    struct search search = {.graph = graph, .paths = paths};
    spread_from_roots(&search, REACH_LASTING);
    spread_from_roots(&search, REACH_TRANSIENT);
    if (search.queued < count)
        spread_through_unreachable(&search);
}

void graph_paths_free(struct graph_paths *paths) {
    free(paths->reach);
    free(paths->parents);
    free(paths->edges);
    free(paths->order);
    *paths = (struct graph_paths){0};
}

u32_array graph_path_to(const struct graph_paths *paths, uint32_t node) {
    size_t length = 0;
    for (uint32_t step = node; step != GRAPH_NONE; step = paths->parents[step])
        length++;
    u32_array path = {0};
    array_extend(&path, length);
    for (; length; node = paths->parents[node])
        path.items[--length] = node;
    return path;
}

const char *graph_step_name(const struct graph *graph, uint32_t node) {
    const char *name = graph_root_name(graph, node);
    name = name ? name : graph_name(graph, node);
    return name ? name : graph_class(graph, node);
}

char *graph_spell_path(const struct graph *graph, const struct graph_paths *paths,
                       const u32_array *path) {
    size_t first = 0;
    const char *start = graph_step_name(graph, path->items[0]);
    for (size_t i = 0; graph->details && i < path->count; i++) {
        if (graph->details->is_namespace(graph->source, path->items[i])) {
            first = i;
            start = graph_name(graph, path->items[i]);
        }
    }
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    fputs(start, out);
    for (size_t i = first + 1; i < path->count; i++) {
        if (i - first > SPELLED_AT_EACH_END && path->count - i > SPELLED_AT_EACH_END + 1) {
            fprintf(out, " … %zu steps … ", path->count - SPELLED_AT_EACH_END - i);
            i = path->count - SPELLED_AT_EACH_END;
        }
        CLEANUP(memory_cleanup) char *edge = graph_spell_edge(graph, paths->edges[path->items[i]]);
        if (graph->details || graph->labels.items[paths->edges[path->items[i]]])
            fputs(edge, out);
        if (!graph->details)
            fprintf(out, " -> %s", graph_class(graph, path->items[i]));
    }
    return text_stream_close(&stream);
}
