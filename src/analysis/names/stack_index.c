#include "analysis/names/stack_index.h"

#include "base/containers/radix_sort.h"

void stack_index_free(struct stack_index *index) {
    ancestors_free(&index->ancestors);
    free(index->callers_rank);
}

static uint32_t parent_of(const void *catalog, uint32_t stack) {
    return catalog_stack(catalog, (struct stack_id){stack})->parent.value;
}

static struct parent_links tree_of(const struct catalog *catalog) {
    return (struct parent_links){
        .count = catalog->stacks.count, .parent_of = parent_of, .context = catalog};
}

uint32_t stack_index_depth(struct stack_index *index, const struct catalog *catalog,
                           struct stack_id stack) {
    return ancestors_depth(&index->ancestors, tree_of(catalog), stack.value);
}

uint32_t stack_index_greatest_depth(struct stack_index *index, const struct catalog *catalog) {
    return ancestors_greatest_depth(&index->ancestors, tree_of(catalog));
}

struct stack_id stack_index_outer_part(struct stack_index *index, const struct catalog *catalog,
                                       struct stack_id stack, uint32_t depth) {
    return (struct stack_id){
        ancestors_at_depth(&index->ancestors, tree_of(catalog), stack.value, depth)};
}

static uint64_t key_at(const void *keys, uint32_t stack) {
    return ((const uint64_t *)keys)[stack];
}

// Prefix doubling, as for a suffix array. While `rank` orders the stacks by their n innermost
// frames and `rest` is what lies outside those, the pair of a stack's rank and its rest's orders
// them by 2n. The empty stack keeps rank 0, so a stack comes before those that go on from it.
static uint32_t *rank_by_callers(const struct catalog *catalog, uint32_t greatest_depth) {
    size_t count = catalog->stacks.count;
    uint32_t *rank = memory_zeroed(count, sizeof *rank);
    CLEANUP(memory_cleanup) uint32_t *rest = memory_zeroed(count, sizeof *rest);
    CLEANUP(memory_cleanup) uint64_t *keys = memory_zeroed(count, sizeof *keys);
    CLEANUP(array_cleanup) u32_array order = {0};
    for (uint32_t stack = 1; stack < count; stack++) {
        rank[stack] = catalog->stacks.items[stack].frame.value + 1;
        rest[stack] = catalog->stacks.items[stack].parent.value;
        array_push(&order, stack);
    }
    for (uint32_t frames = 1; frames < greatest_depth; frames *= 2) {
        for (size_t stack = count - 1; stack > 0; stack--) {
            keys[stack] = (uint64_t)rank[stack] << 32 | rank[rest[stack]];
            rest[stack] = rest[rest[stack]];
        }
        radix_sort_indices(&order, key_at, keys);
        uint32_t previous = 0;
        array_each (stack, &order) {
            rank[*stack] = rank[previous] + (keys[*stack] != keys[previous]);
            previous = *stack;
        }
    }
    return rank;
}

uint32_t stack_index_callers_rank(struct stack_index *index, const struct catalog *catalog,
                                  struct stack_id stack) {
    if (!index->callers_rank)
        index->callers_rank = rank_by_callers(catalog, stack_index_greatest_depth(index, catalog));
    return index->callers_rank[stack.value];
}
