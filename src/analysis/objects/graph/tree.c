#include "analysis/objects/graph/tree.h"

#include <string.h>

#define NO_ROW UINT32_MAX

struct graph_tree graph_tree_create(void) {
    struct graph_tree tree = {0};
    array_push(&tree.rows, (struct graph_row){.name = strings_add(&tree.names, "Everything")});
    return tree;
}

void graph_tree_free(struct graph_tree *tree) {
    strings_free(&tree->names);
    array_free(&tree->rows);
    map_free(&tree->children);
}

uint32_t graph_tree_child(struct graph_tree *tree, uint32_t parent, uint32_t name) {
    uint32_t row = map_get(&tree->children, map_key(parent, name));
    if (row)
        return row;
    row = (uint32_t)tree->rows.count;
    array_push(&tree->rows, (struct graph_row){.parent = parent, .name = name});
    map_put(&tree->children, map_key(parent, name), row);
    return row;
}

uint32_t graph_tree_child_called(struct graph_tree *tree, uint32_t parent, const char *name) {
    return graph_tree_child(tree, parent, strings_add(&tree->names, name));
}

void graph_tree_subtract(struct graph_tree *tree, const struct graph_tree *earlier) {
    CLEANUP(memory_cleanup) uint32_t *matches = memory_zeroed(earlier->rows.count, sizeof *matches);
    for (size_t i = 0; i < earlier->rows.count; i++) {
        const struct graph_row *row = &earlier->rows.items[i];
        if (i != GRAPH_TREE_ROOT)
            matches[i] = graph_tree_child_called(tree, matches[row->parent],
                                                 strings_get(&earlier->names, row->name));
        if (row->type)
            tree->rows.items[matches[i]].type =
                strings_add(&tree->names, strings_get(&earlier->names, row->type));
        tree->rows.items[matches[i]].self.bytes -= row->self.bytes;
        tree->rows.items[matches[i]].self.count -= row->self.count;
    }
    tree->is_signed = true;
}

struct subtree {
    struct graph_amount total;
    uint32_t first_child, next_sibling; // 0 for none. Rows that add up to nothing are left out.
};

struct pending {
    uint32_t row; // NO_ROW for "(other)".
    struct graph_tree_line line;
};

struct listing {
    const struct graph_tree *tree;
    struct graph_tree_options options;
    struct subtree *subtrees;
    double least_weight;
    u32_array children;
    ARRAY(struct pending) stack;
};

static void listing_free(struct listing *listing) {
    free(listing->subtrees);
    array_free(&listing->children);
    array_free(&listing->stack);
}

static void add_amount(struct graph_amount *sum, struct graph_amount amount) {
    sum->bytes += amount.bytes;
    sum->count += amount.count;
}

// A parent comes before its children, so going backwards finishes each row before its parent.
static struct subtree *find_subtrees(const struct graph_tree *tree) {
    struct subtree *subtrees = memory_zeroed(tree->rows.count, sizeof *subtrees);
    for (uint32_t row = (uint32_t)tree->rows.count; row--;) {
        struct subtree *subtree = &subtrees[row], *parent = &subtrees[tree->rows.items[row].parent];
        add_amount(&subtree->total, tree->rows.items[row].self);
        if (row == GRAPH_TREE_ROOT || (!subtree->total.bytes && !subtree->total.count))
            continue;
        add_amount(&parent->total, subtree->total);
        subtree->next_sibling = parent->first_child;
        parent->first_child = row;
    }
    return subtrees;
}

static const char *name_of(const struct listing *listing, uint32_t row) {
    return strings_get(&listing->tree->names, listing->tree->rows.items[row].name);
}

static uint64_t weight_of(const struct listing *listing, uint32_t row) {
    struct graph_amount total = listing->subtrees[row].total;
    uint64_t weight = listing->options.order == GRAPH_BY_COUNT ? total.count : total.bytes;
    return listing->tree->is_signed ? magnitude(weight) : weight;
}

