// `export` as a query: its answer is the part of a trace that a format's writer then takes.
#pragma once

#include "engine/answer.h"
#include "export/export.h"

struct export_answer {
    struct export export;
    char *narrowing; // The export borrows it.
};

// Of the first operand. It has no JSON.
extern const struct query EXPORT_QUERY;
