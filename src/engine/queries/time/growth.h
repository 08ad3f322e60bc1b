// `growth`: the sites that keep growing, and those that only warm up.
#pragma once

#include "analysis/time/growth.h"
#include "engine/answer.h"

// Its data is a struct growth.
extern const struct query GROWTH_QUERY;
