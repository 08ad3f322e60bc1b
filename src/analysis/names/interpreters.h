// An interpreter's native frames say nothing that its script frames do not say better, so they are
// hidden by default in a trace that has those.
#pragma once

#include "trace/model/catalog.h"

bool interpreters_has_python(const struct catalog *catalog);
// Whether the runtime made the heap, for Python's small objects.
bool interpreters_is_python_heap(const struct catalog *catalog, struct heap_id heap);
// Of a native frame. `function` may be empty.
bool interpreters_is_python_frame(const char *module_name, const char *function);
