// Shares a tally out among the lines of own code that hold most of it.
//
// A line alone is not always enough: a program's own constructor or container may allocate for
// many callers. So a line that holds much of the whole also gives the ways in which it was reached.
#pragma once

#include "analysis/tree/tree.h"

enum { HOT_PATH_MOST_CALLS = 6, HOT_SPOT_MOST_PARTS = 3 };

// Calls from the inside outwards. All of the amount went through each of them.
struct hot_path {
    struct amount amount;
    struct tree_node calls[HOT_PATH_MOST_CALLS]; // Their texts last as long as the namer.
    size_t count;
};

struct hot_spot {
    struct hot_path line; // The allocating line, and the callers that all of its blocks share.
    struct hot_path parts[HOT_SPOT_MOST_PARTS]; // The main ways on from there.
    size_t part_count;
};

struct hot_spots {
    ARRAY(struct hot_spot) spots; // Heaviest first.
    struct amount rest;           // With the spots, it makes up the whole.
    size_t rest_lines;
};

// `top` is how many spots to keep; 0 keeps all.
void hot_spots_find(struct hot_spots *found, struct namer *namer, const struct tally *tally,
                    enum tree_order order, uint64_t top);
void hot_spots_free(struct hot_spots *found);
