// Trees and stacks as text.
#pragma once

#include "analysis/tree/tree.h"

// Unless the options set a limit, small nodes and the middles of long chains are left out, and
// counted. `is_whole` leaves out nothing.
void text_tree_print(struct namer *namer, const struct tally *tally, struct tree_options options,
                     bool is_whole);

// A function's name without its parameters and template arguments. The caller frees it.
char *text_brief_name(const char *function);

// A function and where it is, shortened to fit in `columns` if that is not 0.
// Returns how many columns it took.
size_t text_print_call(const char *function, const char *file, uint32_t line, size_t columns);

// The same for a tree's node, with what it allocated through. One that covers several lines says
// so.
size_t text_print_node(const struct tree_node *node, size_t columns);

// A line for each call, innermost first, up to `most` of them; 0 prints all.
void text_print_stack(struct namer *namer, struct stack_id stack, size_t most);

// Only the type of an asset with no extension has an empty name.
static inline const char *text_node_name(const char *name) {
    return *name ? name : "(no extension)";
}
