// Says when the snapshot that stands for a peak has much less than the peak had.
#pragma once

#include "analysis/lacks/lacks.h"
#include "analysis/select/moment.h"

// `moment` is the one that was asked for. Nothing is added unless it is the peak.
bool lacks_of_peak_snapshot(lack_list *lacks, const struct trace *trace,
                            const struct snapshot_entry *snapshot, struct moment moment,
                            struct error *err);
