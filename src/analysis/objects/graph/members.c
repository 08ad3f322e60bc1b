#include "analysis/objects/graph/members.h"

#include "base/os/os.h"

#include <assert.h>
#include <string.h>

enum {
    SPELLED_AT_EACH_END = 8, // Of a longer path.
    LEAST_FOLDED_STEPS = 3,
    MOST_FOLDED_MEMBERS = 4,
};

static bool is_link(const struct graph *graph, uint32_t edge) {
    const struct snapshot_label *member = edge == GRAPH_NONE ? NULL : graph_member(graph, edge);
    return member && member->holding == HOLDS_LINK;
}

static bool is_pointer(const struct snapshot_label *member) {
    return member && (member->holding == HOLDS_BY_POINTER || member->holding == HOLDS_BY_REFERENCE);
}

// From one node of a hand-made list or tree to another.
static bool stays_in_structure(const struct graph *graph, uint32_t source, uint32_t edge) {
    uint32_t type = graph_data_type(graph, source);
    return type && is_pointer(graph_member(graph, edge)) &&
           graph_data_type(graph, graph->targets.items[edge]) == type;
}

static bool is_stale(const struct graph *graph, uint32_t edge) {
    const struct snapshot_label *member = graph_member(graph, edge);
    return member && member->holding == HOLDS_STALE;
}

enum { NOT_HELD, HELD, HELD_BY_STALE_POINTER };

// From all nodes in the queue, which it adds to.
static void mark_held(const struct graph *graph, u32_array *queue, uint8_t *marks, uint8_t mark) {
    for (size_t done = 0; done < queue->count; done++) {
        uint32_t node = queue->items[done];
        for (uint32_t edge = graph->first_edges.items[node];
             edge < graph->first_edges.items[node + 1]; edge++) {
            uint32_t target = graph->targets.items[edge];
            if (marks[target] || (mark == HELD && is_stale(graph, edge)))
                continue;
            marks[target] = mark;
            array_push(queue, target);
        }
    }
}

void graph_drop_stale_edges(struct graph *graph) {
    bool has_any = false;
    array_each (member, &graph->members)
        has_any |= member->holding == HOLDS_STALE;
    if (!has_any)
        return;
    CLEANUP(memory_cleanup) uint8_t *marks = memory_zeroed(graph_node_count(graph), sizeof *marks);
    CLEANUP(array_cleanup) u32_array queue = {0};
    array_each (root, &graph->roots) {
        marks[root->node] = HELD;
        array_push(&queue, root->node);
    }
    mark_held(graph, &queue, marks, HELD);
    mark_held(graph, &queue, marks, HELD_BY_STALE_POINTER);

    uint32_t *firsts = graph->first_edges.items, kept = 0, edge = 0;
    for (uint32_t node = 0; node < graph_node_count(graph); node++) {
        for (; edge < firsts[node + 1]; edge++) {
            uint32_t target = graph->targets.items[edge];
            if (is_stale(graph, edge) && !(marks[node] && marks[target] == HELD_BY_STALE_POINTER))
                continue;
            graph->targets.items[kept] = target;
            graph->labels.items[kept] = graph->labels.items[edge];
            graph->edge_members.items[kept++] = graph->edge_members.items[edge];
        }
        firsts[node + 1] = kept;
    }
    graph->targets.count = graph->labels.count = graph->edge_members.count = kept;
}

graph_steps graph_steps_to(const struct graph *graph, const struct graph_paths *paths,
                           uint32_t node) {
    CLEANUP(array_cleanup) u32_array path = graph_path_to(paths, node);
    graph_steps steps = {0};
    array_each (next, &path) {
        if (steps.count && is_link(graph, paths->edges[*next]))
            array_last(&steps)->node = *next;
        else
            array_push(&steps, (struct graph_step){.node = *next, .edge = paths->edges[*next]});
    }
    return steps;
}

struct expression {
    const struct graph *graph;
    bool has_indices;
    char *prefix; // A stack's function and thread, which are no part of the expression.
    char *text;
    bool is_pointer; // What it stands for so far must be dereferenced.
};

static void replace(struct expression *expression, char *text) {
    free(expression->text);
    expression->text = text;
}

static char *member_after(const struct expression *expression, const char *path) {
    return *path == '.' && expression->is_pointer ? memory_format("->%s", path + 1)
                                                  : memory_copy_text(path);
}

