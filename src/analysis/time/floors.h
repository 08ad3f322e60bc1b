// The floor of each site's live bytes, in each of a few equal windows of time.
//
// A floor is the least that is live at any moment of the window. A block that is replaced, as by a
// realloc, makes no dip. Over a long range, following every operation would take seconds. There the
// floor is what is live at the end of one span, the one that leaves the lowest total.
#pragma once

#include "analysis/select/selection.h"
#include "trace/model/moment.h"

enum { FLOOR_WINDOWS = 20, FLOORS_MOST_EXACT_OPERATIONS = 1 << 21 };

struct site_floors {
    struct amount in_window[FLOOR_WINDOWS + 1]; // The last is what is live at the very end.
};

// Most sites keep one floor for long, so only the changes are stored.
struct floor_change {
    struct amount floor;
    uint32_t window;
    uint32_t previous; // Of the same site: 1 + an index, or 0.
};

// Set the range, and `is_exact` to follow every operation. The rest starts as zeros.
struct floors {
    struct moment from, to;
    bool is_exact;

    ARRAY(struct floor_change) changes;
    u32_array last_change; // By site: 1 + an index, or 0.
};

void floors_free(struct floors *floors);
bool floors_find(struct floors *floors, const struct trace *trace,
                 const struct selection *selection, struct error *err);

struct site_floors floors_of_site(const struct floors *floors, struct site_id site);
uint64_t floors_window_start_ns(const struct floors *floors, size_t window);
