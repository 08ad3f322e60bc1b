// The type of any block of a trace, as far as it can be known.
//
// A block that a snapshot has a type for has that. Any other has its site's, if the site's blocks
// in the snapshots all have one type, or if the name of its allocator says it.
#pragma once

#include "trace/read/contents.h"

// Reads the snapshots, unless that has been done. It adds texts to the catalog, so no other thread
// may be using the trace.
bool block_types_load(const struct trace *trace, struct error *err);

// The name of its type, or none. After block_types_load(), on any thread.
struct text_id block_types_find(const struct trace *trace, uint64_t birth, struct site_id site,
                                uint64_t size);

// For one block at a time: it loads the types if need be. NULL if it is unknown.
const char *block_type_name(const struct trace *trace, const struct block *block);
