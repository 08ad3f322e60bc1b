// A tree of objects as the flags ask for it: --json, --top, --depth, --under and --sort.
#pragma once

#include "analysis/objects/graph/tree.h"
#include "cli/arguments.h"

struct tree_request {
    struct graph_tree_options options;
    bool is_json;
    bool chooses_limits; // For text, when the user has set none.
};

bool tree_request_read(struct tree_request *request, const struct arguments *arguments,
                       struct error *err);

// `heading` is for text, and may hold anything.
void graph_tree_print(const struct graph_tree *tree, const struct tree_request *request,
                      const char *heading);
