// The per-site part of a file's index: what each span changed, and now and then the totals.
// Sites are the file's ids.
#pragma once

#include "base/containers/radix_sort.h"
#include "trace/model/model.h"
#include "trace/write/file/chunk_writer.h"

struct site_change {
    uint32_t site;
    struct amount live, made, temporary, regrown;
};

typedef ARRAY(struct site_change) site_change_array;

// With no branch, which could not be predicted.
static inline void amount_add_if(bool condition, struct amount *sum, struct amount weight) {
    sum->count += condition * weight.count;
    sum->bytes += condition * weight.bytes;
}

struct site_state {
    struct amount live;
    uint32_t change; // 1 + its index in this span's changes, or 0.
    uint32_t sum;    // The same in the sums.
};

struct site_writer {
    ARRAY(struct site_state) sites;
    site_change_array changes;
    // Of the latest spans' changes, so that a reader of the whole run need not read each span's.
    site_change_array sums;
    size_t summed_rows;
    size_t live_sites;
    uint64_t replay_cost; // In rows, since the last totals.
};

void site_writer_free(struct site_writer *writer);

struct site_change *site_writer_first_change(struct site_writer *writer, uint32_t site);

static inline struct site_change *site_writer_change(struct site_writer *writer, uint32_t site) {
    uint32_t change = site < writer->sites.count ? writer->sites.items[site].change : 0;
    return change ? &writer->changes.items[change - 1] : site_writer_first_change(writer, site);
}

// For changes that are gathered elsewhere, one for each site: the two halves of site_writer_put().
// The first needs no writer, and so may run on any thread.
void site_changes_put(const site_change_array *changes, struct chunk_writer *file);
void site_writer_apply(struct site_writer *writer, const site_change_array *changes,
                       struct chunk_writer *file);

// Ends a span. The first one's changes are the blocks that the file starts with.
void site_writer_put(struct site_writer *writer, struct chunk_writer *file);
