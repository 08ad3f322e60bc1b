// A tree of named rows that objects are added up in: what `retained` and `diff` print.
#pragma once

#include "base/containers/string_table.h"

struct graph_amount {
    uint64_t bytes, count;
};

struct graph_row {
    uint32_t parent, name; // A parent comes before its children.
    uint32_t type;         // Of the member that it is named after, among the names; or 0.
    struct graph_amount self;
    uint64_t address, block_id; // Of the object in it that retains most; 0 if none is known.
};

enum { GRAPH_TREE_ROOT = 0 };

// Start with graph_tree_create(). A difference is kept wrapping, as everywhere.
struct graph_tree {
    struct strings names;
    ARRAY(struct graph_row) rows;
    struct map children;
    bool is_signed;
};

struct graph_tree graph_tree_create(void);
void graph_tree_free(struct graph_tree *tree);

// Makes the row if it is new. `name` is an id in the tree's names.
uint32_t graph_tree_child(struct graph_tree *tree, uint32_t parent, uint32_t name);
uint32_t graph_tree_child_called(struct graph_tree *tree, uint32_t parent, const char *name);

static inline void graph_tree_add_object(struct graph_tree *tree, uint32_t row, uint64_t bytes) {
    tree->rows.items[row].self.bytes += bytes;
    tree->rows.items[row].self.count++;
}

// Rows are matched by their names from the root down.
void graph_tree_subtract(struct graph_tree *tree, const struct graph_tree *earlier);

enum graph_order { GRAPH_BY_BYTES, GRAPH_BY_COUNT, GRAPH_BY_NAME };

struct graph_tree_options {
    enum graph_order order;
    // Children past these limits are folded into one called "(other)". 0 sets no limit.
    uint64_t top;
    double least_share; // Of the row that is taken as the root.
    uint64_t depth;     // UINT64_MAX for all. Deeper rows count as their ancestor's own.
    text_array under;   // Names from the root down, to the row to take as the root. Borrowed.
};

struct graph_tree_line {
    const char *name;
    const char *type; // NULL unless it is a member whose type is known.
    struct graph_amount total;
    uint64_t self_bytes;
    uint64_t objects; // Merged into this very row.
    uint64_t address, block_id;
    uint32_t depth;
    uint32_t folded; // For "(other)": how many rows it stands for.
    bool is_last;    // Among its siblings.
    bool is_cut;     // It has children, but is too small or lies at the greatest depth.
};

typedef ARRAY(struct graph_tree_line) graph_tree_lines;

// The rows to show, each followed by its children. Names are borrowed from the tree and the
// options. The caller frees the array.
graph_tree_lines graph_tree_list(const struct graph_tree *tree, struct graph_tree_options options);