static int compare_rows(const void *left, const void *right, void *context) {
    const struct listing *listing = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = listing->options.order == GRAPH_BY_NAME
                    ? 0
                    : compare_u64(weight_of(listing, b), weight_of(listing, a));
    return order ? order : strcmp(name_of(listing, a), name_of(listing, b));
}

static struct pending pending_row(const struct listing *listing, uint32_t row, uint32_t depth,
                                  bool is_last) {
    const struct graph_row *stored = &listing->tree->rows.items[row];
    const struct subtree *subtree = &listing->subtrees[row];
    bool is_small = (double)weight_of(listing, row) < listing->least_weight;
    bool is_cut = subtree->first_child && (is_small || depth >= listing->options.depth);
    return (struct pending){
        .row = row,
        .line = {.name = name_of(listing, row),
                 .type = stored->type ? strings_get(&listing->tree->names, stored->type) : NULL,
                 .total = subtree->total,
                 .self_bytes = is_cut ? subtree->total.bytes : stored->self.bytes,
                 .objects = stored->self.count,
                 .address = stored->address,
                 .block_id = stored->block_id,
                 .depth = depth,
                 .is_last = is_last,
                 .is_cut = is_cut}};
}

// Last child first, so that they come off the stack in order.
static void push_children(struct listing *listing, uint32_t parent, uint32_t depth) {
    u32_array *children = &listing->children;
    children->count = 0;
    for (uint32_t row = listing->subtrees[parent].first_child; row;
         row = listing->subtrees[row].next_sibling)
        array_push(children, row);
    if (children->count > 1)
        qsort_r(children->items, children->count, sizeof *children->items, compare_rows, listing);

    struct graph_tree_line other = {.name = "(other)", .depth = depth, .is_last = true};
    size_t kept = 0, small_count = 0;
    array_each (row, children)
        small_count += (double)weight_of(listing, *row) < listing->least_weight;
    array_each (row, children) {
        // One small row takes no more room than its "(other)" would.
        if ((!listing->options.top || kept < listing->options.top) &&
            ((double)weight_of(listing, *row) >= listing->least_weight || small_count == 1)) {
            children->items[kept++] = *row;
        } else {
            add_amount(&other.total, listing->subtrees[*row].total);
            other.objects += listing->tree->rows.items[*row].self.count;
            other.folded++;
        }
    }
    other.self_bytes = other.total.bytes;
    if (other.folded)
        array_push(&listing->stack, (struct pending){.row = NO_ROW, .line = other});
    for (size_t i = kept; i--;)
        array_push(&listing->stack,
                   pending_row(listing, children->items[i], depth, i + 1 == kept && !other.folded));
}

static uint32_t find_root(const struct listing *listing) {
    uint32_t row = GRAPH_TREE_ROOT;
    array_each (name, &listing->options.under) {
        row = listing->subtrees[row].first_child;
        while (row && strcmp(name_of(listing, row), *name) != 0)
            row = listing->subtrees[row].next_sibling;
        if (!row)
            return NO_ROW;
    }
    return row;
}

graph_tree_lines graph_tree_list(const struct graph_tree *tree, struct graph_tree_options options) {
    CLEANUP(listing_free)
    struct listing listing = {.tree = tree, .options = options, .subtrees = find_subtrees(tree)};
    graph_tree_lines lines = {0};
    uint32_t root = find_root(&listing);
    if (root == NO_ROW) { // Not an error: it may be there at another moment.
        array_push(&lines,
                   (struct graph_tree_line){.name = *array_last(&options.under), .is_last = true});
        return lines;
    }
    listing.least_weight = (double)weight_of(&listing, root) * options.least_share;
    array_push(&listing.stack, pending_row(&listing, root, 0, true));
    while (listing.stack.count) {
        struct pending next = listing.stack.items[--listing.stack.count];
        array_push(&lines, next.line);
        if (next.row != NO_ROW && !next.line.is_cut)
            push_children(&listing, next.row, next.line.depth + 1);
    }
    return lines;
}
