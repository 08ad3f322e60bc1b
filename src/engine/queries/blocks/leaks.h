// `leaks`, and what `report` shares with it.
#pragma once

#include "analysis/objects/snapshot/former_holders.h"
#include "analysis/objects/snapshot/leaks.h"
#include "engine/answer.h"

struct leaks_answer {
    const struct snapshot_entry *snapshot;
    struct suppressions rules; // Of --suppressions.
    struct leaks leaks;
    struct former_holders former_holders; // Only `leaks` finds these.
    bool has_kind;                        // Only the leaks of `kind` are asked for.
    enum leak_kind kind;
};

extern const struct query LEAKS_QUERY;

// In the snapshot that `found` has, by the keys that its leaks have. Warns of gaps.
bool leaks_answer_find(struct leaks_answer *found, struct answer *answer, struct error *err);
void leaks_answer_free(struct leaks_answer *found);
