// Reads a dump from a file that may be gzipped, or be a whole console log.
#pragma once

#include "analysis/objects/micropython/dump.h"
#include "base/os/source.h"

// Reads the source once and in order, and fills the empty graph. `number` counts the file's dumps
// from 1, and 0 takes the last.
struct dump *dump_read(struct source *source, uint64_t number, struct graph *graph,
                       struct error *err);
// The same, and appends the dump's own text, which reads as the file does but has none of a log's
// other lines.
struct dump *dump_read_and_copy(struct source *source, uint64_t number, struct graph *graph,
                                byte_array *copy, struct error *err);
