// Adds up selected blocks into groups that are alike in all that the axes look at.
#pragma once

#include "analysis/select/selection.h"

struct group {
    struct group_key key;
    struct amount amount;
};

// Set `keys`; the rest starts as zeros.
struct tally {
    unsigned keys;
    bool is_signed;
    ARRAY(struct group) groups;
    struct map places; // Of the first groups. It catches up when a group has to be found.
};

void tally_free(struct tally *tally);

bool tally_add(struct tally *tally, const struct trace *trace, const struct selection *selection,
               struct error *err);
bool tally_subtract(struct tally *tally, const struct trace *trace,
                    const struct selection *selection, struct error *err);

// All have the same keys.
struct made_tallies {
    struct tally *all, *temporary, *regrown;
};

// Adds the selected blocks, and those of them that are temporary, and regrown, with one pass over
// the index where that can answer. The selection must not ask for either kind itself.
bool tally_add_made(struct made_tallies tallies, const struct trace *trace,
                    const struct selection *selection, struct error *err);

void tally_add_group(struct tally *tally, struct group_key key, struct amount amount);

struct amount tally_total(const struct tally *tally);
