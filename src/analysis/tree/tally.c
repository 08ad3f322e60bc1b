#include "analysis/tree/tally.h"

#include "analysis/select/scan.h"
#include "analysis/select/site_totals.h"

#include <string.h>

void tally_free(struct tally *tally) {
    array_free(&tally->groups);
    map_free(&tally->places);
}

static void index_groups(struct tally *tally) {
    while (tally->places.count < tally->groups.count) {
        uint64_t hash = group_key_hash(tally->groups.items[tally->places.count].key);
        while (map_get(&tally->places, hash))
            hash++;
        map_put(&tally->places, hash, (uint32_t)tally->places.count + 1);
    }
}

void tally_add_group(struct tally *tally, struct group_key key, struct amount amount) {
    index_groups(tally);
    // Keys with one hash take consecutive places in the map.
    uint64_t hash = group_key_hash(key);
    for (uint32_t place; (place = map_get(&tally->places, hash)); hash++) {
        struct group *group = &tally->groups.items[place - 1];
        if (memcmp(&group->key, &key, sizeof key) == 0) {
            amount_add(&group->amount, amount);
            return;
        }
    }
    array_push(&tally->groups, (struct group){.key = key, .amount = amount});
    map_put(&tally->places, hash, (uint32_t)tally->groups.count);
}

struct amount tally_total(const struct tally *tally) {
    struct amount total = {0};
    array_each (group, &tally->groups)
        amount_add(&total, group->amount);
    return total;
}

struct adding {
    struct tally *tally;
    bool subtracts;
};

static struct amount signed_amount(const struct adding *adding, struct amount amount) {
    return adding->subtracts ? amount_negated(amount) : amount;
}

static bool add_rows(void *context, const struct block_rows *rows, const u32_array *selected,
                     struct error *err) {
    (void)err;
    const struct adding *adding = context;
    array_each (row, selected) {
        struct amount weight = block_rows_weight(rows, *row);
        tally_add_group(adding->tally, group_key_of(adding->tally->keys, rows, *row),
                        signed_amount(adding, weight));
    }
    return true;
}

static bool is_all_live_at_one_position(const struct trace *trace,
                                        const struct selection *selection) {
    return selection->born.from == 0 && selection->born.to == selection->died.from &&
           selection->born.to >= trace->positions.from && !selection->only_temporary &&
           !selection->only_regrown;
}

static bool is_all_made(const struct trace *trace, const struct selection *selection) {
    return selection->born.from == trace->positions.from &&
           selection->born.to >= trace->positions.to &&
           selection->died.from <= trace->positions.from &&
           !(selection->only_temporary && selection->only_regrown);
}

static bool add_by_site(const struct adding *adding, const struct trace *trace,
                        const struct selection *selection, struct error *err) {
    size_t site_count = trace->catalog.sites.count;
    CLEANUP(memory_cleanup) struct amount *by_site = memory_zeroed(site_count, sizeof *by_site);
    enum site_change_column column = selection->only_temporary ? CHANGE_TEMPORARY_COUNT
                                     : selection->only_regrown ? CHANGE_REGROWN_COUNT
                                                               : CHANGE_MADE_COUNT;
    if (is_all_live_at_one_position(trace, selection)
            ? !site_totals_live(trace, selection->born.to, by_site, err)
            : !site_totals_made(trace, column, by_site, err))
        return false;
    // Sites that are the first to come need not be looked up.
    struct tally *tally = adding->tally;
    bool are_all_new = tally->keys && tally->groups.count == 0;
    for_each_id (struct site_id, site, &trace->catalog.sites) {
        if (!by_site[site.value].count || (selection->sites && !selection->sites[site.value]))
            continue;
        struct group group = {.key = {.site = tally->keys ? site : NO_SITE},
                              .amount = signed_amount(adding, by_site[site.value])};
        if (are_all_new)
            array_push(&tally->groups, group);
        else
            tally_add_group(tally, group.key, group.amount);
    }
    return true;
}

// The file's index has each site's totals. Where those answer the question, no block is read.
static bool add_selected(struct adding adding, const struct trace *trace,
                         const struct selection *selection, struct error *err) {
    unsigned keys = adding.tally->keys;
    bool index_knows =
        (keys & ~(unsigned)KEY_SITE) == 0 && selection_needs_only_sites(selection) &&
        selection->died.to == POSITION_UNBOUNDED &&
        (is_all_live_at_one_position(trace, selection) || is_all_made(trace, selection));
    return index_knows
               ? add_by_site(&adding, trace, selection, err)
               : scan_blocks(trace, selection, group_key_columns(keys), add_rows, &adding, err);
}

bool tally_add(struct tally *tally, const struct trace *trace, const struct selection *selection,
               struct error *err) {
    return add_selected((struct adding){.tally = tally}, trace, selection, err);
}

bool tally_subtract(struct tally *tally, const struct trace *trace,
                    const struct selection *selection, struct error *err) {
    tally->is_signed = true;
    return add_selected((struct adding){.tally = tally, .subtracts = true}, trace, selection, err);
}
