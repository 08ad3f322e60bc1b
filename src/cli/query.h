// What every command that reads a trace starts from: the trace, its filters and its names.
#pragma once

#include "analysis/select/filters.h"
#include "analysis/select/moment.h"
#include "analysis/tree/branch.h"
#include "analysis/tree/tree.h"
#include "base/text/json_writer.h"
#include "cli/arguments.h"
#include "cli/warmth.h"

struct query {
    const struct arguments *arguments;
    struct trace *trace;
    struct warmth *warmth; // Unless NULL, it has lent the trace and the namer.
    int input_fd;          // Of the file that was named, which the trace may be a conversion of.

    struct filters filters;
    struct namer namer;
    struct axes axes;
    struct tree_options tree;
    struct map expanded;
    struct branch branch; // Of --under and --match.
    uint64_t skip;        // Rows of a list.
    bool is_json;
    struct json_writer json;
    bool names_trace_in_warnings; // For a command that reads several.
};

// Opens the trace and calls the command's answer(). That must read all it needs before it prints:
// if it meets damage, it is called again on the sound part of the trace.
bool query_run(const struct arguments *arguments, struct error *err);

// The same, for one of several queries in a process.
bool query_run_warm(const struct arguments *arguments, struct warmth *warmth, struct error *err);

bool query_moment(const struct query *query, const char *text, struct moment *moment,
                  struct error *err);

// The value of --top, or without it all for JSON and `for_text` for text. 0 means all.
uint64_t query_top(const struct query *query, uint64_t for_text);

// How many rows of a list to make, so that query_top() are left after skipping. 0 means all.
static inline uint64_t query_rows(const struct query *query, uint64_t for_text) {
    uint64_t top = query_top(query, for_text);
    return top ? add_saturating(top, query->skip) : 0;
}

static inline bool query_has_grouping(const struct query *query) {
    return arguments_has(query->arguments, OPTION_BY) ||
           arguments_has(query->arguments, OPTION_PERSPECTIVE);
}

// On stderr.
void query_print_caveats(const struct trace *trace);
