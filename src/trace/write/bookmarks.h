// Recent positions whose live blocks can still be listed while the run goes on. A zeroed set is
// empty.
//
// A forked child may ask, some time after the fork, for the blocks that were live then. Copying
// them at every fork would cost too much, since most children never ask. So only the position is
// kept. A block that was live there is either live still, or has died since: in the current span,
// whose buffer has it, or in an earlier one. Before a span is cleared, the dead blocks that some
// bookmark needs are copied here, and they are dropped with the last such bookmark.
#pragma once

#include "trace/write/span_buffer.h"

struct bookmarks {
    u64_array positions;           // In order; one may repeat.
    ARRAY(struct block_life) dead; // Of earlier spans, and live at one of them.
};

void bookmarks_free(struct bookmarks *bookmarks);

// Only of the present position.
void bookmarks_add(struct bookmarks *bookmarks, uint64_t position);
void bookmarks_remove(struct bookmarks *bookmarks, uint64_t position);

// Before the span is cleared.
void bookmarks_end_span(struct bookmarks *bookmarks, const struct span_buffer *span);

void bookmarks_each_live(const struct bookmarks *bookmarks, const struct live_table *live,
                         const struct span_buffer *span, uint64_t position,
                         void (*visit)(void *context, const struct block *block), void *context);
