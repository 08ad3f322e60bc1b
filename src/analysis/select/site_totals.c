#include "analysis/select/site_totals.h"

#include "base/os/parallel.h"
#include "trace/read/span_operations.h"

#include <string.h>

struct sum {
    const struct trace *trace;
    struct chunk_slice totals, changes;
    // By the column of a count, whose bytes are in the next one. NULL for those not wanted.
    struct amount *by_site[CHANGE_COLUMNS];
};

static void free_table(void *table) {
    table_free(table);
}

static bool decode_sites(const void *context, void *table, size_t job, struct error *err) {
    const struct sum *sum = context;
    const struct chunk *chunk = job < sum->totals.count
                                    ? &sum->totals.items[job]
                                    : &sum->changes.items[job - sum->totals.count];
    if (!table_load(table, sum->trace->source, chunk, err) ||
        !table_decode(table, CHANGE_SITE, err))
        return false;
    for (size_t column = 0; column < CHANGE_COLUMNS; column++)
        if (sum->by_site[column] &&
            (!table_decode(table, column, err) || !table_decode(table, column + 1, err)))
            return false;
    // From steps to sites.
    uint64_t *sites = ((struct table *)table)->columns[CHANGE_SITE].items, site = 0;
    for (size_t row = 0; row < chunk->rows; row++) {
        sites[row] = site += sites[row];
        if (site >= sum->trace->catalog.sites.count)
            return chunk_damaged(chunk, err);
    }
    return true;
}

static void add_columns(struct amount *by_site, const struct table *table, size_t count_column) {
    const uint64_t *sites = table->columns[CHANGE_SITE].items;
    const uint64_t *counts = table->columns[count_column].items;
    const uint64_t *bytes = table->columns[count_column + 1].items;
    bool is_signed = count_column == CHANGE_LIVE_COUNT;
    for (size_t row = 0, rows = table->chunk.rows; row < rows; row++)
        amount_add(&by_site[sites[row]],
                   (struct amount){.count = is_signed ? zigzag_decode(counts[row]) : counts[row],
                                   .bytes = is_signed ? zigzag_decode(bytes[row]) : bytes[row]});
}

static bool add_sites(void *context, void *table, size_t job, struct error *err) {
    (void)job, (void)err;
    const struct sum *sum = context;
    for (size_t column = 0; column < CHANGE_COLUMNS; column++)
        if (sum->by_site[column])
            add_columns(sum->by_site[column], table, column);
    return true;
}

static bool add_up(struct sum *sum, struct error *err) {
    return parallel_run(&(struct parallel_work){.job_count = sum->totals.count + sum->changes.count,
                                                .context = sum,
                                                .worker_bytes = sizeof(struct table),
                                                .prepare = decode_sites,
                                                .consume = add_sites,
                                                .free_worker = free_table,
                                                .is_ordered = false},
                        err);
}

// Counts the rows whose birth, or whose death, comes before the position.
static void add_before(const struct block_rows *rows, enum block_column column, uint64_t position,
                       struct amount *by_site) {
    const uint64_t *positions = block_rows_column(rows, column);
    const uint64_t *sites = block_rows_column(rows, BLOCK_SITE);
    // 1 adds a block, and -1, wrapped, takes it away. Multiplying spares a branch for each row.
    uint64_t sign = column == BLOCK_BIRTH ? 1 : UINT64_MAX;
    for (size_t row = 0; row < rows->count; row++) {
        uint64_t times = positions[row] < position ? sign : 0;
        struct amount weight = block_rows_weight(rows, row);
        by_site[sites[row]].count += times * weight.count;
        by_site[sites[row]].bytes += times * weight.bytes;
    }
}

// What is live at the span's end: the last totals, plus the changes of each span since.
static bool add_whole_spans(const struct trace *trace, size_t whole, struct amount *by_site,
                            struct error *err) {
    size_t totals = trace->spans.items[whole].totals_span;
    struct sum sum = {.trace = trace,
                      .totals = trace_chunks(trace, CHUNK_SITE_TOTALS, totals, totals + 1),
                      .changes = trace_chunks(trace, CHUNK_SITE_CHANGES, totals + 1, whole + 1),
                      .by_site[CHANGE_LIVE_COUNT] = by_site};
    return add_up(&sum, err);
}

