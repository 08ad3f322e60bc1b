// Remembers how a trace's sites part ways along some axes, so that a tree of another moment costs
// one pass over its sites, and not one for each level. Bundles are split when first asked for.
#pragma once

#include "analysis/tree/path.h"

// Sites whose paths have had the same steps so far.
struct bundle {
    struct path_step step; // The last of those.
    uint32_t parent;
    uint32_t first_member, member_count;
    uint32_t first_child, child_count;
    // Of the tally that was last poured in. `gross` adds up the magnitudes.
    struct amount net, gross;
};

// A zeroed one is empty. It serves one namer, on one thread at a time.
struct outline {
    struct axes axes;
    ARRAY(struct bundle) bundles; // The first holds all sites.
    struct outline_member *members;
    uint32_t *bundle_of_site; // The smallest so far.
    struct amount *amount_of_site;
    char *match;
    uint8_t *site_matches; // 0 until known; then 1 for no and 2 for yes.
    uint64_t last_use;
};

enum { OUTLINES_KEPT = 3 };

struct outlines {
    struct outline items[OUTLINES_KEPT];
    uint64_t uses;
};

void outlines_free(struct outlines *outlines);

// The outline of those axes, holding the tally's groups that have `match` in their path, or all if
// it is NULL. Returns NULL where none would help: for few groups, or for more than sites.
struct outline *outlines_pour(struct outlines *outlines, struct namer *namer,
                              const struct axes *axes, const struct tally *tally,
                              const char *match);

// Makes sure that the bundle has its children: one for each next step, the end of the path
// included.
void outline_split(struct outline *outline, struct namer *namer, uint32_t bundle);
