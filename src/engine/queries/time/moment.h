// `moment`: where a time lies.
#pragma once

#include "analysis/time/landmarks.h"
#include "engine/answer.h"

struct moment_answer {
    struct moment at;
    struct landmarks around;
};

extern const struct query MOMENT_QUERY;
