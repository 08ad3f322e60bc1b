// Lengauer and Tarjan's algorithm with path compression: O(m log n) on any shape of graph.
// Nodes are numbered from 1 in depth-first order; number 0 stands above all roots.
#include "analysis/objects/graph/dominators.h"

struct vertex {
    uint32_t parent;   // In the depth-first tree.
    uint32_t semi;     // Its semidominator.
    uint32_t ancestor; // In the forest of finished vertices; compressed as it is walked.
    uint32_t best;     // The vertex of least `semi` on the way up to `ancestor`.
    uint32_t first_waiting, next_waiting; // Those whose semidominator it is.
    uint32_t dominator;
};

struct work {
    const struct graph *graph;
    const struct graph_paths *paths;
    uint32_t *order;   // The node of number n is at n - 1. Borrowed.
    uint32_t *numbers; // By node.
    uint32_t count;
    struct vertex *vertices; // By number.
    uint32_t *first_sources, *sources;
    u32_array stack;
};

static void work_free(struct work *work) {
    free(work->numbers);
    free(work->vertices);
    free(work->first_sources);
    free(work->sources);
    array_free(&work->stack);
}

static bool holds(const struct work *work, uint32_t from, uint32_t to) {
    return work->paths->reach[from] == work->paths->reach[to];
}

static void enter(struct work *work, uint32_t node, uint32_t parent) {
    work->order[work->count++] = node;
    uint32_t number = work->numbers[node] = work->count;
    bool is_start = work->paths->parents[node] == GRAPH_NONE;
    work->vertices[number] = (struct vertex){parent, is_start ? 0 : parent, parent, number};
    array_push(&work->stack, work->graph->first_edges.items[node]);
}

// The stack holds each open vertex's next edge.
static void number_from(struct work *work, uint32_t start) {
    const struct graph *graph = work->graph;
    enter(work, start, 0);
    for (uint32_t number = work->count; number;) {
        uint32_t node = work->order[number - 1], edge = (*array_last(&work->stack))++;
        if (edge == graph->first_edges.items[node + 1]) {
            work->stack.count--;
            number = work->vertices[number].parent;
            continue;
        }
        uint32_t target = graph->targets.items[edge];
        if (!work->numbers[target] && holds(work, node, target)) {
            enter(work, target, number);
            number = work->count;
        }
    }
}

static void list_sources(struct work *work) {
    const struct graph *graph = work->graph;
    const uint32_t *firsts = graph->first_edges.items;
    work->first_sources = memory_zeroed(work->count + (size_t)3, sizeof *work->first_sources);
    work->sources = memory_resize(NULL, graph->targets.count, sizeof *work->sources);
    array_each (target, &graph->targets)
        work->first_sources[work->numbers[*target] + 2]++;
    for (size_t i = 2; i < work->count + (size_t)3; i++)
        work->first_sources[i] += work->first_sources[i - 1];
    for (uint32_t node = 0; node < work->count; node++) {
        for (uint32_t edge = firsts[node]; edge < firsts[node + 1]; edge++) {
            uint32_t target = graph->targets.items[edge], number = work->numbers[target];
            // An edge that holds nothing is listed as a loop, which changes no dominator.
            work->sources[work->first_sources[number + 1]++] =
                holds(work, node, target) ? work->numbers[node] : number;
        }
    }
}

// Of the vertices from this finished one up to the first that is not: the one of least `semi`.
static uint32_t evaluate(struct work *work, uint32_t number, uint32_t least_finished) {
    struct vertex *vertices = work->vertices;
    for (uint32_t at = number; vertices[at].ancestor >= least_finished; at = vertices[at].ancestor)
        array_push(&work->stack, at);
    while (work->stack.count) {
        struct vertex *vertex = &vertices[work->stack.items[--work->stack.count]];
        const struct vertex *above = &vertices[vertex->ancestor];
        if (vertices[above->best].semi < vertices[vertex->best].semi)
            vertex->best = above->best;
        vertex->ancestor = above->ancestor;
    }
    return vertices[number].best;
}

static void finish_vertex(struct work *work, uint32_t number) {
    struct vertex *vertices = work->vertices, *vertex = &vertices[number];
    for (uint32_t i = work->first_sources[number]; i < work->first_sources[number + 1]; i++) {
        uint32_t source = work->sources[i];
        uint32_t semi =
            source <= number ? source : vertices[evaluate(work, source, number + 1)].semi;
        vertex->semi = semi < vertex->semi ? semi : vertex->semi;
    }
    vertex->next_waiting = vertices[vertex->semi].first_waiting;
    vertices[vertex->semi].first_waiting = number;

    struct vertex *parent = &vertices[vertex->parent];
    for (uint32_t at = parent->first_waiting; at; at = vertices[at].next_waiting) {
        uint32_t best = evaluate(work, at, number);
        vertices[at].dominator = vertices[best].semi < vertices[at].semi ? best : vertex->parent;
    }
    parent->first_waiting = 0;
}

static void find_dominators(struct graph_dominators *result, const struct graph *graph,
                            const struct graph_paths *paths) {
    uint32_t count = graph_node_count(graph);
    CLEANUP(work_free) struct work work = {graph, paths, result->order};
    work.numbers = memory_zeroed(count, sizeof *work.numbers);
    work.vertices = memory_zeroed(count + (size_t)1, sizeof *work.vertices);
    for (uint32_t node = 0; node < count; node++)
        if (paths->parents[node] == GRAPH_NONE && !work.numbers[node])
            number_from(&work, node);
    list_sources(&work);
    for (uint32_t number = count; number; number--)
        finish_vertex(&work, number);
    for (uint32_t number = 1; number <= count; number++) {
        struct vertex *vertex = &work.vertices[number];
        if (vertex->dominator != vertex->semi)
            vertex->dominator = work.vertices[vertex->dominator].dominator;
        result->dominators[work.order[number - 1]] =
            vertex->dominator ? work.order[vertex->dominator - 1] : GRAPH_NONE;
    }
}

void graph_dominators_find(struct graph_dominators *result, const struct graph *graph,
                           const struct graph_paths *paths) {
    uint32_t count = graph_node_count(graph);
    result->dominators = memory_zeroed(count, sizeof *result->dominators);
    result->order = memory_zeroed(count, sizeof *result->order);
    find_dominators(result, graph, paths);

    result->retained = memory_zeroed(count, sizeof *result->retained);
    for (uint32_t i = count; i--;) {
        uint32_t node = result->order[i], dominator = result->dominators[node];
        result->retained[node] += graph->sizes.items[node];
        if (dominator != GRAPH_NONE)
            result->retained[dominator] += result->retained[node];
    }
}

void graph_dominators_free(struct graph_dominators *result) {
    free(result->dominators);
    free(result->retained);
    free(result->order);
    *result = (struct graph_dominators){0};
}
