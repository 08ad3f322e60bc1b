// What `objects`, `why` and `retained` open their first operand into: a MicroPython dump, or a
// snapshot in a trace, told apart by content.
#pragma once

#include "analysis/objects/graph/graph.h"
#include "base/text/json_writer.h"
#include "cli/arguments.h"

struct dump;

struct graph_source {
    struct graph graph;
    char *title;       // Follows "Objects in": "the snapshot at 1.5s". Freed with the source.
    struct dump *dump; // NULL for a trace.

    // What a trace knows besides the graph. Any of these may be NULL.
    void *context;
    // Adds members, such as "heap" and "stack", to the JSON of `objects --object` and of `why`.
    void (*add_json)(void *context, struct json_writer *json, uint32_t object);
    // Prints whole lines about the same object.
    void (*print_text)(void *context, uint32_t object);
    void (*close)(void *context);
};

// `time` is the text of --at or --since, or NULL. Prints warnings. Call graph_source_close()
// whatever these return.
bool graph_source_open(struct graph_source *source, const struct arguments *arguments,
                       const char *time, struct error *err);
// `choice` is the text of --dump, or NULL.
bool graph_source_open_dump(struct graph_source *source, const char *path, const char *choice,
                            struct error *err);
// The last snapshot at or before the time, in the trace that the first operand names. `source`
// starts as zeros, and its graph is left finished.
bool graph_source_open_trace(struct graph_source *source, const struct arguments *arguments,
                             const char *time, struct error *err);
void graph_source_close(struct graph_source *source);

// The object that the text, an address, points to or into.
bool graph_source_find(const struct graph_source *source, const char *text, uint32_t *object,
                       struct error *err);
