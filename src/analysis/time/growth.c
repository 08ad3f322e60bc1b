#include "analysis/time/growth.h"

#include "analysis/select/moment.h"

enum { PARTS = 20, STEPS_PER_THIRD = 6, THIRDS = 3 };

struct site_growth {
    struct amount first, last;
    bool has_grown[THIRDS];
    bool has_shrunk;
};

bool growth_find(const struct trace *trace, const struct selection *selection, struct tally *tally,
                 struct error *err) {
    size_t site_count = trace->catalog.sites.count;
    CLEANUP(memory_cleanup) struct site_growth *sites = memory_zeroed(site_count, sizeof *sites);
    for (uint64_t part = 1; part < PARTS; part++) {
        // By events, so that no moment falls between a realloc's death and its birth.
        struct moment moment;
        if (!moment_at_event(trace, trace->events * part / PARTS, &moment, err))
            return false;
        struct selection live = selection_live_at(*selection, moment.end);
        CLEANUP(tally_free) struct tally now = {.keys = KEY_SITE};
        CLEANUP(memory_cleanup) struct amount *by_site = memory_zeroed(site_count, sizeof *by_site);
        if (!tally_add(&now, trace, &live, err))
            return false;
        array_each (group, &now.groups)
            by_site[group->key.site.value] = group->amount;
        for (size_t id = 0; id < site_count; id++) {
            struct site_growth *site = &sites[id];
            if (part == 1)
                site->first = site->last = by_site[id];
            else if (by_site[id].bytes > site->last.bytes)
                site->has_grown[(part - 2) / STEPS_PER_THIRD] = true;
            site->has_shrunk |= by_site[id].bytes < site->last.bytes;
            site->last = by_site[id];
        }
    }
    for_each_id (struct site_id, id, &trace->catalog.sites) {
        const struct site_growth *site = &sites[id.value];
        // One buffer that keeps being made larger adds bytes but no blocks.
        uint64_t added = site->last.count - min_u64(site->first.count, site->last.count);
        if (!site->has_shrunk && site->has_grown[0] && site->has_grown[1] && site->has_grown[2])
            tally_add_group(
                tally, (struct group_key){.site = id},
                (struct amount){.bytes = site->last.bytes - site->first.bytes, .count = added});
    }
    return true;
}
