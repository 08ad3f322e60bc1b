// A part of a tree, as a test of blocks: those under one node, or with a text in their path.
#pragma once

#include "analysis/tree/path.h"

// Whether something has the text that is searched for. It is worked out when first needed.
enum match_state { MATCH_UNKNOWN, MATCH_NO, MATCH_YES };

// Set the first four, which are borrowed; the rest starts as zeros. One thread at a time.
struct branch {
    struct namer *namer;
    const struct axes *axes;
    text_array under;  // Names from the root down. The last may be "FILE:LINE" of the one before.
    const char *match; // In any letter case; NULL for all.

    u32_array label_under;        // By depth, once it has been met.
    ARRAY(uint8_t) label_matches; // By label: an enum match_state.
    ARRAY(uint8_t) place_matches; // Likewise, by a call's location.
    ARRAY(uint8_t) stack_matches; // Likewise, by stack.
    struct branch_verdict *verdicts;
    bool *sites;
};

void branch_free(struct branch *branch);

// A search also looks at the path of a block's asset. Returns KEY_SCOPE if any has the text.
unsigned branch_keys_to_search(const struct catalog *catalog, const char *match);

// The key must cover the axes.
bool branch_holds(struct branch *branch, struct group_key key);

// Leaves only the branch's blocks in the selection, which then borrows from it.
void branch_narrow(struct branch *branch, struct selection *selection);

// Whether `given` is the name, as it is or as JSON shows it.
bool branch_name_is(const char *name, const char *given);

// A node's id: 32-bit FNV-1a over the names of its path as JSON shows them, each with its NUL.
#define BRANCH_ROOT_ID UINT32_C(0x811c9dc5)
uint32_t branch_child_id(uint32_t parent, const char *name);
