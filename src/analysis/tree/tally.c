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
            group->amount.bytes += amount.bytes;
            group->amount.count += amount.count;
            return;
        }
    }
    array_push(&tally->groups, (struct group){key, amount});
    map_put(&tally->places, hash, (uint32_t)tally->groups.count);
}

struct amount tally_total(const struct tally *tally) {
    struct amount total = {0};
    array_each (group, &tally->groups) {
        total.bytes += group->amount.bytes;
        total.count += group->amount.count;
    }
    return total;
}

unsigned tally_columns(unsigned keys) {
    return WANT_SIZE | (keys & KEY_SITE ? WANT_SITE : 0u) | (keys & KEY_THREAD ? WANT_THREAD : 0u) |
           (keys & KEY_SCOPE ? WANT_SCOPE : 0u) |
           (keys & KEY_LIFETIME ? WANT_BIRTH_TIME | WANT_DEATH_TIME : 0u);
}

static uint16_t lifetime_class(const struct block_rows *rows, size_t row) {
    if (block_rows_column(rows, BLOCK_DEATH)[row] == POSITION_NEVER)
        return LIFETIME_NEVER_FREED;
    uint64_t birth_ns = block_rows_column(rows, BLOCK_BIRTH_TIME)[row];
    return power_class((block_rows_death_ns(rows, row) - birth_ns) / 1000);
}

struct group_key tally_key_of(unsigned keys, const struct block_rows *rows, size_t row) {
    const struct table *table = &rows->table;
    return (struct group_key){
        .site = keys & KEY_SITE ? block_rows_site(rows, row) : NO_SITE,
        .thread = keys & KEY_THREAD ? block_rows_thread(rows, row) : NO_THREAD,
        .scope = keys & KEY_SCOPE ? block_rows_scope(rows, row) : NO_SCOPE,
        .size_class = keys & KEY_SIZE ? power_class(table_value(table, row, BLOCK_SIZE)) : 0,
        .lifetime_class = keys & KEY_LIFETIME ? lifetime_class(rows, row) : 0};
}

struct adding {
    struct tally *tally;
    uint64_t sign; // 1 or, wrapped, -1.
};

static bool add_rows(void *context, const struct block_rows *rows, const u32_array *selected,
                     struct error *err) {
    (void)err;
    const struct adding *adding = context;
    array_each (row, selected) {
        struct amount weight = block_rows_weight(rows, *row);
        tally_add_group(adding->tally, tally_key_of(adding->tally->keys, rows, *row),
                        (struct amount){adding->sign * weight.bytes, adding->sign * weight.count});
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
        struct group group = {
            {.site = tally->keys ? site : NO_SITE},
            {adding->sign * by_site[site.value].bytes, adding->sign * by_site[site.value].count}};
        if (are_all_new)
            array_push(&tally->groups, group);
        else
            tally_add_group(tally, group.key, group.amount);
    }
    return true;
}

static bool add_selected(struct adding adding, const struct trace *trace,
                         const struct selection *selection, struct error *err) {
    unsigned keys = adding.tally->keys;
    bool index_knows =
        (keys & ~(unsigned)KEY_SITE) == 0 && selection_needs_only_sites(selection) &&
        selection->died.to == POSITION_UNBOUNDED &&
        (is_all_live_at_one_position(trace, selection) || is_all_made(trace, selection));
    return index_knows ? add_by_site(&adding, trace, selection, err)
                       : scan_blocks(trace, selection, tally_columns(keys), add_rows, &adding, err);
}

bool tally_add(struct tally *tally, const struct trace *trace, const struct selection *selection,
               struct error *err) {
    return add_selected((struct adding){tally, 1}, trace, selection, err);
}

bool tally_subtract(struct tally *tally, const struct trace *trace,
                    const struct selection *selection, struct error *err) {
    tally->is_signed = true;
    return add_selected((struct adding){tally, UINT64_MAX}, trace, selection, err);
}
