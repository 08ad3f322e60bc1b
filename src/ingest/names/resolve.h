// Finds the names that a trace lacks, and adds them to its file.
#pragma once

#include "ingest/names/resolver.h"

struct resolution {
    size_t named;                                           // Frames that got a name.
    size_t unnamed;                                         // Frames that still have none.
    void (*on_warning)(const struct error *warning);        // The caller's to set.
    void (*on_progress)(struct resolver_progress progress); // Likewise; may be NULL.
};

bool resolve_trace(const char *path, struct symbol_places places, struct resolution *resolution,
                   struct error *err);
