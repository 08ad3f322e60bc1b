// The object graph: what a MicroPython dump and a snapshot of a native heap both come down to.
//
// Nodes have dense ids. The objects come first, in address order; after them come the roots that
// are not objects, such as a global variable. A zeroed graph is empty. To fill one, add the
// objects, then roots and edges in any order, and call graph_finish().
#pragma once

#include "trace/model/snapshot.h"

#define GRAPH_NONE UINT32_MAX
// Labels of edges that retain, but are no references: from a container to its storage, and from a
// pool to one of its members.
#define GRAPH_OWNS UINT32_MAX
#define GRAPH_KEEPS (UINT32_MAX - 1)

static inline bool graph_label_is_reference(uint32_t label) {
    return label != GRAPH_OWNS && label != GRAPH_KEEPS;
}

// Sources refuse more nodes or edges than this.
enum { GRAPH_MOST_ITEMS = 2000000000 };

struct graph_root {
    uint32_t node, name;
    // Such as a stack. It holds only what no lasting root reaches, so that a passing pointer into a
    // global's structure does not take the structure from that global.
    bool is_transient;
};

// One line of what an object holds. Free it with graph_field_free().
struct graph_field {
    char *name;
    char *text;           // The value, if it is not an object; otherwise NULL.
    uint32_t key, target; // Objects, or GRAPH_NONE.
};

// For a source that knows more than pointers. Without it, an edge's label is the offset of the
// pointer, spelled `+0x18`, and an object's fields are its edges.
struct graph_details {
    // As it would follow its holder in a program: `.key`, `[3]`, or nothing. The caller frees it.
    char *(*spell_edge)(const void *source, uint32_t label);
    // Whether a program can name the object without saying how to reach it, as it can a module.
    bool (*is_namespace)(const void *source, uint32_t object);
    size_t (*field_count)(const void *source, uint32_t object);
    struct graph_field (*field)(const void *source, uint32_t object, size_t index);
};

struct graph {
    struct strings texts; // Every name and class below is an id in here.

    uint32_t object_count;
    u64_array addresses, sizes; // Of each node. A root that is no object has no size.
    u64_array block_ids;        // Of each object of a snapshot. A dump has none.
    u32_array classes;          // Of each node. For such a root, its name.

    // Each of these is empty, or has a text for each object; 0 stands for none.
    u32_array types;      // Coarser than the class: "instance".
    u32_array names;      // What the program calls it.
    u32_array previews;   // Its text.
    u32_array data_types; // From debug information.
    u32_array row_names;  // What the retained tree merges it by, in place of its class.
    // Empty, or all objects in the order in which backrefs are to be listed.
    u32_array listing_order;

    ARRAY(struct graph_root) roots; // Of two paths of one length, the earlier root's wins.
    struct map root_names;          // From a node to one more than its name.

    u32_array first_edges; // Node n's edges are those from first_edges[n] up to first_edges[n + 1].
    u32_array targets, labels;
    u32_array edge_sources; // Until graph_finish().
    // Empty, or for each edge 1 + a place in `members`, whose texts are the graph's, or 0.
    u32_array edge_members;
    ARRAY(struct snapshot_label) members;

    const struct graph_details *details; // May be NULL.
    const void *source;
};

void graph_free(struct graph *graph);

// In address order; an object that contains others goes before them. Returns its node.
uint32_t graph_add_object(struct graph *graph, uint64_t address, uint64_t size, uint32_t class);
// A root that is no object, after the last object. `address` may be 0. Returns its node.
uint32_t graph_add_root(struct graph *graph, uint32_t name, uint64_t address, bool is_transient);
void graph_make_root(struct graph *graph, uint32_t object, uint32_t name);
// Fastest in order of `from`. One node's edges keep their order.
void graph_add_edge(struct graph *graph, uint32_t from, uint32_t to, uint32_t label);
void graph_finish(struct graph *graph);

static inline uint32_t graph_node_count(const struct graph *graph) {
    return (uint32_t)graph->classes.count;
}

static inline bool graph_is_object(const struct graph *graph, uint32_t node) {
    return node < graph->object_count;
}

// The innermost object that starts at the address or contains it, or GRAPH_NONE. For a user's
// question: a miss may look at every object.
uint32_t graph_object_at(const struct graph *graph, uint64_t address);

// The outermost object that starts where this one does.
uint32_t graph_outermost_at(const struct graph *graph, uint32_t object);

// 0 for a node that has none.
static inline uint64_t graph_block_id(const struct graph *graph, uint32_t node) {
    return node < graph->block_ids.count ? graph->block_ids.items[node] : 0;
}

// NULL if the edge is no known member.
static inline const struct snapshot_label *graph_member(const struct graph *graph, uint32_t edge) {
    uint32_t number = edge < graph->edge_members.count ? graph->edge_members.items[edge] : 0;
    return number ? &graph->members.items[number - 1] : NULL;
}

// An id, or 0 if it is unknown.
static inline uint32_t graph_data_type(const struct graph *graph, uint32_t node) {
    return node < graph->data_types.count ? graph->data_types.items[node] : 0;
}

const char *graph_class(const struct graph *graph, uint32_t node);
// The id of the type, which is the class if the source has no types.
uint32_t graph_type_id(const struct graph *graph, uint32_t node);
// These are NULL for a node that has none.
const char *graph_name(const struct graph *graph, uint32_t node);
const char *graph_preview(const struct graph *graph, uint32_t node);
const char *graph_root_name(const struct graph *graph, uint32_t node);

// The caller frees it.
char *graph_spell_edge(const struct graph *graph, uint32_t edge);

size_t graph_field_count(const struct graph *graph, uint32_t object);
struct graph_field graph_field(const struct graph *graph, uint32_t object, size_t index);
void graph_field_free(struct graph_field *field);
