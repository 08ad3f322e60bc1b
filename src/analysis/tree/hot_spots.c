#include "analysis/tree/hot_spots.h"

enum { MOST_CALLERS = 16 };

// A path is split when it holds over half of the whole, into callers of which the largest has at
// least a tenth of it, provided that it forks further out: no caller has nine tenths.
static const double SPLIT_SHARE = 0.5, LEAST_CALLER_SHARE = 0.1, UNFORKED_SHARE = 0.9;

struct search {
    struct hot_spots *found;
    enum tree_order order;
    size_t latest;
};

void hot_spots_free(struct hot_spots *found) {
    array_free(&found->nodes);
    array_free(&found->spots);
}

static double weight(const struct search *search, size_t index) {
    struct amount amount = search->found->nodes.items[index].node.amount;
    return (double)(search->order == ORDER_BY_COUNT ? amount.count : amount.bytes);
}

static void enter(void *context, const struct tree_node *node) {
    struct search *search = context;
    struct hot_spots *found = search->found;
    size_t index = found->nodes.count, callee = search->latest;
    array_push(&found->nodes,
               (struct caller_node){
                   .node = *node, .callee = callee, .main_caller = 0, .is_split = index == 0});
    search->latest = index;
    // Children come heaviest first, so only the first can make its parent split.
    if (index != callee + 1 || node->folded)
        return;
    struct caller_node *parent = &found->nodes.items[callee];
    if (2 * weight(search, index) >= weight(search, callee))
        parent->main_caller = index;
    parent->is_split |= found->nodes.items[parent->callee].is_split &&
                        parent->node.self.count == 0 &&
                        weight(search, callee) > SPLIT_SHARE * weight(search, 0) &&
                        weight(search, index) >= LEAST_CALLER_SHARE * weight(search, callee);
}

static void leave(void *context) {
    struct search *search = context;
    size_t index = search->latest;
    struct caller_node *caller = &search->found->nodes.items[index];
    if (index && caller->is_split && !caller[1].is_split &&
        weight(search, index + 1) >= UNFORKED_SHARE * weight(search, index))
        caller->is_split = false;
    search->latest = caller->callee;
}

static int compare_spots(const void *left, const void *right, void *search) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    double difference = weight(search, b) - weight(search, a);
    return difference != 0 ? (difference > 0) - (difference < 0) : compare_u64(a, b);
}

void hot_spots_find(struct hot_spots *found, struct namer *namer, const struct tally *tally,
                    enum tree_order order, uint64_t top) {
    static const struct axes callers = {.items = {{.kind = AXIS_CALLERS}}, .count = 1};
    *found = (struct hot_spots){.rest = tally_total(tally)};
    struct search search = {.found = found, .order = order, .latest = 0};
    // A share this small cannot be among a few spots, unless there are hardly any others.
    double least_share = top ? 1e-3 / (double)top : 0;
    tree_walk(namer, tally,
              (struct tree_options){.axes = &callers,
                                    .order = order,
                                    .top = top,
                                    .least_share = least_share,
                                    .depth = MOST_CALLERS},
              (struct tree_visitor){.enter = enter, .leave = leave, .context = &search});
    for (size_t index = 1; index < found->nodes.count; index++) {
        const struct caller_node *caller = &found->nodes.items[index];
        if (!caller->is_split && !caller->node.folded &&
            found->nodes.items[caller->callee].is_split)
            array_push(&found->spots, index);
    }
    if (found->spots.count)
        qsort_r(found->spots.items, found->spots.count, sizeof *found->spots.items, compare_spots,
                &search);
    if (top)
        found->spots.count = min_u64(top, found->spots.count);
    array_each (spot, &found->spots)
        amount_add(&found->rest, amount_negated(found->nodes.items[*spot].node.amount));
}
