// A trace as one request sees it: through its filters, grouped its way, and with its frames hidden.
#pragma once

#include "analysis/select/filters.h"
#include "analysis/select/moment.h"
#include "analysis/tree/branch.h"
#include "analysis/tree/tree.h"
#include "engine/request/request.h"
#include "engine/trace_cache.h"

// It starts as zeros, and points into itself, so it must not move.
struct view {
    const struct request *request;
    struct trace *trace; // These two are the session's.
    struct namer *namer;

    struct filters filters;
    struct axes axes;
    struct tree_options tree;
    struct map expanded;
    struct map births;    // Of the blocks of --among, where it takes a list to say which.
    struct branch branch; // Of --under and --match.
    uint64_t skip;        // Rows of a list.
};

// Call view_free() whatever these return.
bool view_open(struct view *view, const struct request *request, struct trace_cache *cache,
               const char *name, enum trace_checking checking, struct error *err);
bool view_apply_filters(struct view *view, struct filter_texts texts, struct error *err);
void view_free(struct view *view);

bool view_moment(const struct view *view, const char *text, struct moment *moment,
                 struct error *err);
// That of --at, or the end.
bool view_moment_asked(const struct view *view, struct moment *moment, struct error *err);

// The blocks of --among, or else those that are live at the moment.
struct selection view_blocks_at(const struct view *view, struct moment at);

// The value of --top, or the fallback. 0 means all.
static inline uint64_t view_top(const struct view *view, uint64_t fallback) {
    return request_has(view->request, OPTION_TOP) ? view->tree.top : fallback;
}

// Whether --top 0 asks for every row.
static inline bool view_is_whole(const struct view *view) {
    return request_has(view->request, OPTION_TOP) && view->tree.top == 0;
}

// How many rows of a list to make, so that enough are left after skipping. 0 means all.
static inline uint64_t view_rows(const struct view *view) {
    uint64_t top = view_top(view, view->request->default_top);
    return top ? add_saturating(top, view->skip) : 0;
}

static inline bool view_has_grouping(const struct view *view) {
    return request_has(view->request, OPTION_BY) || request_has(view->request, OPTION_PERSPECTIVE);
}
