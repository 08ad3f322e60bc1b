// The busiest places of a tally, one to a line, each with the callers behind most of it.
#pragma once

#include "cli/text/tree.h"

// `top` is how many; 0 prints all.
void text_sites_print(struct namer *namer, const struct tally *tally, enum tree_order order,
                      uint64_t top);
