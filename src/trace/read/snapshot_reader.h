// Reads one of a trace's snapshots into memory.
#pragma once

#include "trace/model/snapshot.h"
#include "trace/read/contents.h"

// The ids and nodes that it reads are in range. Call snapshot_free() whatever this returns.
bool snapshot_read(struct snapshot *snapshot, const struct trace *trace,
                   const struct snapshot_entry *entry, struct error *err);
// Without its roots and edges.
bool snapshot_read_blocks(struct snapshot *snapshot, const struct trace *trace,
                          const struct snapshot_entry *entry, struct error *err);
