// The busiest lines of own code in a tally, each with its callers.
#pragma once

#include "cli/text/tree.h"

// `top` is how many; 0 prints all.
void text_sites_print(struct namer *namer, const struct tally *tally, enum tree_order order,
                      uint64_t top);
