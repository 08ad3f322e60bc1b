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

struct site_state {
    struct amount live;
    uint32_t change; // 1 + its index in this span's changes, or 0.
};

struct site_writer {
    ARRAY(struct site_state) sites;
    ARRAY(struct site_change) changes;
    size_t live_sites;
    uint64_t replay_cost; // In rows, since the last totals.
    u64_array order, scratch;
};

void site_writer_free(struct site_writer *writer);

struct site_change *site_writer_first_change(struct site_writer *writer, uint32_t site);

static inline struct site_change *site_writer_change(struct site_writer *writer, uint32_t site) {
    uint32_t change = site < writer->sites.count ? writer->sites.items[site].change : 0;
    return change ? &writer->changes.items[change - 1] : site_writer_first_change(writer, site);
}

// Ends a span. The first one's changes are the blocks that the file starts with.
void site_writer_put(struct site_writer *writer, struct chunk_writer *file);
