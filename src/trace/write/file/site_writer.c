#include "trace/write/file/site_writer.h"

#include "base/containers/map.h"

// Totals are written once replaying the changes would cost this many times more than reading them.
enum { REPLAY_FACTOR = 8, ROWS_PER_CHUNK_READ = 64 };

void site_writer_free(struct site_writer *writer) {
    array_free(&writer->sites);
    array_free(&writer->changes);
}

struct site_change *site_writer_first_change(struct site_writer *writer, uint32_t site) {
    array_extend(&writer->sites, site + (size_t)1);
    array_push(&writer->changes, (struct site_change){.site = site});
    writer->sites.items[site].change = (uint32_t)writer->changes.count;
    return array_last(&writer->changes);
}

void site_changes_put(const site_change_array *changes, struct chunk_writer *file) {
    CLEANUP(array_cleanup) u64_array order = {0}; // Each has a site above its change's index.
    CLEANUP(array_cleanup) u64_array scratch = {0};
    for (size_t i = 0; i < changes->count; i++)
        array_push(&order, map_key(changes->items[i].site, (uint32_t)i));
    radix_sort(&order, 32, &scratch);
    uint64_t previous = 0;
    array_each (key, &order) {
        const struct site_change *change = &changes->items[(uint32_t)*key];
        uint64_t row[CHANGE_COLUMNS] = {
            [CHANGE_SITE] = change->site - previous,
            [CHANGE_LIVE_COUNT] = zigzag_encode(change->live.count),
            [CHANGE_LIVE_BYTES] = zigzag_encode(change->live.bytes),
            [CHANGE_MADE_COUNT] = change->made.count,
            [CHANGE_MADE_BYTES] = change->made.bytes,
            [CHANGE_TEMPORARY_COUNT] = change->temporary.count,
            [CHANGE_TEMPORARY_BYTES] = change->temporary.bytes,
            [CHANGE_REGROWN_COUNT] = change->regrown.count,
            [CHANGE_REGROWN_BYTES] = change->regrown.bytes,
        };
        table_writer_add(&file->table, row, CHANGE_COLUMNS);
        previous = change->site;
    }
    chunk_writer_put(file, CHUNK_SITE_CHANGES);
}

static void apply_changes(struct site_writer *writer, const site_change_array *changes) {
    array_each (change, changes) {
        array_extend(&writer->sites, change->site + (size_t)1);
        struct site_state *state = &writer->sites.items[change->site];
        writer->live_sites -= state->live.count != 0;
        amount_add(&state->live, change->live);
        state->change = 0;
        writer->live_sites += state->live.count != 0;
    }
    writer->replay_cost += changes->count + ROWS_PER_CHUNK_READ;
}

// Site 0 has a row too, so that the table exists when nothing is live.
static void put_totals(struct site_writer *writer, struct chunk_writer *file) {
    array_extend(&writer->sites, 1);
    uint64_t previous = 0;
    for (size_t site = 0; site < writer->sites.count; site++) {
        struct amount live = writer->sites.items[site].live;
        if (site && live.count == 0)
            continue;
        chunk_writer_make_room(file, CHUNK_SITE_TOTALS, 1);
        uint64_t row[] = {[CHANGE_SITE] = site - (file->table.rows ? previous : 0),
                          [CHANGE_LIVE_COUNT] = zigzag_encode(live.count),
                          [CHANGE_LIVE_BYTES] = zigzag_encode(live.bytes)};
        table_writer_add(&file->table, row, COUNT_OF(row));
        previous = site;
    }
    chunk_writer_put(file, CHUNK_SITE_TOTALS);
    writer->replay_cost = 0;
}

void site_writer_apply(struct site_writer *writer, const site_change_array *changes,
                       struct chunk_writer *file) {
    apply_changes(writer, changes);
    if (file->span == 0 ||
        writer->replay_cost >= REPLAY_FACTOR * (writer->live_sites + ROWS_PER_CHUNK_READ))
        put_totals(writer, file);
}

void site_writer_put(struct site_writer *writer, struct chunk_writer *file) {
    if (file->span != 0)
        site_changes_put(&writer->changes, file);
    site_writer_apply(writer, &writer->changes, file);
    writer->changes.count = 0;
}
