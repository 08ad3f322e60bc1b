#include "analysis/time/peak.h"

#include "analysis/select/sweep.h"

struct climb {
    uint64_t bytes;
    struct peak peak;
};

static void follow(void *context, const struct change *changes, size_t count) {
    struct climb *climb = context;
    for (const struct change *change = changes; count--; change++) {
        climb->bytes += change->bytes;
        if (climb->bytes > climb->peak.bytes)
            climb->peak = (struct peak){climb->bytes, change->position + 1, change->time_ns};
    }
}

// The index has no peak for a sum of heaps, so this reads the whole trace.
static bool find_joint_peak(const struct trace *trace, const bool *heaps, struct peak *peak,
                            struct error *err) {
    const struct catalog *catalog = &trace->catalog;
    CLEANUP(memory_cleanup) bool *sites = memory_zeroed(catalog->sites.count, sizeof(bool));
    for (size_t site = 0; site < catalog->sites.count; site++)
        sites[site] = heaps[catalog->sites.items[site].heap.value];
    struct selection selection = selection_of_all();
    selection.sites = sites;
    struct selection at_start = selection_live_at(selection, trace->positions.from);
    CLEANUP(tally_free) struct tally start = {0};
    if (!tally_add(&start, trace, &at_start, err))
        return false;
    uint64_t bytes = tally_total(&start).bytes;
    struct climb climb = {bytes, {bytes, trace->positions.from, trace->start_ns}};
    bool is_found =
        sweep_run(&(struct sweep){trace, &selection, trace->positions, 0, &climb, follow}, err);
    *peak = climb.peak;
    return is_found;
}

bool peak_find(const struct trace *trace, const bool *heaps, struct peak *peak, struct error *err) {
    *peak = trace->peak;
    if (!heaps)
        return true;
    CLEANUP(memory_cleanup) bool *in_total = sweep_heaps_in_total(&trace->catalog, heaps);
    size_t count = 0;
    for (size_t heap = 0; heap < trace->heaps.count; heap++) {
        count += in_total[heap];
        if (in_total[heap])
            *peak = trace->heaps.items[heap].peak;
    }
    return count == 1 || find_joint_peak(trace, in_total, peak, err);
}
