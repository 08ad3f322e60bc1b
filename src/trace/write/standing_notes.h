// The notes that are still in force, such as the load of a module that is still loaded, or a gap
// that may have hidden a free. A file that starts in the middle of a run begins with them.
// A zeroed set is empty.
#pragma once

#include "base/containers/string_table.h"
#include "trace/model/model.h"
#include "trace/model/range_state.h"

struct standing_notes {
    ARRAY(struct note) notes; // In order, with kind 0 for those that have ended. No texts.
    struct map places;        // What a note is about -> 1 + its index.
    struct note gap;          // All gaps so far, as one.
    struct strings warnings;
    u32_array warned_modules; // One for each warning.
    struct range_state ranges;
};

void standing_notes_free(struct standing_notes *standing);
void standing_notes_update(struct standing_notes *standing, const struct note *note);
void standing_notes_each(const struct standing_notes *standing,
                         void (*visit)(void *context, const struct note *note), void *context);
