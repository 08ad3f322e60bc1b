// `rss`: where resident memory is, or where it grew.
#pragma once

#include "analysis/space/residency.h"
#include "engine/answer.h"

// Its data is a struct residency.
extern const struct query RSS_QUERY;
