// Takes groups down deep stacks together, so that a tree's cost follows its size.
//
// A recursion that allocates at each of n levels has n groups with n/2 frames on average, and
// moving each group through each of its frames would be quadratic. So the groups that start on a
// stack axis are sorted by their frames, in the axis's direction. Those that share their first
// frames are then a range of that order, which takes each step as one item. A binary search finds
// where a range parts, and running sums give each part's amount.
#pragma once

#include "analysis/tree/item.h"

struct range_member {
    struct group group;
    struct amount running_sum; // Of the members up to and with this one.
};

// Set the first two, which are borrowed; the rest starts as zeros.
struct stack_ranges {
    struct namer *namer;
    const struct axes *axes;

    ARRAY(struct range_member) members;
    item_array starting[MAX_AXES]; // Groups that have come to each axis, and are in no range yet.
    item_array pending;            // Ranges whose step is still to be found.
    item_array stepped;
};

void stack_ranges_free(struct stack_ranges *ranges);

// Whether the tally's stacks are so deep that sorting them is quicker than following each.
bool stack_ranges_pay_off(struct namer *namer, const struct axes *axes, const struct tally *tally);

// Gives the items after their next step, parted and joined as that needs. They are never more than
// their groups, and are valid until the next call.
const item_array *stack_ranges_step(struct stack_ranges *ranges, const struct item *items,
                                    size_t count);
