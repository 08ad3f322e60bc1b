// Watches for resident memory that no known heap explains, such as a private allocator's or an
// interpreter's, and notes it as something that the trace lacks. It starts as zeros.
#pragma once

#include "trace/write/builder.h"

struct outside_heaps {
    uint64_t readings;
    uint64_t resident_at_last_look;
    uint64_t most_live_bytes;
    uint64_t older_bytes; // Outside already when the trace began.
    uint64_t noted_bytes;
    struct range_map pools; // Mappings in which blocks have been seen.
};

void outside_heaps_free(struct outside_heaps *watch);

// Call it after the builder has got an RSS reading. `starts_late` says that the process had been
// running before its trace began.
void outside_heaps_update(struct outside_heaps *watch, struct builder *builder, bool starts_late);
