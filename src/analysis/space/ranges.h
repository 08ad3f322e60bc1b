// The cores, mappings, reservations and resident pages of a moment, replayed from the start.
#pragma once

#include "analysis/select/moment.h"
#include "trace/model/range_state.h"

// `state` must be empty. Also says how many RSS readings were taken by then, or for the
// peak, by the time that it was over.
bool ranges_at(const struct trace *trace, struct moment moment, struct range_state *state,
               uint64_t *reading_count, struct error *err);
// Just after the Nth RSS reading, counting from 1; or the end if there are fewer.
bool ranges_at_reading(const struct trace *trace, uint64_t number, struct range_state *state,
                       struct error *err);
