// Lengauer and Tarjan's algorithm with path compression: O(m log n) on any shape of graph.
//
// Nodes are numbered from 1 in depth-first order; number 0 stands above all roots. A vertex's
// semidominator is the lowest-numbered one with a path to it through higher numbers alone. Going
// from the highest number down, finish_vertex() finds it from the vertex's predecessors. It is
// also the dominator, unless a vertex between the two in the depth-first tree has a lower one; the
// two then share their dominator, which a last pass in ascending order copies.
#include "analysis/objects/graph/dominators.h"

#include "analysis/objects/graph/buckets.h"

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
    uint32_t *first_predecessors, *predecessors;
    u32_array stack;
};

static void work_free(struct work *work) {
    free(work->numbers);
    free(work->vertices);
    free(work->first_predecessors);
    free(work->predecessors);
    array_free(&work->stack);
}

// Paths give each node the strongest reach that it has, so an edge between two kinds leads to the
// stronger, and takes no part in keeping it alive.
static bool holds(const struct work *work, uint32_t from, uint32_t to) {
    return work->paths->reach[from] == work->paths->reach[to];
}

static void enter(struct work *work, uint32_t node, uint32_t parent) {
    work->order[work->count++] = node;
    uint32_t number = work->count;
    work->numbers[node] = number;
    // A root has an edge from vertex 0 too.
    bool is_start = work->paths->parents[node] == GRAPH_NONE;
    work->vertices[number] = (struct vertex){
        .parent = parent, .semi = is_start ? 0 : parent, .ancestor = parent, .best = number};
    array_push(&work->stack, work->graph->first_edges.items[node]);
}

// The stack holds each open vertex's next edge.
static void number_from(struct work *work, uint32_t start) {
    const struct graph *graph = work->graph;
    enter(work, start, 0);
    for (uint32_t number = work->count; number;) {
        uint32_t node = work->order[number - 1];
        uint32_t edge = (*array_last(&work->stack))++;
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

static void list_predecessors(struct work *work) {
    const struct graph *graph = work->graph;
    const uint32_t *firsts = graph->first_edges.items;
    struct buckets by_target = buckets_create(work->count + (size_t)1);
    work->first_predecessors = by_target.starts;
    work->predecessors = memory_resize(NULL, graph->targets.count, sizeof *work->predecessors);
    array_each (target, &graph->targets)
        buckets_count(&by_target, work->numbers[*target]);
    buckets_lay_out(&by_target);
    for (uint32_t node = 0; node < work->count; node++) {
        for (uint32_t edge = firsts[node]; edge < firsts[node + 1]; edge++) {
            uint32_t target = graph->targets.items[edge], number = work->numbers[target];
            // An edge that holds nothing is listed as a loop, which changes no dominator.
            work->predecessors[buckets_place(&by_target, number)] =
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
    for (uint32_t i = work->first_predecessors[number]; i < work->first_predecessors[number + 1];
         i++) {
        uint32_t predecessor = work->predecessors[i];
        uint32_t semi = predecessor <= number
                            ? predecessor
                            : vertices[evaluate(work, predecessor, number + 1)].semi;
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
    CLEANUP(work_free) struct work work = {.graph = graph, .paths = paths, .order = result->order};
    work.numbers = memory_zeroed(count, sizeof *work.numbers);
    work.vertices = memory_zeroed(count + (size_t)1, sizeof *work.vertices);
    for (uint32_t node = 0; node < count; node++)
        if (paths->parents[node] == GRAPH_NONE && !work.numbers[node])
            number_from(&work, node);
    list_predecessors(&work);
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
