// Reads a dump from a file that may be gzipped, or be a whole console log.
#pragma once

#include "analysis/objects/micropython/dump.h"
#include "base/os/source.h"

// Reads the source once and in order, and fills the empty graph. `number` counts the file's dumps
// from 1, and 0 takes the last.
struct dump *dump_read(struct source *source, uint64_t number, struct graph *graph,
                       struct error *err);
