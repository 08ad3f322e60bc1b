// Fetches debug files from the servers that DEBUGINFOD_URLS names, through elfutils' client. That
// is loaded only when asked for, since it brings in curl and would slow every start.
#pragma once

#include "base/error.h"

bool debuginfod_check(struct error *err);

// A descriptor of the file in the client's cache, or -1.
int debuginfod_fetch(const char *build_id);
// The same for one of that build's source files, by the path in its debug information.
int debuginfod_fetch_source(const char *build_id, const char *path);

// Whether the servers have just let a request time out, which `err` then says. For a while after
// that they are not asked, since each module would wait as long.
bool debuginfod_is_down(struct error *err);
