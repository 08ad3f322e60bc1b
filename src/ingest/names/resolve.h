// Finds the names that a trace lacks, and adds them to its file.
#pragma once

#include "ingest/names/resolver.h"
#include "trace/read/trace.h"
#include "trace/write/output_file.h"

struct resolution {
    size_t named;                                           // Frames that got a name.
    size_t unnamed;                                         // Frames that still have none.
    void (*on_warning)(const struct error *warning);        // The caller's to set.
    void (*on_progress)(struct resolver_progress progress); // Likewise; may be NULL.
};

bool resolve_trace(const char *path, struct symbol_places places, struct resolution *resolution,
                   struct error *err);

// The steps before anything is appended: the trace must be neither growing nor damaged, and its
// file still as it was read.
bool resolve_check_state(const struct trace *trace, struct error *err);
bool resolve_open_to_append(const struct trace *trace, struct output_file *file, struct error *err);
