#include "analysis/objects/snapshot/peak_distance.h"

#include "analysis/select/snapshot_choice.h"
#include "analysis/time/level.h"
#include "base/text/units.h"

// Even when it is in a hurry, the recorder gets nearer than this.
enum { LEAST_NEAR_PERCENT = 75 };

bool lacks_of_peak_snapshot(lack_list *lacks, const struct trace *trace,
                            const struct snapshot_entry *snapshot, struct moment moment,
                            struct error *err) {
    if (!moment_is_peak(trace, moment))
        return true;
    CLEANUP(level_free) struct level level;
    level_init(&level, trace, &(struct filters){.selection = selection_of_all()});
    uint64_t bytes;
    if (!level_at(&level, trace, snapshot->position, &bytes, err))
        return false;
    if (bytes >= trace->peak.bytes / 100 * LEAST_NEAR_PERCENT)
        return true;
    lack_set_hint(lacks_add(lacks, LACK_EARLY_SNAPSHOT,
                            "the snapshot at %s has only %s of the peak's %s",
                            format_seconds(snapshot->time_ns).text, format_size(bytes).text,
                            format_size(trace->peak.bytes).text),
                  "%s",
                  snapshot->occasion == SNAPSHOT_NEAR_PEAK
                      ? "have the program call memtrace_snapshot() at its peak"
                      : "record with --snapshot peak");
    return true;
}
