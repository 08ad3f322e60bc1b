#include "base/containers/ancestors.h"

#include "base/memory.h"

#include <stdlib.h>

void ancestors_free(struct ancestors *ancestors) {
    free(ancestors->depth);
    free(ancestors->jump);
}

static const uint32_t *depths(struct ancestors *ancestors, struct parent_links tree) {
    if (ancestors->depth)
        return ancestors->depth;
    uint32_t *depth = ancestors->depth = memory_zeroed(tree.count, sizeof *depth);
    for (uint32_t node = 1; node < tree.count; node++) {
        depth[node] = depth[tree.parent_of(tree.context, node)] + 1;
        if (depth[node] > ancestors->greatest_depth)
            ancestors->greatest_depth = depth[node];
    }
    return depth;
}

uint32_t ancestors_depth(struct ancestors *ancestors, struct parent_links tree, uint32_t node) {
    return depths(ancestors, tree)[node];
}

uint32_t ancestors_greatest_depth(struct ancestors *ancestors, struct parent_links tree) {
    depths(ancestors, tree);
    return ancestors->greatest_depth;
}

// Skew-binary jump pointers: where the parent's next two jumps are equally long, a node takes both
// at once, and otherwise it jumps to its parent. Any depth is then a logarithmic number of moves
// away.
static const uint32_t *jumps(struct ancestors *ancestors, struct parent_links tree) {
    if (ancestors->jump)
        return ancestors->jump;
    const uint32_t *depth = depths(ancestors, tree);
    uint32_t *jump = ancestors->jump = memory_zeroed(tree.count, sizeof *jump);
    for (uint32_t node = 1; node < tree.count; node++) {
        uint32_t parent = tree.parent_of(tree.context, node);
        uint32_t once = jump[parent], twice = jump[once];
        jump[node] = depth[parent] - depth[once] == depth[once] - depth[twice] ? twice : parent;
    }
    return jump;
}

uint32_t ancestors_at_depth(struct ancestors *ancestors, struct parent_links tree, uint32_t node,
                            uint32_t depth) {
    const uint32_t *jump = jumps(ancestors, tree), *depth_of = depths(ancestors, tree);
    while (depth_of[node] > depth)
        node = depth_of[jump[node]] >= depth ? jump[node] : tree.parent_of(tree.context, node);
    return node;
}
