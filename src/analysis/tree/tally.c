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

static void add_sites(const struct adding *adding, const struct trace *trace,
                      const struct selection *selection, const struct amount *by_site) {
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
}

static bool add_by_site(const struct adding *adding, const struct trace *trace,
                        const struct selection *selection, struct error *err) {
    size_t site_count = trace->catalog.sites.count;
    CLEANUP(memory_cleanup) struct amount *by_site = memory_zeroed(site_count, sizeof *by_site);
    struct made_by_site made = {0};
    if (selection->only_temporary)
        made.temporary = by_site;
    else if (selection->only_regrown)
        made.regrown = by_site;
    else
        made.all = by_site;
    if (is_all_live_at_one_position(trace, selection)
            ? !site_totals_live(trace, selection->born.to, by_site, err)
            : !site_totals_made(trace, made, err))
        return false;
    add_sites(adding, trace, selection, by_site);
    return true;
}

// The file's index has each site's totals. Where those answer the question, no block is read.
static bool index_knows(unsigned keys, const struct trace *trace,
                        const struct selection *selection) {
    return (keys & ~(unsigned)KEY_SITE) == 0 && selection_needs_only_sites(selection) &&
           selection->died.to == POSITION_UNBOUNDED &&
           (is_all_live_at_one_position(trace, selection) || is_all_made(trace, selection));
}

static bool add_selected(struct adding adding, const struct trace *trace,
                         const struct selection *selection, struct error *err) {
    unsigned keys = adding.tally->keys;
    return index_knows(keys, trace, selection)
               ? add_by_site(&adding, trace, selection, err)
               : scan_blocks(trace, selection, group_key_columns(keys), add_rows, &adding, err);
}

bool tally_add_made(struct made_tallies tallies, const struct trace *trace,
                    const struct selection *selection, struct error *err) {
    struct selection temporary = *selection, regrown = *selection;
    temporary.only_temporary = true;
    regrown.only_regrown = true;
    if (!index_knows(tallies.all->keys, trace, selection) ||
        is_all_live_at_one_position(trace, selection))
        return tally_add(tallies.all, trace, selection, err) &&
               tally_add(tallies.temporary, trace, &temporary, err) &&
               tally_add(tallies.regrown, trace, &regrown, err);

    size_t count = trace->catalog.sites.count;
    CLEANUP(memory_cleanup) struct amount *amounts = memory_zeroed(3 * count, sizeof *amounts);
    struct made_by_site made = {
        .all = amounts, .temporary = amounts + count, .regrown = amounts + 2 * count};
    if (!site_totals_made(trace, made, err))
        return false;
    add_sites(&(struct adding){.tally = tallies.all}, trace, selection, made.all);
    add_sites(&(struct adding){.tally = tallies.temporary}, trace, selection, made.temporary);
    add_sites(&(struct adding){.tally = tallies.regrown}, trace, selection, made.regrown);
    return true;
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
