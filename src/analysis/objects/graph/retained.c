#include "analysis/objects/graph/retained.h"

#include "analysis/objects/graph/members.h"

struct row_state {
    uint64_t most_retained;
    uint32_t depth;
};

struct builder {
    const struct graph *graph;
    const struct graph_paths *paths;
    struct graph_tree tree;
    uint32_t *tree_names;             // By the graph's text id; 0 until it is first needed.
    uint32_t *rows;                   // By node.
    uint32_t *starts;                 // By node: where its shortest path starts.
    const struct member_row *members; // By node.
    ARRAY(struct row_state) states;
};

static uint32_t tree_name(struct builder *builder, uint32_t text) {
    if (!builder->tree_names[text])
        builder->tree_names[text] =
            strings_add(&builder->tree.names, strings_get(&builder->graph->texts, text));
    return builder->tree_names[text];
}

static uint32_t child(struct builder *builder, uint32_t parent, uint32_t name) {
    if (builder->states.items[parent].depth == RETAINED_MOST_DEPTH)
        parent = builder->tree.rows.items[parent].parent;
    uint32_t row = graph_tree_child(&builder->tree, parent, name);
    if (row == builder->states.count)
        array_push(&builder->states,
                   (struct row_state){.depth = builder->states.items[parent].depth + 1});
    return row;
}

static uint32_t top_row(struct builder *builder, const char *name) {
    return child(builder, GRAPH_TREE_ROOT, strings_add(&builder->tree.names, name));
}

// Joins the row of that name further up, if there is one.
static uint32_t member_child(struct builder *builder, uint32_t parent, uint32_t name) {
    uint32_t row = map_get(&builder->tree.children, map_key(parent, name));
    for (uint32_t above = parent; !row && above != GRAPH_TREE_ROOT;
         above = builder->tree.rows.items[above].parent)
        if (builder->tree.rows.items[above].name == name)
            row = above;
    return row ? row : child(builder, parent, name);
}

// Its dominator has a row already, since nodes come in the order of the dominator tree.
static uint32_t row_for(struct builder *builder, uint32_t node, uint32_t dominator) {
    const struct graph *graph = builder->graph;
    uint32_t own = node < graph->row_names.count ? graph->row_names.items[node] : 0;
    uint32_t name = builder->members[node].name;
    if (name && dominator != GRAPH_NONE && graph_is_object(graph, dominator))
        return member_child(builder, builder->rows[dominator], name);
    if (!name)
        name = tree_name(builder, own ? own : graph->classes.items[node]);
    if (dominator != GRAPH_NONE) {
        uint32_t above = builder->rows[dominator];
        bool joins =
            builder->tree.rows.items[above].name == name && graph_is_object(graph, dominator);
        return joins ? above : child(builder, above, name);
    }
    if (builder->paths->reach[node] == REACH_NONE)
        return child(builder, top_row(builder, "(unreachable)"), name);
    if (builder->starts[node] == node)
        return top_row(builder, graph_root_name(graph, node));
    uint32_t shared = top_row(builder, "(shared)"), start = builder->starts[node];
    // A block has no name of its own, so the nearest variable has to say what it is.
    if (!graph_is_object(graph, start))
        shared = child(builder, shared, tree_name(builder, graph->classes.items[start]));
    return child(builder, shared, name);
}

static void add_object(struct builder *builder, uint32_t object, uint64_t retained) {
    uint32_t index = builder->rows[object];
    graph_tree_add_object(&builder->tree, index, builder->graph->sizes.items[object]);
    struct graph_row *row = &builder->tree.rows.items[index];
    uint32_t type = graph_data_type(builder->graph, object);
    if (builder->members[object].name)
        row->type = builder->members[object].type;
    else if (type)
        row->type = tree_name(builder, type);
    uint64_t *most = &builder->states.items[index].most_retained;
    uint64_t address = builder->graph->addresses.items[object];
    if (!row->address || retained > *most || (retained == *most && address < row->address)) {
        row->address = address;
        row->block_id = graph_block_id(builder->graph, object);
        *most = retained;
    }
}

struct graph_tree graph_retained_tree(const struct graph *graph, const struct graph_paths *paths,
                                      const struct graph_dominators *dominators) {
    uint32_t count = graph_node_count(graph);
    CLEANUP(memory_cleanup)
    uint32_t *names = memory_zeroed(strings_count(&graph->texts), sizeof *names);
    CLEANUP(memory_cleanup) uint32_t *rows = memory_zeroed(count, sizeof *rows);
    CLEANUP(memory_cleanup) uint32_t *starts = memory_zeroed(count, sizeof *starts);
    struct builder builder = {.graph = graph,
                              .paths = paths,
                              .tree = graph_tree_create(),
                              .tree_names = names,
                              .rows = rows,
                              .starts = starts};
    CLEANUP(memory_cleanup)
    struct member_row *members = graph_member_rows(graph, paths, &builder.tree.names);
    builder.members = members;
    array_extend(&builder.states, 1);

    for (uint32_t i = 0; i < count; i++) {
        uint32_t node = paths->order[i], parent = paths->parents[node];
        starts[node] = parent == GRAPH_NONE ? node : starts[parent];
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t node = dominators->order[i];
        rows[node] = row_for(&builder, node, dominators->dominators[node]);
        if (graph_is_object(graph, node))
            add_object(&builder, node, dominators->retained[node]);
    }
    array_free(&builder.states);
    return builder.tree;
}
