// Finds a node's ancestor at any depth without walking there, in a tree whose nodes know only their
// parents. Node 0 is the root, and a parent has a lower number than its children.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct parent_links {
    size_t count; // Of nodes.
    uint32_t (*parent_of)(const void *context, uint32_t node);
    const void *context;
};

// A zeroed struct is ready. Each table is by node, and is made on first use.
struct ancestors {
    uint32_t *depth;
    uint32_t greatest_depth;
    uint32_t *jump; // An ancestor, chosen so that any other is a few jumps away.
};

void ancestors_free(struct ancestors *ancestors);

// The root's is 0.
uint32_t ancestors_depth(struct ancestors *ancestors, struct parent_links tree, uint32_t node);
uint32_t ancestors_greatest_depth(struct ancestors *ancestors, struct parent_links tree);

// The node itself if it lies no deeper.
uint32_t ancestors_at_depth(struct ancestors *ancestors, struct parent_links tree, uint32_t node,
                            uint32_t depth);
