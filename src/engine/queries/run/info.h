// `info`: what was recorded.
#pragma once

#include "engine/answer.h"
#include "engine/json/answers.h"

// The trace itself has all the rest.
struct info_answer {
    module_list modules; // Only for JSON.
};

extern const struct query INFO_QUERY;