static void add_step(struct expression *expression, struct graph_step step) {
    const struct graph *graph = expression->graph;
    const struct snapshot_label *member = graph_member(graph, step.edge);
    CLEANUP(memory_cleanup)
    char *path = member && !expression->has_indices
                     ? memory_copy_text(strings_get(&graph->texts, member->path))
                 : member || (expression->has_indices && graph->labels.items[step.edge])
                     ? graph_spell_edge(graph, step.edge)
                     : memory_copy_text("");
    CLEANUP(memory_cleanup) char *added = member_after(expression, path);
    if (member && *path && !strchr(".[+", *path) && !expression->prefix) { // A local variable.
        expression->prefix = memory_format("%s: ", expression->text);
        replace(expression, TAKE(added));
    } else if (member && !*path && expression->is_pointer) {
        replace(expression, memory_format("(*%s)", expression->text));
    } else {
        replace(expression, memory_format("%s%s", expression->text, added));
    }
    bool reads_on = member && member->holding < HOLDS_NOTHING && graph_data_type(graph, step.node);
    if (!reads_on)
        replace(expression,
                memory_format("%s -> %s", expression->text, graph_class(graph, step.node)));
    expression->is_pointer = reads_on && member->holding == HOLDS_BY_POINTER;
}

// `(->next)×998`, or `(->left|->right)×12`.
static void add_run(struct expression *expression, const struct graph_step *steps, size_t count) {
    const struct graph *graph = expression->graph;
    CLEANUP(map_free) struct map seen = {0};
    replace(expression, memory_format("%s(", expression->text));
    expression->is_pointer = graph_member(graph, steps[0].edge)->holding == HOLDS_BY_POINTER;
    for (size_t i = 0; i < count && seen.count < MOST_FOLDED_MEMBERS; i++) {
        uint32_t path = graph_member(graph, steps[i].edge)->path;
        if (map_get(&seen, path))
            continue;
        CLEANUP(memory_cleanup)
        char *member = member_after(expression, strings_get(&graph->texts, path));
        replace(expression,
                memory_format("%s%s%s", expression->text, seen.count ? "|" : "", member));
        map_put(&seen, path, 1);
    }
    replace(expression, memory_format("%s)×%zu", expression->text, count));
}

// How many steps from this one on stay in one list or tree.
static size_t run_length(const struct graph *graph, const graph_steps *steps, size_t first) {
    size_t end = first;
    while (end < steps->count &&
           stays_in_structure(graph, steps->items[end - 1].node, steps->items[end].edge))
        end++;
    return end - first;
}

static char *spell_members(const struct graph *graph, const struct graph_paths *paths,
                           uint32_t node, bool has_indices) {
    CLEANUP(array_cleanup) graph_steps steps = graph_steps_to(graph, paths, node);
    assert(steps.items); // A path has at least its last node.
    struct expression expression = {
        .graph = graph,
        .has_indices = has_indices,
        .text = memory_copy_text(graph_step_name(graph, steps.items[0].node))};
    for (size_t i = 1, spelled = 0; i < steps.count; spelled++) {
        if (spelled == SPELLED_AT_EACH_END && steps.count - i > SPELLED_AT_EACH_END + 1) {
            replace(&expression, has_indices ? memory_format("%s … %zu steps … ", expression.text,
                                                             steps.count - SPELLED_AT_EACH_END - i)
                                             : memory_format("%s … ", expression.text));
            i = steps.count - SPELLED_AT_EACH_END;
        }
        size_t run = run_length(graph, &steps, i);
        if (run && !has_indices) {
            i += run;
        } else if (run >= LEAST_FOLDED_STEPS) {
            add_run(&expression, steps.items + i, run);
            i += run;
        } else {
            add_step(&expression, steps.items[i++]);
        }
    }
    if (expression.prefix)
        replace(&expression, memory_format("%s%s", expression.prefix, expression.text));
    free(expression.prefix);
    return expression.text;
}

char *graph_spell_way_to(const struct graph *graph, const struct graph_paths *paths,
                         uint32_t node) {
    if (graph->edge_members.count)
        return spell_members(graph, paths, node, true);
    CLEANUP(array_cleanup) u32_array path = graph_path_to(paths, node);
    return graph_spell_path(graph, paths, &path);
}

