#include "trace/write/file/site_writer.h"

#include "base/containers/map.h"

// Totals are written once replaying the changes would cost this many times more than reading them.
enum { REPLAY_FACTOR = 8, ROWS_PER_CHUNK_READ = 64 };

void site_writer_free(struct site_writer *writer) {
    array_free(&writer->sites);
    array_free(&writer->changes);
    array_free(&writer->sums);
}

struct site_change *site_writer_first_change(struct site_writer *writer, uint32_t site) {
    array_extend(&writer->sites, site + (size_t)1);
    array_push(&writer->changes, (struct site_change){.site = site});
    writer->sites.items[site].change = (uint32_t)writer->changes.count;
    return array_last(&writer->changes);
}

static void put_changes(const site_change_array *changes, enum chunk_type type,
                        struct chunk_writer *file) {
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
    chunk_writer_put(file, type);
}

void site_changes_put(const site_change_array *changes, struct chunk_writer *file) {
    put_changes(changes, CHUNK_SITE_CHANGES, file);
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

// It gives up once they are too many for one table.
static void add_to_sums(struct site_writer *writer, const site_change_array *changes) {
    writer->summed_rows += changes->count;
    if (writer->sums.count > TABLE_MAX_ROWS)
        return;
    array_each (change, changes) {
        uint32_t *place = &writer->sites.items[change->site].sum;
        if (!*place) {
            array_push(&writer->sums, (struct site_change){.site = change->site});
            *place = (uint32_t)writer->sums.count;
        }
        struct site_change *sum = &writer->sums.items[*place - 1];
        amount_add(&sum->made, change->made);
        amount_add(&sum->temporary, change->temporary);
        amount_add(&sum->regrown, change->regrown);
    }
}

static void put_sums(struct site_writer *writer, struct chunk_writer *file) {
    enum { LEAST_ROWS_PER_SUM = 4 };
    if (writer->sums.count <= min_u64(TABLE_MAX_ROWS, writer->summed_rows / LEAST_ROWS_PER_SUM))
        put_changes(&writer->sums, CHUNK_SITE_SUMS, file);
    array_each (sum, &writer->sums)
        writer->sites.items[sum->site].sum = 0;
    writer->sums.count = writer->summed_rows = 0;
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
    if (file->span != 0)
        add_to_sums(writer, changes);
    if (file->span % SPANS_PER_SITE_SUMS == 0)
        put_sums(writer, file);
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
