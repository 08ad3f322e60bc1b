// How fast memory grows, as text.
#pragma once

#include "base/text/units.h"

// "1.2 MiB a minute", in the longest unit of time that the range has lasted.
struct short_text text_growth_rate(uint64_t bytes_per_hour, uint64_t duration_ns);
