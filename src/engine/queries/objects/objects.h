// `objects` and `why`: the objects of a dump or a snapshot.
#pragma once

#include "engine/json/objects.h"
#include "engine/queries/objects/graph_source.h"

enum objects_subject {
    OBJECTS_ALL,
    OBJECTS_ONE,
    OBJECTS_FOUND,
    OBJECTS_SUMMARY,
    OBJECTS_MAP,
};

struct objects_answer {
    struct graph_source source;
    enum objects_subject subject;
    struct row_window window;

    struct graph_analysis analysis; // Unless the subject is the summary or the map.
    struct graph_paths paths;       // For the summary.
    uint32_t object;                // For one object.
    u32_array found;                // For --find.
};

extern const struct query OBJECTS_QUERY, WHY_QUERY;
