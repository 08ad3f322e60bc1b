// `resolve`, for the command line and the server: adds names to a file in place.
#pragma once

#include "engine/request/request.h"
#include "ingest/names/resolve.h"

enum resolve_outcome {
    RESOLVE_NAMED,     // A trace got the names that the resolution counts.
    RESOLVE_CONVERTED, // A raw recording became a trace.
    RESOLVE_LEFT,      // A legacy file stays as it is, with a warning.
};

extern const struct syntax RESOLVE_SYNTAX;

// Set the resolution's callbacks.
bool resolve_file(const struct request *request, struct resolution *resolution,
                  enum resolve_outcome *outcome, struct error *err);
