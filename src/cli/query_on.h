// For commands that read several traces: opens any one of them as query_run() opens the first.
#pragma once

#include "analysis/tree/measure.h"
#include "cli/query.h"

struct query_on {
    const char *path;
    // As a command's answer(), but it ends its JSON with a newline itself.
    bool (*answer)(struct query *query, void *context, struct error *err);
    void *context;
    bool is_one_of_several; // Warnings then say which trace they are about.
};

bool query_run_on(const struct arguments *arguments, struct query_on on, struct error *err);

// Of --measure; bytes without it.
bool arguments_measure(const struct arguments *arguments, enum measure *measure, struct error *err);
