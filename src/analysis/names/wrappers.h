// Tells thin wrappers of an allocator, such as `xmalloc`, from the code that wants the memory.
//
// A name alone is not enough: `test_realloc` and `big_alloc` may well be the guilty functions. So
// unless a name can mean nothing else, the trace must show the function being used as an allocator
// is: from several lines, or from another function with such a name.
#pragma once

#include "trace/model/catalog.h"

// A zeroed struct is ready.
struct wrappers {
    ARRAY(struct function_callers) callers; // By a function's text. Made on first use.
};

void wrappers_free(struct wrappers *wrappers);

bool wrappers_include(struct wrappers *wrappers, const struct catalog *catalog,
                      struct text_id function);

// A part of a trace may have only one of a wrapper's callers, and would then blame the wrapper. So
// before one is written, this puts the wrappers that are known by their callers into a property.
// It names none outside the stacks of `sites` (by id, or NULL for all), and none that is `hidden`.
void wrappers_note_for_part(struct catalog *catalog, const bool *sites, const text_array *hidden);
