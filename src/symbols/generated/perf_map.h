// Follows the file in which a process names the code that it generates: /tmp/perf-PID.map, as that
// process sees it. Its lines have no times, so their order among events comes from when they are
// read. A JIT compiler writes a line before the code runs.
#pragma once

#include "symbols/generated/perf_map_line.h"

#include <sys/types.h>

enum { PERF_MAP_MOST_LINE_BYTES = 8000 }; // A longer line is passed over.

struct perf_map;

// While the process is there. NULL if its /tmp cannot be reached.
struct perf_map *perf_map_create(pid_t pid);
void perf_map_destroy(struct perf_map *map);

typedef void perf_map_visitor(void *context, const struct perf_map_line *line);

// Gives the whole lines that are new since the last call. It works after the process has ended too.
void perf_map_read(struct perf_map *map, perf_map_visitor *visit, void *context);
