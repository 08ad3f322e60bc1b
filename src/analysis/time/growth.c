#include "analysis/time/growth.h"

#include "analysis/select/moment.h"
#include "trace/read/block_rows.h"

enum { PARTS = 20, STEPS_PER_THIRD = 6, THIRDS = 3 };
// In a long trace, a moment may be late by this share of a part.
enum { SLACK_PER_PART = 16 };

struct site_growth {
    struct amount first, last;
    bool has_grown[THIRDS];
    bool has_shrunk;
};

// The rows are in order of birth, so the span's first birth heads one of these tables.
static bool may_start_in_realloc(const struct trace *trace, size_t span, bool *may,
                                 struct error *err) {
    static const enum chunk_type types[] = {CHUNK_LOCAL_BLOCKS, CHUNK_BIRTHS};
    CLEANUP(block_rows_free) struct block_rows rows = {0};
    *may = false;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        struct chunk_slice chunks = trace_chunks(trace, types[i], span, span + 1);
        if (!block_rows_load(&rows, trace, chunks.count ? chunks.items : NULL, err) ||
            !block_rows_decode(&rows, WANT_FLAGS, err))
            return false;
        *may |= rows.count && block_rows_column(&rows, BLOCK_FLAGS)[0] & BLOCK_FROM_REALLOC;
    }
    return true;
}

bool growth_position_near(const struct trace *trace, uint64_t event, uint64_t slack,
                          uint64_t *position, struct error *err) {
    bool has_reallocs = trace->events < trace->positions.to - trace->positions.from;
    for (size_t index = 1; slack && index < trace->spans.count; index++) {
        const struct span *span = &trace->spans.items[index];
        if (span->events_before < event || span->allocations == 0)
            continue;
        if (span->events_before > event + slack)
            break;
        bool may_split = false;
        if (has_reallocs && !may_start_in_realloc(trace, index, &may_split, err))
            return false;
        *position = span->positions.from;
        if (!may_split)
            return true;
    }
    struct moment moment;
    if (!moment_at_event(trace, event, &moment, err))
        return false;
    *position = moment.end;
    return true;
}

bool growth_find(const struct trace *trace, const struct selection *selection, struct tally *tally,
                 struct error *err) {
    size_t site_count = trace->catalog.sites.count;
    CLEANUP(memory_cleanup) struct site_growth *sites = memory_zeroed(site_count, sizeof *sites);
    uint64_t slack = trace->events / PARTS / SLACK_PER_PART;
    if (slack < TABLE_MAX_ROWS)
        slack = 0; // It might hold no span's end.
    for (uint64_t part = 1; part < PARTS; part++) {
        uint64_t position;
        if (!growth_position_near(trace, trace->events * part / PARTS, slack, &position, err))
            return false;
        struct selection live = selection_live_at(*selection, position);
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
