// `timeline`: live bytes over time.
#pragma once

#include "analysis/time/timeline.h"
#include "engine/answer.h"

struct timeline_answer {
    struct timeline_request asked;
    struct timeline timeline;
};

extern const struct query TIMELINE_QUERY;
