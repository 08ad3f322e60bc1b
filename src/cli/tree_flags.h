// Reads the flags that say how a tree groups blocks, and which part of it to give.
#pragma once

#include "cli/arguments.h"
#include "query/tree.h"

// `options` borrows the arguments, `axes` and `expanded`. The caller frees `expanded`.
bool tree_flags_read(const struct arguments *arguments, struct axes *axes, struct map *expanded,
                     struct tree_options *options, struct error *err);