// The start of the span that the position cuts, block by block.
static bool add_cut_span(const struct trace *trace, uint64_t position, struct amount *by_site,
                         struct error *err) {
    size_t whole = trace_span_before(trace, position);
    if (position <= trace->spans.items[whole].positions.to || position > trace->positions.to)
        return true;

    CLEANUP(span_operations_free) struct span_operations rest = {0};
    if (!span_operations_load_tables(&rest, trace, whole + 1, WANT_SITE | WANT_SIZE, err))
        return false;
    add_before(&rest.tables[SPAN_LOCAL], BLOCK_BIRTH, position, by_site);
    add_before(&rest.tables[SPAN_BIRTHS], BLOCK_BIRTH, position, by_site);
    add_before(&rest.tables[SPAN_LOCAL], BLOCK_DEATH, position, by_site);
    add_before(&rest.tables[SPAN_DEATHS], BLOCK_DEATH, position, by_site);
    return true;
}

bool site_totals_live(const struct trace *trace, uint64_t position, struct amount *by_site,
                      struct error *err) {
    return add_whole_spans(trace, trace_span_before(trace, position), by_site, err) &&
           add_cut_span(trace, position, by_site, err);
}

void site_totals_cache_free(struct site_totals_cache *cache) {
    free(cache->by_site);
}

bool site_totals_live_cached(struct site_totals_cache *cache, const struct trace *trace,
                             uint64_t position, struct amount *by_site, struct error *err) {
    size_t whole = trace_span_before(trace, position), count = trace->catalog.sites.count;
    bool is_read;
    if (cache->by_site && cache->span <= whole &&
        cache->span >= trace->spans.items[whole].totals_span) {
        struct sum sum = {.trace = trace,
                          .changes =
                              trace_chunks(trace, CHUNK_SITE_CHANGES, cache->span + 1, whole + 1),
                          .by_site[CHANGE_LIVE_COUNT] = cache->by_site};
        is_read = add_up(&sum, err);
    } else {
        free(cache->by_site);
        cache->by_site = memory_zeroed(count, sizeof *cache->by_site);
        is_read = add_whole_spans(trace, whole, cache->by_site, err);
    }
    cache->span = is_read ? whole : SIZE_MAX;
    memcpy(by_site, cache->by_site, count * sizeof *by_site);
    return is_read && add_cut_span(trace, position, by_site, err);
}

// The sums of spans that have them, and the changes of the others.
static void list_changes(const struct trace *trace, chunk_array *list) {
    for (size_t first = 1; first < trace->spans.count; first += SPANS_PER_SITE_SUMS) {
        size_t end = first + SPANS_PER_SITE_SUMS;
        struct chunk_slice chunks = {.items = NULL, .count = 0};
        if (end <= trace->spans.count)
            chunks = trace_chunks(trace, CHUNK_SITE_SUMS, end - 1, end);
        else
            end = trace->spans.count;
        if (chunks.count == 0)
            chunks = trace_chunks(trace, CHUNK_SITE_CHANGES, first, end);
        array_each (chunk, &chunks)
            array_push(list, *chunk);
    }
}

bool site_totals_made(const struct trace *trace, struct made_by_site by_site, struct error *err) {
    CLEANUP(array_cleanup) chunk_array changes = {0};
    list_changes(trace, &changes);
    struct sum sum = {.trace = trace,
                      .totals = {.items = NULL, .count = 0},
                      .changes = {.items = changes.items, .count = changes.count},
                      .by_site = {[CHANGE_MADE_COUNT] = by_site.all,
                                  [CHANGE_TEMPORARY_COUNT] = by_site.temporary,
                                  [CHANGE_REGROWN_COUNT] = by_site.regrown}};
    return add_up(&sum, err);
}
