// Writes a snapshot as three tables: its blocks, its roots and its edges.
#pragma once

#include "trace/model/snapshot.h"
#include "trace/write/file/definition_writer.h"

void snapshot_write(const struct snapshot *snapshot, struct definition_writer *definitions,
                    struct chunk_writer *file);
