#include "analysis/select/site_totals.h"

#include "base/os/parallel.h"
#include "trace/read/span_operations.h"

struct sum {
    const struct trace *trace;
    struct chunk_slice totals, changes;
    enum site_change_column count_column; // The bytes are in the next one.
    struct amount *by_site;
};

static void free_table(void *table) {
    table_free(table);
}

static bool decode_sites(const void *context, void *table, size_t job, struct error *err) {
    const struct sum *sum = context;
    const struct chunk *chunk = job < sum->totals.count
                                    ? &sum->totals.items[job]
                                    : &sum->changes.items[job - sum->totals.count];
    return table_load(table, sum->trace->source, chunk, err) &&
           table_decode(table, CHANGE_SITE, err) && table_decode(table, sum->count_column, err) &&
           table_decode(table, sum->count_column + 1, err);
}

static bool add_sites(void *context, void *memory, size_t job, struct error *err) {
    (void)job;
    const struct sum *sum = context;
    const struct table *table = memory;
    bool is_signed = sum->count_column == CHANGE_LIVE_COUNT;
    uint64_t site = 0;
    for (size_t row = 0; row < table->chunk.rows; row++) {
        site += table_value(table, row, CHANGE_SITE);
        if (site >= sum->trace->catalog.sites.count)
            return chunk_damaged(&table->chunk, err);
        uint64_t count = table_value(table, row, sum->count_column);
        uint64_t bytes = table_value(table, row, sum->count_column + 1);
        sum->by_site[site].count += is_signed ? zigzag_decode(count) : count;
        sum->by_site[site].bytes += is_signed ? zigzag_decode(bytes) : bytes;
    }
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

// The last totals, plus the changes of each whole span since, plus the start of the span that the
// position cuts, block by block.
bool site_totals_live(const struct trace *trace, uint64_t position, struct amount *by_site,
                      struct error *err) {
    size_t whole = trace_span_before(trace, position);
    size_t totals = trace->spans.items[whole].totals_span;
    struct sum sum = {.trace = trace,
                      .totals = trace_chunks(trace, CHUNK_SITE_TOTALS, totals, totals + 1),
                      .changes = trace_chunks(trace, CHUNK_SITE_CHANGES, totals + 1, whole + 1),
                      .count_column = CHANGE_LIVE_COUNT,
                      .by_site = by_site};
    if (!add_up(&sum, err))
        return false;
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

bool site_totals_made(const struct trace *trace, enum site_change_column count_column,
                      struct amount *by_site, struct error *err) {
    struct sum sum = {.trace = trace,
                      .totals = {.items = NULL, .count = 0},
                      .changes = trace_chunks(trace, CHUNK_SITE_CHANGES, 0, trace->spans.count),
                      .count_column = count_column,
                      .by_site = by_site};
    return add_up(&sum, err);
}
