// Live bytes over time, as each step's exact maximum, so that no peak is lost at any zoom.
//
// In general it is a sweep over every operation. For heaps with no filter the index can stand in
// for most spans: it has each span's peak, with its time. All those peaks are drawn first. A span
// must then be read only if its peak is above what one of its steps shows so far; otherwise nothing
// in it could raise a step.
#pragma once

#include "analysis/select/filters.h"
#include "analysis/select/moment.h"
#include "analysis/time/timeline_steps.h"
#include "analysis/tree/path.h"

enum { TIMELINE_MAX_POINTS = 100000, TIMELINE_MAX_VALUES = 8 << 20 };

struct timeline_request {
    struct moment from, to;
    uint64_t points;
    struct axis axis; // A series for each of its names.
};

// Call timeline_free() whatever this returns.
bool timeline_make(struct timeline *timeline, const struct trace *trace,
                   const struct filters *filters, struct namer *namer,
                   const struct timeline_request *request, struct error *err);
