// The retained tree: the dominator tree, with alike objects merged.
//
// Siblings of one name or class are one row, and an object that is called what its dominator is
// joins that one's row, so a cache's entries are one row and so is a linked list. Where members are
// known, they name the rows, and a type that holds more of its own kind is one row at any depth.
#pragma once

#include "analysis/objects/graph/dominators.h"
#include "analysis/objects/graph/tree.h"

// Whatever lies deeper is listed at this depth, so that readers of the JSON may recurse.
enum { RETAINED_MOST_DEPTH = 64 };

struct graph_tree graph_retained_tree(const struct graph *graph, const struct graph_paths *paths,
                                      const struct graph_dominators *dominators);
