// What `objects`, `why` and `retained` open their first operand into: a MicroPython dump, or a
// snapshot in a trace, told apart by content.
#pragma once

#include "analysis/objects/graph/graph.h"
#include "analysis/objects/micropython/dump.h"
#include "analysis/objects/snapshot/heap_graph.h"
#include "engine/answer.h"

// It starts as zeros, and must not move while it is open.
struct graph_source {
    struct graph graph;
    char *title;       // Follows "Objects in": "the snapshot at 1.5s".
    struct dump *dump; // NULL for a trace.
    byte_array text;   // With --html: the dump's own.
    bool is_cached;    // The dump and the graph's contents are the session's.

    const struct view *view; // NULL for a dump.
    const struct snapshot_entry *snapshot;
    struct heap_graph heap; // Which block each object is.
};

// `time` is the text of --at or --since, or NULL. Call graph_source_close() whatever these return.
bool graph_source_open(struct graph_source *source, struct answer *answer, const char *time,
                       struct error *err);
// `choice` is the text of --dump, or NULL.
bool graph_source_open_dump(struct graph_source *source, struct answer *answer, const char *name,
                            const char *choice, struct error *err);
void graph_source_close(struct graph_source *source);

// Fails for a map of `mem_info(1)`.
bool graph_source_require_references(const struct graph_source *source, struct error *err);

// The object that the text, an address, points to or into.
bool graph_source_find(const struct graph_source *source, const char *text, uint32_t *object,
                       struct error *err);

// Of an object in a trace. Its site is known even if the rest cannot be read.
struct block graph_source_block(const struct graph_source *source, uint32_t object);
