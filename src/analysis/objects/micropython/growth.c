#include "analysis/objects/micropython/growth.h"

#include "analysis/objects/graph/paths.h"
#include "analysis/objects/micropython/link/details.h"

// Keeps a linked list from making a holder of each of its links.
enum { MOST_ATTRIBUTES = 3 };

struct holder {
    uint32_t name;            // In the tree's names.
    uint32_t attributes_left; // That may yet be added to it.
};

static struct holder holder_of(const struct dump *dump, const struct graph_paths *paths,
                               uint32_t object, const struct holder *holders,
                               struct strings *names) {
    const struct graph *graph = dump->graph;
    uint32_t parent = paths->parents[object];
    if (dump->is_namespace[object])
        return (struct holder){.name = strings_add(names, graph_name(graph, object)),
                               .attributes_left = MOST_ATTRIBUTES};
    if (parent == GRAPH_NONE) {
        const char *root = graph_root_name(graph, object);
        return (struct holder){.name = strings_add(names, root ? root : "(unreachable)")};
    }
    struct holder above = holders[parent];
    uint32_t attribute = dump_attribute_of_edge(dump, paths->edges[object]);
    if (!above.attributes_left)
        return above;
    if (!attribute) // A class's variables are in a dict of its own.
        return (struct holder){.name = above.name,
                               .attributes_left = dump->entries.items[parent].type == WORD_TYPE
                                                      ? above.attributes_left
                                                      : 0};
    CLEANUP(memory_cleanup)
    char *name = memory_format("%s.%s", strings_get(names, above.name), dump_text(dump, attribute));
    return (struct holder){.name = strings_add(names, name),
                           .attributes_left = above.attributes_left - 1};
}

struct graph_tree dump_group(const struct dump *dump, const enum dump_axis *axes,
                             size_t axis_count) {
    const struct graph *graph = dump->graph;
    struct graph_tree tree = graph_tree_create();
    CLEANUP(graph_paths_free) struct graph_paths paths;
    graph_paths_find(&paths, graph);
    CLEANUP(memory_cleanup)
    struct holder *holders = memory_zeroed(graph->object_count, sizeof *holders);
    for (uint32_t i = 0; i < graph->object_count; i++) {
        uint32_t object = paths.order[i], row = GRAPH_TREE_ROOT;
        holders[object] = holder_of(dump, &paths, object, holders, &tree.names);
        for (size_t axis = 0; axis < axis_count; axis++)
            row = axes[axis] == DUMP_BY_CLASS
                      ? graph_tree_child_called(&tree, row, graph_class(graph, object))
                      : graph_tree_child(&tree, row, holders[object].name);
        graph_tree_add_object(&tree, row, graph->sizes.items[object]);
        if (!tree.rows.items[row].address)
            tree.rows.items[row].address = graph->addresses.items[object];
    }
    return tree;
}
