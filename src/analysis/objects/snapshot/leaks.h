// The blocks that no root reaches in a snapshot.
#pragma once

#include "analysis/objects/snapshot/cycles.h"
#include "analysis/objects/snapshot/heap_graph.h"
#include "analysis/objects/snapshot/suppressions.h"

enum leak_kind {
    LEAK_DIRECT,     // No other leaked block leads to it; or it stands for a lost cycle.
    LEAK_INDIRECT,   // A direct one holds it.
    LEAK_SUPPRESSED, // A rule matches it, or a block that holds it.
    LEAK_KIND_COUNT,
};

// Set `all.keys`, and any of `births`; the rest starts as zeros.
struct leaks {
    struct tally all; // Direct and indirect.
    struct tally kinds[LEAK_KIND_COUNT];
    // Of each of those tallies: the blocks of nested heaps that lie in others of its blocks.
    struct amount nested_in_all, nested_in_kinds[LEAK_KIND_COUNT];
    struct map *births[LEAK_KIND_COUNT]; // Unless NULL, each gets those of its kind's blocks.
    struct suppressions program_rules;   // From its __lsan_default_suppressions().
    struct error program_rules_fault;    // Empty, or the line at which those stop.
    struct leaked_cycles cycles;         // Those that a direct leak stands for.
};

// Of the blocks in `filters`. The rules, which may be NULL, count their uses, and come before
// the program's own. Call leaks_free()
// whatever this returns.
bool leaks_find(struct leaks *leaks, const struct trace *trace, const struct snapshot_entry *entry,
                const struct selection *filters, struct suppressions *rules, struct error *err);
void leaks_free(struct leaks *leaks);
