#include "export/page/snapshot_sieve.h"

#include "base/containers/radix_sort.h"
#include "trace/write/trim/sieve.h"

#include <string.h>

static const uint32_t GONE = UINT32_MAX;

static uint64_t source_of(const void *snapshot, uint32_t edge) {
    return ((const struct snapshot *)snapshot)->edges.items[edge].source;
}

// By node. The caller frees it.
static bool *find_reachable(const struct snapshot *snapshot) {
    size_t node_count = snapshot->blocks.count + snapshot->roots.count;
    // A node's edges are by_source[starts[node]] up to by_source[starts[node + 1]].
    CLEANUP(array_cleanup) u32_array by_source = {0}, waiting = {0};
    CLEANUP(memory_cleanup) uint32_t *starts = memory_zeroed(node_count + 1, sizeof *starts);
    array_each (edge, &snapshot->edges) {
        array_push(&by_source, (uint32_t)by_source.count);
        starts[edge->source + 1]++;
    }
    radix_sort_indices(&by_source, source_of, snapshot);
    for (size_t node = 0; node < node_count; node++)
        starts[node + 1] += starts[node];

    bool *is_reachable = memory_zeroed(node_count, sizeof(bool));
    for (size_t root = snapshot->blocks.count; root < node_count; root++)
        array_push(&waiting, (uint32_t)root);
    while (waiting.count) {
        uint32_t node = waiting.items[--waiting.count];
        if (is_reachable[node])
            continue;
        is_reachable[node] = true;
        for (uint32_t i = starts[node]; i < starts[node + 1] && i < by_source.count; i++)
            array_push(&waiting, snapshot->edges.items[by_source.items[i]].target);
    }
    return is_reachable;
}

// Gives each node its new number, or GONE. A root stays if it holds a block that does.
static void keep_nodes(struct snapshot *snapshot, const u64_array *births, uint32_t *numbers) {
    size_t block_count = snapshot->blocks.count, root_count = snapshot->roots.count;
    snapshot->blocks.count = snapshot->roots.count = 0;
    for (size_t node = 0; node < block_count; node++) {
        numbers[node] = GONE;
        if (births_find(births, snapshot->blocks.items[node].birth) == SIZE_MAX)
            continue;
        numbers[node] = (uint32_t)snapshot->blocks.count;
        snapshot->blocks.items[snapshot->blocks.count++] = snapshot->blocks.items[node];
    }
    CLEANUP(memory_cleanup) bool *holds_any = memory_zeroed(block_count + root_count, sizeof(bool));
    array_each (edge, &snapshot->edges)
        holds_any[edge->source] |= numbers[edge->target] != GONE;
    for (size_t root = 0; root < root_count; root++) {
        numbers[block_count + root] = GONE;
        if (!holds_any[block_count + root])
            continue;
        numbers[block_count + root] = (uint32_t)(snapshot->blocks.count + snapshot->roots.count);
        snapshot->roots.items[snapshot->roots.count++] = snapshot->roots.items[root];
    }
}

// `numbers` are by the old number, and 0 for a label that has not been met yet.
static uint32_t keep_label(struct snapshot *kept, const struct snapshot *old, uint32_t *numbers,
                           uint32_t label) {
    if (label && !numbers[label]) {
        array_push(&kept->labels, old->labels.items[label - 1]);
        numbers[label] = (uint32_t)kept->labels.count;
    }
    return numbers[label];
}

// The others would name the types and the members of blocks that have gone.
static void keep_used_labels(struct snapshot *snapshot) {
    struct snapshot old = {.labels = snapshot->labels};
    CLEANUP(memory_cleanup)
    uint32_t *numbers = memory_zeroed(old.labels.count + 1, sizeof *numbers);
    memset(&snapshot->labels, 0, sizeof snapshot->labels);
    array_each (block, &snapshot->blocks)
        block->label = keep_label(snapshot, &old, numbers, block->label);
    array_each (edge, &snapshot->edges)
        edge->label = keep_label(snapshot, &old, numbers, edge->label);
    array_free(&old.labels);
}

void snapshot_keep_blocks(struct snapshot *snapshot, const u64_array *births,
                          struct frame_id stand_in) {
    CLEANUP(memory_cleanup) bool *is_reachable = find_reachable(snapshot);
    CLEANUP(memory_cleanup)
    uint32_t *numbers =
        memory_zeroed(snapshot->blocks.count + snapshot->roots.count, sizeof *numbers);
    keep_nodes(snapshot, births, numbers);

    uint32_t stand_in_node = (uint32_t)(snapshot->blocks.count + snapshot->roots.count);
    CLEANUP(memory_cleanup)
    bool *has_stand_in = memory_zeroed(snapshot->blocks.count, sizeof(bool));
    size_t kept = 0;
    bool needs_stand_in = false;
    array_each (edge, &snapshot->edges) {
        struct snapshot_edge renumbered = *edge;
        renumbered.source = numbers[edge->source];
        renumbered.target = numbers[edge->target];
        if (renumbered.target == GONE)
            continue;
        if (renumbered.source == GONE) {
            if (!is_reachable[edge->source] || has_stand_in[renumbered.target])
                continue;
            needs_stand_in = has_stand_in[renumbered.target] = true;
            renumbered =
                (struct snapshot_edge){.source = stand_in_node, .target = renumbered.target};
        }
        snapshot->edges.items[kept++] = renumbered;
    }
    snapshot->edges.count = kept;
    keep_used_labels(snapshot);
    if (needs_stand_in)
        array_push(&snapshot->roots,
                   (struct snapshot_root){.kind = ROOT_GLOBAL, .frame = stand_in});
}
