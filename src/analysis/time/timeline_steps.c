#include "analysis/time/timeline_steps.h"

void timeline_free(struct timeline *timeline) {
    array_each (series, &timeline->series)
        free(series->bytes);
    array_free(&timeline->series);
    array_free(&timeline->times_ns);
    array_free(&timeline->resident);
    array_free(&timeline->marks);
    array_free(&timeline->findings_ns);
}

size_t timeline_step_at(const struct timeline *timeline, uint64_t time_ns) {
    size_t low = 0;
    for (size_t high = timeline->times_ns.count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (timeline->times_ns.items[middle] <= time_ns)
            low = middle;
        else
            high = middle;
    }
    return low;
}
