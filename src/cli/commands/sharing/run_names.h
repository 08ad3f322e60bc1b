// What Parquet tables call each of the traces on a command line, and its build.
#pragma once

#include "base/containers/string_table.h"
#include "engine/request/request.h"

// It starts as zeros. The lists go by operand; a build is NULL without --build.
struct run_names {
    text_array runs, builds;
    struct strings texts;
};

// Fails if two would have the same name. Call run_names_free() whatever this returns.
bool run_names_make(struct run_names *names, const struct request *request, struct error *err);
void run_names_free(struct run_names *names);
