// How a forked child's thread gets its inheritance from its parent's. All under the family's mutex.
#pragma once

#include "ingest/records/inheritance.h"

struct image;

enum claim_state { CLAIM_HELD, CLAIM_WANTED, CLAIM_DROPPED, CLAIM_SETTLED };

// The parent frees one that is dropped, and the child one that is settled.
struct fork_claim {
    uint64_t number;
    enum claim_state state;
    struct image *parent;
    struct inheritance *inheritance;
};

// The caller holds the mutex.
void fork_claim_make(struct image *child, struct image *parent);

// For the child. NULL if its parent's recording is gone.
struct inheritance *fork_claim_take(struct image *child);
void fork_claim_drop(struct image *child);

// For the parent. Returns whether any fork may still be claimed.
bool fork_claims_serve(struct image *parent);
// It takes no more, and refuses those that it has.
void fork_claims_close(struct image *parent);
