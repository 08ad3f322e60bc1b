// Snapshots as chunks of a trace.
#pragma once

#include "trace/model/snapshot.h"
#include "trace/read/trace.h"
#include "trace/write/file/definition_writer.h"

void snapshot_write(const struct snapshot *snapshot, struct definition_writer *definitions,
                    struct chunk_writer *file);

// The ids and nodes that it reads are in range. Call snapshot_free() whatever this returns.
bool snapshot_read(struct snapshot *snapshot, const struct trace *trace,
                   const struct snapshot_entry *entry, struct error *err);