char *graph_spell_holder(const struct graph *graph, const struct graph_paths *paths,
                         uint32_t node) {
    return spell_members(graph, paths, node, false);
}

struct row_naming {
    const struct graph *graph;
    const struct graph_paths *paths;
    struct strings *names;
    struct member_row *rows;
    ARRAY(struct member_row) known;
    struct map known_places; // By the member and the target's class.
    u32_array pending;
};

static struct member_row spell_row(struct row_naming *naming, const struct snapshot_label *member,
                                   uint32_t target) {
    const struct graph *graph = naming->graph;
    const char *path = strings_get(&graph->texts, member->path),
               *class = graph_class(graph, target);
    const char *type = member->holding == HOLDS_STORAGE ? strings_get(&graph->texts, member->type)
                       : graph_data_type(graph, target) ? class
                                                        : NULL;
    path += *path == '.';
    CLEANUP(memory_cleanup)
    char *name = memory_format("%s%s%s", path,
                               !*path ? ""
                               : type ? ": "
                                      : " -> ",
                               type ? type : class);
    struct member_row row = {.name = strings_add(naming->names, name)};
    row.type = type ? strings_add(naming->names, type) : 0;
    return row;
}

static struct member_row row_for(struct row_naming *naming, uint32_t edge) {
    const struct graph *graph = naming->graph;
    uint32_t target = graph->targets.items[edge];
    uint64_t key = map_key(graph->edge_members.items[edge], graph->classes.items[target]);
    uint32_t place = map_get(&naming->known_places, key);
    if (place && naming->known.items)
        return naming->known.items[place - 1];
    array_push(&naming->known, spell_row(naming, graph_member(graph, edge), target));
    map_put(&naming->known_places, key, (uint32_t)naming->known.count);
    return *array_last(&naming->known);
}

// The start of a lost structure is held by nothing that counts, nor is anything by a passing
// pointer if a lasting root reaches it.
static bool may_name(const struct row_naming *naming, uint32_t source, uint32_t target) {
    return !naming->rows[target].name && naming->paths->parents[target] != GRAPH_NONE &&
           naming->paths->reach[source] == naming->paths->reach[target];
}

// The name goes on to the rest of the container, the list or the tree.
static void name_structure(struct row_naming *naming, uint32_t first, struct member_row row) {
    const struct graph *graph = naming->graph;
    naming->rows[first] = row;
    array_push(&naming->pending, first);
    while (naming->pending.count) {
        uint32_t node = naming->pending.items[--naming->pending.count];
        for (uint32_t edge = graph->first_edges.items[node];
             edge < graph->first_edges.items[node + 1]; edge++) {
            uint32_t target = graph->targets.items[edge];
            if (!(is_link(graph, edge) || stays_in_structure(graph, node, edge)) ||
                !may_name(naming, node, target))
                continue;
            naming->rows[target] = row;
            array_push(&naming->pending, target);
        }
    }
}

static void name_targets(struct row_naming *naming, const uint32_t *order, bool of_containers) {
    const struct graph *graph = naming->graph;
    for (uint32_t i = 0; i < graph_node_count(graph); i++) {
        uint32_t node = order ? order[i] : i;
        for (uint32_t edge = graph->first_edges.items[node];
             edge < graph->first_edges.items[node + 1]; edge++) {
            const struct snapshot_label *member = graph_member(graph, edge);
            bool is_wanted =
                of_containers ? member && member->holding == HOLDS_STORAGE : is_pointer(member);
            if (is_wanted && may_name(naming, node, graph->targets.items[edge]))
                name_structure(naming, graph->targets.items[edge], row_for(naming, edge));
        }
    }
}

struct member_row *graph_member_rows(const struct graph *graph, const struct graph_paths *paths,
                                     struct strings *names) {
    struct row_naming naming = {.graph = graph,
                                .paths = paths,
                                .names = names,
                                .rows =
                                    memory_zeroed(graph_node_count(graph), sizeof *naming.rows)};
    // Storage belongs to its container, even if a pointer to an element is nearer to a root.
    if (graph->edge_members.count) {
        name_targets(&naming, NULL, true);
        name_targets(&naming, paths->order, false);
    }
    array_free(&naming.known);
    array_free(&naming.pending);
    map_free(&naming.known_places);
    return naming.rows;
}
