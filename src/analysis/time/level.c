#include "analysis/time/level.h"

#include "analysis/select/sweep.h"
#include "analysis/time/peak.h"

static bool is_unbounded(struct interval interval) {
    return interval.from == 0 && interval.to == POSITION_UNBOUNDED;
}

void level_init(struct level *level, const struct trace *trace, const struct filters *filters) {
    const struct selection *selection = &filters->selection;
    const struct catalog *catalog = &trace->catalog;
    *level = (struct level){*selection, memory_zeroed(catalog->sites.count, sizeof(bool)),
                            filters->heaps,
                            selection_needs_only_sites(selection) && !filters->stacks &&
                                is_unbounded(selection->born) && is_unbounded(selection->died)};
    CLEANUP(memory_cleanup) bool *in_total = sweep_heaps_in_total(catalog, filters->heaps);
    for (size_t site = 1; site < catalog->sites.count; site++)
        level->sites[site] = level->is_of_whole_heaps
                                 ? in_total[catalog->sites.items[site].heap.value]
                                 : !selection->sites || selection->sites[site];
    level->selection.sites = level->sites;
}

void level_free(struct level *level) {
    free(level->sites);
}

bool level_at(const struct level *level, const struct trace *trace, uint64_t position,
              uint64_t *bytes, struct error *err) {
    struct selection live = selection_live_at(level->selection, position);
    CLEANUP(tally_free) struct tally tally = {0};
    bool is_read = tally_add(&tally, trace, &live, err);
    *bytes = tally_total(&tally).bytes;
    return is_read;
}

struct ascent {
    uint64_t bytes;
    struct peak *peak;
};

static void ascend(void *context, const struct change *changes, size_t count) {
    struct ascent *ascent = context;
    for (size_t i = 0; i < count; i++)
        if ((ascent->bytes += changes[i].bytes) > ascent->peak->bytes)
            *ascent->peak =
                (struct peak){ascent->bytes, changes[i].position + 1, changes[i].time_ns};
}

bool level_peak(const struct level *level, const struct trace *trace, struct interval positions,
                uint64_t time_ns, struct peak *peak, struct error *err) {
    if (level->is_of_whole_heaps && positions.from <= trace->positions.from &&
        positions.to >= trace->positions.to)
        return peak_find(trace, level->heaps, peak, err);
    struct ascent ascent = {.peak = peak};
    if (!level_at(level, trace, positions.from, &ascent.bytes, err))
        return false;
    *peak = (struct peak){ascent.bytes, positions.from, time_ns};
    return sweep_run(&(struct sweep){trace, &level->selection, positions, 0, &ascent, ascend}, err);
}
