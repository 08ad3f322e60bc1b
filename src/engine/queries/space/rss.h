// `rss`: where resident memory is, or where it grew.
#pragma once

#include "analysis/space/rss_peaks.h"
#include "engine/answer.h"

struct rss_answer {
    struct residency residency;
    struct rss_excess excess; // Of the whole run, and only for JSON.
};

extern const struct query RSS_QUERY;
