// Which of a trace's snapshots a moment, or a name, stands for.
#pragma once

#include "trace/model/moment.h"
#include "trace/read/trace.h"

// The last one for that occasion, or NULL.
const struct snapshot_entry *snapshot_for_occasion(const struct trace *trace,
                                                   enum snapshot_occasion occasion);

// By what follows "snapshot:" in a TIME: a number from 1, or an occasion.
const struct snapshot_entry *snapshot_called(const struct trace *trace, const char *name,
                                             struct error *err);
bool snapshot_is_name(const char *text);

// The last one at or before the moment, or NULL. At the peak it is the one that was taken for the
// peak, which may have come a little later.
const struct snapshot_entry *snapshot_at(const struct trace *trace, struct moment moment);

bool moment_is_peak(const struct trace *trace, struct moment moment);
