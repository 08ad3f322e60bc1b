// Reads the flags that say how a tree groups blocks, and which part of it to give.
#pragma once

#include "analysis/tree/tree.h"
#include "cli/arguments.h"

// `options` borrows the arguments, `axes` and `expanded`. The caller frees `expanded`.
bool tree_flags_read(const struct arguments *arguments, struct axes *axes, struct map *expanded,
                     struct tree_options *options, struct error *err);
